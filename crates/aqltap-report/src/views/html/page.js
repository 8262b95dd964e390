// The script of `aqltap report --html`. Times are nanoseconds, from the first kernel's start.
// Users' text goes only into `textContent`, `title` and the canvas, never into markup.
"use strict";

/**
 * @typedef {"calls" | "total" | "share" | "mean" | "min" | "p50" | "p99" | "max"} Figure
 * @typedef {Record<Figure, number> & {name: string, bins: number[]}} Kernel
 * @typedef {{start: number, length: number, cause: string, gpu: string, before: string, after: string}} Gap
 * @typedef {{start: number, end: number, kernelNs: number, count: number, kernel: number}} Bar
 * @typedef {{name: string, bars: Bar[], reach: number[]}} Lane `reach` is the latest end so far.
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} remarks
 * @property {number} grain The longest span of a bar that stands for several kernels.
 * @property {Kernel[]} kernels
 * @property {{name: string, bars: number[]}[]} lanes Five numbers make a bar; see `unpack`.
 * @property {{name: string, busy: number, idle: number[]}[]} gpus
 * @property {Gap[]} gaps
 */

const PALETTE = ["#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2", "#b07aa1", "#edc948", "#9c755f", "#ff9da7"];
const STATES = [
  { name: "busy", colour: "#59a14f", meaning: "a kernel ran" },
  { name: "host", colour: "#f28e2b", meaning: "the next was not submitted yet" },
  { name: "barrier", colour: "#b07aa1", meaning: "it stood behind a barrier" },
  { name: "throttled", colour: "#e15759", meaning: "a limit held it" },
  { name: "queued", colour: "#999999", meaning: "it was in the queue" },
];
const LANE_HEIGHT = 38;
const LABEL_HEIGHT = 16;
const KERNEL_ROWS = 500;

/** @type {Data} */
const data = JSON.parse(byId("data").textContent || "");

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} parent @param {string} tag @param {string} [text] */
function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

/** @param {number} ns @param {number} [digits] */
function duration(ns, digits = 2) {
  if (ns < 999.5) return `${ns.toFixed(0)} ns`;
  if (ns < 999995) return `${(ns / 1e3).toFixed(digits)} µs`;
  if (ns < 999995000) return `${(ns / 1e6).toFixed(digits)} ms`;
  return `${(ns / 1e9).toFixed(digits)} s`;
}

/** @param {number} kernel */
function colourOf(kernel) {
  return kernel < data.kernels.length ? PALETTE[kernel % PALETTE.length] : "#999999";
}

/** @param {number} kernel */
function nameOf(kernel) {
  return kernel < data.kernels.length ? data.kernels[kernel].name : "(another kernel)";
}

/** @param {string} colour */
function swatch(colour) {
  const box = document.createElement("span");
  box.className = "swatch";
  box.style.background = colour;
  return box;
}

/**
 * Adds a row of figures, then of texts.
 * @param {HTMLTableSectionElement} section @param {string[]} figures @param {string[]} texts
 */
function addRow(section, figures, texts) {
  const row = section.insertRow();
  const tag = section.tagName === "THEAD" ? "th" : "td";
  figures.forEach((figure) => add(row, tag, figure));
  texts.forEach((text) => Object.assign(add(row, tag, text), { className: "text", title: text }));
  return row;
}

/** @param {string} id */
function sectionsOf(id) {
  const table = /** @type {HTMLTableElement} */ (byId(id));
  return { head: table.createTHead(), body: table.tBodies[0] };
}

/** @param {HTMLElement} row @param {() => void} action */
function onChoose(row, action) {
  row.tabIndex = 0;
  row.onclick = action;
  row.onkeydown = (event) => {
    if (event.key === "Enter") action();
  };
}

/** @param {Data["lanes"][number]} packed @returns {Lane} */
function unpack({ name, bars: numbers }) {
  const bars = [];
  const reach = [];
  for (let at = 0, start = 0, latest = 0; at < numbers.length; at += 5) {
    const [step, length, kernelNs, count, kernel] = numbers.slice(at, at + 5);
    start += step;
    latest = Math.max(latest, start + length);
    bars.push({ start, end: start + length, kernelNs, count, kernel });
    reach.push(latest);
  }
  return { name, bars, reach };
}

/**
 * The bars of a lane that touch a stretch of time.
 * @param {Lane} lane @param {number} from @param {number} to
 */
function* barsIn(lane, from, to) {
  let [low, high] = [0, lane.bars.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.reach[middle] < from) low = middle + 1;
    else high = middle;
  }
  for (let at = low; at < lane.bars.length && lane.bars[at].start <= to; at++) {
    if (lane.bars[at].end >= from) yield lane.bars[at];
  }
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
  pen.fillStyle = "#888888";
  return pen;
}

