// The timeline: a lane for each queue.
/* global lanes, view, PALETTE, byId, duration, instant, colourOf, nameOf, barsIn */
/* exported Timeline, viewOfPlace */
"use strict";

const LANE_HEIGHT = 42;
const LABEL_HEIGHT = 16;
const BAR_HEIGHT = LANE_HEIGHT - LABEL_HEIGHT - 2;
/** The colours of the timeline. The last is for kernels that do not pass the filter. */
const INKS = [...PALETTE, "#88888833"];

/** @param {number} kernel */
function inkOf(kernel) {
  return view.passes[kernel] ? colourOf(kernel) : INKS.length - 1;
}

/** @param {Place} place Returns the changes to the view that show it. */
function viewOfPlace([start, length]) {
  const margin = Math.ceil(length / 4);
  return { from: start - margin, span: length + 2 * margin, mark: start, length, at: "timeline" };
}

/**
 * Clears a canvas, and sizes it for the screen.
 * @param {HTMLElement} element @param {number} height
 */
function penOf(element, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  // Browsers refuse a canvas much taller than 16,000 pixels, so a tall one gets a lower resolution.
  const scale = Math.min(devicePixelRatio, 16000 / height);
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * scale;
  canvas.height = height * scale;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(scale, scale);
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = getComputedStyle(canvas).color;
  return pen;
}

class Timeline {
  constructor() {
    this.canvas = byId("bars");
    this.first = lanes.length ? Math.min(...lanes.map((lane) => lane.bars[0].start)) : 0;
    this.whole = Math.max(1, ...lanes.map((lane) => lane.reach[lane.reach.length - 1] - this.first));
    /** The lane and the bar that the keyboard is on. */
    this.lane = 0;
    /** @type {Bar | undefined} */
    this.bar = undefined;
    /** How far the pointer has moved since it went down. */
    this.dragged = 0;
    this.pointerX = 0;

    byId("zoom-in").onclick = () => this.zoom(0.5, 0.5);
    byId("zoom-out").onclick = () => this.zoom(2, 0.5);
    byId("zoom-all").onclick = () => this.showAll();
    byId("lanes").onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    view.watch(["from", "span", "mark", "filter", "kernel"], () => this.draw());
    this.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.canvas.onkeydown = (event) => this.key(event);
    this.canvas.onpointerdown = (event) => ([this.dragged, this.pointerX] = [0, event.clientX]);
    this.canvas.onpointermove = (event) => {
      if (!event.buttons) return this.describe(this.barAt(event));
      const moved = event.clientX - this.pointerX;
      [this.dragged, this.pointerX] = [this.dragged + Math.abs(moved), event.clientX];
      this.pan(-moved / this.canvas.clientWidth);
    };
    this.canvas.onclick = (event) => this.dragged < 4 && this.choose(this.barAt(event));
  }

  get span() {
    return Math.min(Math.max(view.number("span") || this.whole, 20), this.whole);
  }

  get from() {
    return Math.min(Math.max(view.number("from") || 0, this.first), this.first + this.whole - this.span);
  }

  showAll() {
    view.go({ from: undefined, span: undefined, mark: undefined, length: undefined });
  }

  /** @param {number} factor @param {number} place The place that stays where it is, from 0 to 1. */
  zoom(factor, place) {
    const span = Math.min(Math.max(this.span * factor, 20), this.whole);
    this.show(this.from + (this.span - span) * place, span);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.from + this.span * widths, this.span);
  }

  /** @param {number} from @param {number} span */
  show(from, span) {
    view.adjust({ from: Number(from.toFixed(2)), span: Number(span.toFixed(2)) });
  }

  /**
   * A pinch, which browsers report as the wheel with Ctrl, zooms. A sideways swipe pans. Scrolling up
   * and down is left to the page.
   * @param {WheelEvent} event
   */
  wheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [x, y] = [event.deltaX * pixels, event.deltaY * pixels];
    if (event.ctrlKey || event.metaKey) this.zoom(2 ** (Math.max(-50, Math.min(y, 50)) / 50), this.placeOf(event));
    else if (event.shiftKey || Math.abs(x) > Math.abs(y)) this.pan((x || y) / this.canvas.clientWidth);
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.zoom(0.5, 0.5),
      "=": () => this.zoom(0.5, 0.5),
      "-": () => this.zoom(2, 0.5),
      0: () => this.showAll(),
      ArrowLeft: () => this.pan(-0.2),
      ArrowRight: () => this.pan(0.2),
      ArrowUp: () => this.changeLane(-1),
      ArrowDown: () => this.changeLane(1),
      n: () => this.step(1),
      p: () => this.step(-1),
      Enter: () => this.choose(this.bar),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions) || !lanes.length) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** @param {number} by */
  changeLane(by) {
    this.lane = Math.min(Math.max(this.lane + by, 0), lanes.length - 1);
    this.bar = undefined;
    byId("lanes").scrollTop = (this.lane - 1) * LANE_HEIGHT;
    byId("detail").textContent = lanes[this.lane].name;
    this.draw();
  }

  /** @param {number} by Goes to the lane's next or previous bar that has a kernel which passes the filter. */
  step(by) {
    const bars = lanes[this.lane].bars;
    const visible = barsIn(lanes[this.lane], this.from, this.from + this.span);
    const before = () => bars.filter((bar) => bar.start < this.from).length;
    let at = this.bar && visible.includes(this.bar) ? bars.indexOf(this.bar) + by : before();
    while (bars[at] && !bars[at].shares.some(([kernel]) => view.passes[kernel])) at += by;
    if (!bars[at]) return;
    this.bar = bars[at];
    this.describe(this.bar);
    if (visible.includes(this.bar)) this.draw();
    else this.show(this.bar.start - this.span / 2, this.span);
  }

  /** @param {Bar | undefined} bar Chooses the kernel with the most time in it, or gives that choice up. */
  choose(bar) {
    if (!bar) return;
    const [kernel] = bar.shares.reduce((most, share) => (share[2] > most[2] ? share : most));
    view.go({ kernel: kernel === view.chosen ? undefined : kernel });
  }

  /** @param {MouseEvent} event Returns how far across the canvas the pointer is, from 0 to 1. */
  placeOf(event) {
    return (event.clientX - this.canvas.getBoundingClientRect().left) / this.canvas.clientWidth;
  }

  /** @param {MouseEvent} event */
  barAt(event) {
    const lane = lanes[Math.floor((event.clientY - this.canvas.getBoundingClientRect().top) / LANE_HEIGHT)];
    const at = this.from + this.span * this.placeOf(event);
    const pixel = this.span / this.canvas.clientWidth;
    return lane && (barsIn(lane, at, at).pop() || barsIn(lane, at - pixel, at + pixel).pop());
  }

  /** @param {Bar | undefined} bar */
  describe(bar) {
    if (!bar) return void (byId("detail").textContent = "");
    const length = bar.end - bar.start;
    const when = `${duration(length)} at ${instant(bar.start, Math.min(length / 100, this.span / 1000))}`;
    const shares = [...bar.shares].sort((a, b) => Number(view.passes[b[0]]) - Number(view.passes[a[0]]) || b[2] - a[2]);
    const parts = shares.slice(0, 3).map(([kernel, calls, ns]) => `${calls} × ${nameOf(kernel).slice(0, 60)} (${duration(ns)})`);
    const merged = `${parts.join(", ")}${shares.length > 3 ? ` and ${shares.length - 3} more` : ""}`;
    byId("detail").textContent = `${when}: ${bar.isMerged ? merged : nameOf(shares[0][0])}`;
  }

  draw() {
    const height = Math.max(lanes.length, 1) * LANE_HEIGHT;
    const pen = penOf(this.canvas, height);
    const [from, span, text] = [this.from, this.span, pen.fillStyle];
    const scale = this.canvas.clientWidth / span;
    byId("view").textContent = `${duration(span)} from ${instant(from, span / 1000)}`;
    this.drawAxis(scale);
    const [mark, length] = [view.number("mark"), view.number("length")];
    if (mark !== undefined && length !== undefined) {
      const left = Math.max((mark - from) * scale, 0);
      pen.fillStyle = "#f28e2b33";
      pen.fillRect(left, 0, Math.max(Math.min((mark + length - from) * scale, 1e5) - left, 0), height);
    }
    const { scrollTop, clientHeight } = byId("lanes");
    lanes.forEach((lane, index) => {
      const top = index * LANE_HEIGHT;
      if (top + LANE_HEIGHT < scrollTop || top > scrollTop + clientHeight) return;
      pen.fillStyle = pen.strokeStyle = text;
      pen.fillText(`${index === this.lane && lanes.length > 1 ? "▸ " : ""}${lane.name}`, 2, top + 12);
      this.drawLane(pen, lane, top + LABEL_HEIGHT);
    });
  }

  /** @param {number} scale */
  drawAxis(scale) {
    const pen = penOf(byId("axis"), 18);
    const rough = Math.max(130 / scale, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((n) => n * power >= rough) || 10);
    const first = Math.ceil(this.from / step);
    for (let tick = 0; tick <= this.span / step; tick++) {
      const at = (first + tick) * step;
      pen.fillRect((at - this.from) * scale, 4, 1, 14);
      pen.fillText(instant(at, step), (at - this.from) * scale + 4, 13);
    }
  }

  /**
   * Merged bars, and those too thin to draw, add up to columns. In a column, each colour is as high as
   * its kernels' share of the time.
   * @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} top
   */
  drawLane(pen, lane, top) {
    const [width, from, span] = [this.canvas.clientWidth, this.from, this.span];
    const scale = width / span;
    const columns = new Float64Array((width + 1) * INKS.length);
    for (const bar of barsIn(lane, from, from + span)) {
      const whole = Math.max((bar.end - bar.start) * scale, 1e-6);
      const left = Math.max((bar.start - from) * scale, 0);
      const right = Math.min((bar.start - from) * scale + whole, width);
      if (bar === this.bar) pen.strokeRect(left, top - 1, right - left, BAR_HEIGHT + 2);
      if (!bar.isMerged && whole >= 3) {
        const [[kernel]] = bar.shares;
        pen.fillStyle = INKS[inkOf(kernel)];
        pen.fillRect(left, top, right - left - (whole > 6 ? 1 : 0), BAR_HEIGHT);
        pen.fillStyle = view.passes[kernel] ? "#000000" : "#888888";
        if (right - left > 40) pen.fillText(nameOf(kernel).slice(0, (right - left) / 8), left + 3, top + 16, right - left - 6);
        continue;
      }
      for (const [kernel, , ns] of bar.shares) {
        const [ink, share] = [inkOf(kernel), (Math.max(ns, 1) * scale) / whole];
        for (let x = Math.floor(left); x < right; x++) {
          columns[x * INKS.length + ink] += share * (Math.min(right, x + 1) - Math.max(left, x));
        }
      }
    }
    for (let x = 0; x < width; x++) this.drawColumn(pen, columns.subarray(x * INKS.length, (x + 1) * INKS.length), x, top);
  }

  /** @param {CanvasRenderingContext2D} pen @param {Float64Array} shares @param {number} x @param {number} top */
  drawColumn(pen, shares, x, top) {
    const all = shares.reduce((sum, share) => sum + share, 0);
    const passing = all - shares[INKS.length - 1];
    // Whatever passes the filter is at least 3 pixels high, however little time it has.
    const height = BAR_HEIGHT / Math.max(all, 1);
    let bottom = top + BAR_HEIGHT;
    shares.forEach((share, ink) => {
      if (share === 0) return;
      const own = ink < INKS.length - 1 ? share * Math.max(height, 3 / passing) : Math.min(share * height, bottom - top);
      pen.fillStyle = INKS[ink];
      pen.fillRect(x, (bottom -= own), 1, own);
    });
  }
}