class Timeline {
  constructor() {
    this.canvas = byId("timeline");
    this.lanes = data.lanes.map(unpack);
    this.whole = Math.max(1, ...this.lanes.map((lane) => lane.reach[lane.reach.length - 1]));
    this.from = 0;
    this.span = this.whole;
    /** @type {Gap | undefined} */
    this.marked = undefined;
    if (data.grain > 0) byId("grain").textContent = `Kernels within ${duration(data.grain)} are merged.`;

    byId("zoom-in").onclick = () => this.zoom(0.5, 0.5);
    byId("zoom-out").onclick = () => this.zoom(2, 0.5);
    byId("zoom-all").onclick = () => this.show(0, this.whole);
    addEventListener("resize", () => this.draw());
    this.canvas.onwheel = (event) => {
      // The wheel zooms the timeline. With Shift held down, it scrolls the lanes instead.
      event.preventDefault();
      if (event.shiftKey) byId("lanes").scrollBy(0, event.deltaY || event.deltaX);
      else if (event.deltaY) this.zoom(event.deltaY < 0 ? 0.8 : 1.25, this.placeOf(event));
    };
    this.canvas.onpointermove = (event) => {
      if (event.buttons) this.pan(-event.movementX / this.canvas.clientWidth);
      else this.describe(event);
    };
    this.canvas.onkeydown = ({ key }) => {
      if (key === "+" || key === "-") this.zoom(key === "+" ? 0.5 : 2, 0.5);
      if (key === "ArrowLeft" || key === "ArrowRight") this.pan(key === "ArrowLeft" ? -0.2 : 0.2);
    };
  }

  /**
   * How far across the canvas the pointer is, from 0 to 1.
   * @param {MouseEvent} event
   */
  placeOf(event) {
    return (event.clientX - this.canvas.getBoundingClientRect().left) / this.canvas.clientWidth;
  }

  /** @param {number} factor @param {number} place The place that stays where it is. */
  zoom(factor, place) {
    const span = Math.max(this.span * factor, 100);
    this.show(this.from + (this.span - span) * place, span);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.from + this.span * widths, this.span);
  }

  /** @param {number} from @param {number} span */
  show(from, span) {
    this.span = Math.min(span, this.whole);
    this.from = Math.min(Math.max(from, 0), this.whole - this.span);
    byId("view").textContent = `${duration(this.span)} from ${duration(this.from, 3)}`;
    this.draw();
  }

  /** @param {Gap} gap */
  mark(gap) {
    this.marked = gap;
    this.show(gap.start - gap.length / 2, 2 * gap.length);
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const height = Math.max(this.lanes.length, 1) * LANE_HEIGHT;
    const pen = penOf(this.canvas, height);
    const scale = this.canvas.clientWidth / this.span;
    const axis = penOf(byId("axis"), 18);
    const rough = 130 / scale;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((n) => n * power >= rough) || 10);
    for (let at = 0; at < this.span; at += step) {
      axis.fillRect(at * scale, 4, 1, 14);
      axis.fillText(`+${duration(at)}`, at * scale + 4, 13);
    }
    this.lanes.forEach((lane, index) => pen.fillText(lane.name, 2, index * LANE_HEIGHT + 12));
    if (this.marked) {
      pen.fillStyle = "#f28e2b33";
      pen.fillRect((this.marked.start - this.from) * scale, 0, this.marked.length * scale, height);
    }
    this.lanes.forEach((lane, index) => this.drawLane(pen, lane, index * LANE_HEIGHT + LABEL_HEIGHT));
  }

  /**
   * Bars thinner than a pixel add up to a column, as high as their share of its time.
   * @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} top
   */
  drawLane(pen, lane, top) {
    const width = this.canvas.clientWidth;
    const scale = width / this.span;
    const full = LANE_HEIGHT - LABEL_HEIGHT - 2;
    /** @type {(left: number, length: number, share: number, kernel: number) => void} */
    const box = (left, length, share, kernel) => {
      const height = Math.max(3, full * Math.min(share, 1));
      pen.fillStyle = colourOf(kernel);
      pen.fillRect(left, top + full - height, length, height);
    };
    const filled = new Float64Array(width + 1);
    /** @type {Map<number, Bar>} */
    const heaviest = new Map();
    for (const bar of barsIn(lane, this.from, this.from + this.span)) {
      const left = Math.max((bar.start - this.from) * scale, 0);
      const length = Math.min((bar.end - this.from) * scale, width) - left;
      if (length < 1) {
        const x = Math.min(Math.floor(left), width);
        const rival = heaviest.get(x);
        filled[x] += bar.kernelNs * scale;
        if (!rival || bar.kernelNs > rival.kernelNs) heaviest.set(x, bar);
        continue;
      }
      box(left, length > 4 ? length - 1 : length, bar.kernelNs / (bar.end - bar.start), bar.kernel);
      if (bar.count === 1 && length > 40) {
        pen.fillStyle = "#000000";
        pen.fillText(nameOf(bar.kernel).slice(0, length / 8), left + 3, top + 14, length - 6);
      }
    }
    heaviest.forEach((bar, x) => box(x, 1, filled[x], bar.kernel));
  }

  /**
   * Says what lies under the pointer.
   * @param {MouseEvent} event
   */
  describe(event) {
    const lane = this.lanes[Math.floor((event.clientY - this.canvas.getBoundingClientRect().top) / LANE_HEIGHT)];
    const at = this.from + this.span * this.placeOf(event);
    const pixel = this.span / this.canvas.clientWidth;
    const bar = lane && [...barsIn(lane, at - pixel, at + pixel)].pop();
    let text = "";
    if (bar) {
      const what = bar.count > 1 ? `${bar.count} kernels, of which the longest is ` : "";
      text = `${duration(bar.kernelNs)} at ${duration(bar.start, 3)}: ${what}${nameOf(bar.kernel)}`;
    }
    byId("detail").textContent = text;
  }
}

/** @param {Timeline} timeline */
function showIdleTime(timeline) {
  for (const { name, colour, meaning } of STATES) {
    add(byId("legend"), "span", `${name}: ${meaning}`).prepend(swatch(colour));
  }
  const gpus = sectionsOf("gpus");
  addRow(gpus.head, STATES.map((state) => state.name), ["", "GPU"]);
  for (const gpu of data.gpus) {
    const times = [gpu.busy, ...gpu.idle];
    const row = addRow(gpus.body, times.map((ns) => duration(ns)), ["", gpu.name]);
    const stack = add(row.cells[times.length], "div");
    stack.className = "stack";
    times.forEach((ns, index) => {
      Object.assign(add(stack, "div").style, { flexGrow: ns, background: STATES[index].colour });
    });
  }
  const gaps = sectionsOf("gaps");
  addRow(gaps.head, ["largest gaps", "at", "cause"], ["kernel before", "kernel after", "GPU"]);
  for (const gap of data.gaps) {
    const figures = [duration(gap.length), duration(gap.start, 3), gap.cause];
    onChoose(addRow(gaps.body, figures, [gap.before, gap.after, gap.gpu]), () => timeline.mark(gap));
  }
}

/** @param {number} index */
function showHistogram(index) {
  const { name, bins, min, max } = data.kernels[index];
  const [low, tallest] = [Math.max(min, 1), Math.max(...bins)];
  const edge = (/** @type {number} */ bin) => duration(low * (max / low) ** (bin / bins.length));
  byId("chosen").textContent = name;
  byId("shortest").textContent = duration(min);
  byId("longest").textContent = duration(max);
  byId("histogram").replaceChildren();
  bins.forEach((calls, bin) => {
    const column = add(byId("histogram"), "div");
    column.title = `${calls} from ${edge(bin)} to ${edge(bin + 1)}`;
    column.style.height = calls ? `${Math.max((100 * calls) / tallest, 2)}%` : "0";
    column.style.background = colourOf(index);
  });
}

function showKernels() {
  /** @type {Figure[]} */
  const figures = ["calls", "total", "share", "mean", "min", "p50", "p99", "max"];
  const { head, body } = sectionsOf("kernels");
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  const headings = [...addRow(head, figures, ["kernel"]).cells];
  let [column, falling, chosen] = [figures.indexOf("total"), true, 0];

  /** @type {(a: Kernel, b: Kernel) => number} */
  const compare = (a, b) => (column < figures.length ? a[figures[column]] - b[figures[column]] : a.name.localeCompare(b.name));
  /** @type {(kernel: Kernel, figure: Figure) => string} */
  const format = (kernel, figure) => {
    if (figure === "calls") return String(kernel.calls);
    return figure === "share" ? `${kernel.share.toFixed(1)}%` : duration(kernel[figure]);
  };
  const fill = () => {
    const wanted = filter.value.toLowerCase();
    const order = [...data.kernels.keys()].filter((n) => data.kernels[n].name.toLowerCase().includes(wanted));
    order.sort((a, b) => compare(data.kernels[a], data.kernels[b]) * (falling ? -1 : 1));
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", falling ? "descending" : "ascending");
    byId("shown").textContent = `${Math.min(order.length, KERNEL_ROWS)} of ${data.kernels.length} shown`;
    body.replaceChildren();
    for (const index of order.slice(0, KERNEL_ROWS)) {
      const kernel = data.kernels[index];
      const row = addRow(body, figures.map((figure) => format(kernel, figure)), [kernel.name]);
      row.cells[figures.length].prepend(swatch(colourOf(index)));
      row.classList.toggle("chosen", index === chosen);
      onChoose(row, () => {
        chosen = index;
        [...body.rows].forEach((other) => other.classList.toggle("chosen", other === row));
        showHistogram(index);
      });
    }
  };
  headings.forEach((heading, index) => {
    const label = heading.textContent || "";
    heading.replaceChildren();
    add(heading, "button", label).onclick = () => {
      falling = index === column ? !falling : index < figures.length;
      column = index;
      fill();
    };
  });
  filter.oninput = fill;
  fill();
  if (data.kernels.length > 0) showHistogram(chosen);
}

function main() {
  document.title = byId("title").textContent = data.title;
  byId("remarks").textContent = data.remarks.join(" ");
  const timeline = new Timeline();
  showIdleTime(timeline);
  showKernels();
  // The timeline is drawn last, because the tables may bring a scroll bar that narrows the canvas.
  timeline.show(0, timeline.whole);
}

main();
