// The tables, which can be sorted, and which follow the filter and the chosen kernel.
/* global data, lanes, view, PALETTE, byId, add, duration, instant, size, colourOf, swatch, barsIn, viewOfPlace */
/* exported STATES, kernelTable, queueTable, TableView */
"use strict";

const STATES = [
  { name: "busy", colour: "#59a14f", meaning: "a kernel ran" },
  { name: "host", colour: "#f28e2b", meaning: "the next was not submitted yet" },
  { name: "barrier", colour: "#b07aa1", meaning: "it stood behind a barrier" },
  { name: "throttled", colour: "#e15759", meaning: "a limit held it" },
  { name: "queued", colour: "#999999", meaning: "it was in the queue" },
];
/** How many rows a table shows until the reader asks for all. */
const FIRST_ROWS = 10;
/** The units of the columns that count only the kernels which pass the filter. */
const NARROWED = ["calls", "kernelNs", "spanShare"];

/** @param {string} columns @returns {Table["columns"]} */
function columnsOf(columns) {
  return columns.split(", ").map((column) => /** @type {[string, string]} */ (column.split(":")));
}

/** @returns {Table} */
function kernelTable() {
  const rows = data.kernels.map(({ name, calls, share, times }, kernel) => {
    const [total, ...others] = times || Array(6).fill(null);
    return { cells: [calls, total, share, ...others, name], kernels: [kernel] };
  });
  const columns = columnsOf("calls:count, total:ns, share:percent, mean:ns, min:ns, p50:ns, p99:ns, max:ns, kernel:text");
  return { section: "kernels", id: "kernels", title: "", columns, rows, omitted: 0 };
}

/** @param {Lane} lane @returns {Place} */
function placeOfLane({ bars, reach }) {
  return [bars[0].start, reach[reach.length - 1] - bars[0].start];
}

/** @returns {Table} */
function queueTable() {
  const rows = lanes.map((lane, index) => {
    const [start, length] = placeOfLane(lane);
    const { calls, ns } = sumOf([lane], undefined, () => true);
    return { cells: [calls, ns, (100 * ns) / Math.max(length, 1), start, length, lane.name], lane: index };
  });
  const columns = columnsOf("dispatches:calls, kernel time:kernelNs, of its span:spanShare, first at:instant, span:ns, queue:text");
  return { section: "queues", id: "queues", title: "", columns, rows, omitted: 0 };
}

/**
 * Adds up some kernels of some lanes: all their calls, or those that ended in a place. The sum is rough
 * if the place cuts a merged bar.
 * @param {Lane[]} some @param {Place | undefined} place @param {(kernel: number) => boolean} counts
 */
function sumOf(some, place, counts) {
  const [from, to] = place ? [place[0], place[0] + place[1]] : [-Infinity, Infinity];
  const sum = { calls: 0, ns: 0, isRough: false };
  for (const { start, end, shares, isMerged } of some.flatMap((lane) => barsIn(lane, from, to))) {
    const isCut = isMerged && (start < from || end > to);
    const part = isCut ? (Math.min(end, to) - Math.max(start, from)) / (end - start) : Number(end > from && end <= to);
    for (const [kernel, calls, ns] of shares) {
      if (!counts(kernel)) continue;
      Object.assign(sum, { calls: sum.calls + calls * part, ns: sum.ns + ns * part, isRough: sum.isRough || (isCut && part > 0) });
    }
  }
  return sum;
}

/** @param {Row} row Returns the part of it that the passing kernels have, if it is divided by kernel. */
function passingPartOf(row) {
  if (row.shares) {
    const shares = row.shares.filter(([kernel]) => view.passes[kernel]);
    const total = (/** @type {number} */ index) => shares.reduce((sum, share) => sum + share[index], 0);
    return { calls: total(1), ns: total(2), isRough: false };
  }
  if (row.lane === undefined && row.gpu === undefined && row.process === undefined) return undefined;
  const isIts = (/** @type {Lane} */ lane, /** @type {number} */ index) =>
    index === row.lane || (row.gpu !== undefined && lane.gpu === row.gpu) || (row.process !== undefined && lane.process === row.process);
  return sumOf(lanes.filter(isIts), row.place, (kernel) => view.passes[kernel]);
}

class TableView {
  /** @param {Table} table */
  constructor(table) {
    // A column of text that is empty throughout needs a flag that the run did not have.
    const has = table.columns.map((_, column) => table.rows.some((row) => row.cells[column] !== ""));
    this.columns = table.columns.filter((_, column) => has[column]);
    this.rows = table.rows.map((row) => ({ ...row, cells: row.cells.filter((_, column) => has[column]) }));
    this.table = table;
    this.isOfKernels = table.rows.some((row) => ["kernels", "shares", "lane", "gpu", "process"].some((key) => key in row));
    this.keys = { sort: `sort-${table.id}`, all: `all-${table.id}` };

    const holder = add(/** @type {HTMLElement} */ (byId(table.section).querySelector(".tables")), "div");
    if (table.title) add(holder, "h3", table.title);
    const element = /** @type {HTMLTableElement} */ (add(add(holder, "div", "", "scroll"), "table"));
    element.id = `table-${table.id}`;
    const heading = element.createTHead().insertRow();
    this.headings = this.columns.map(([name, unit], column) => {
      const cell = add(heading, "th", "", unit);
      add(cell, "button", name).onclick = () => this.sortBy(column);
      return cell;
    });
    this.body = element.createTBody();
    const foot = add(holder, "p", "", "tools quiet");
    this.more = add(foot, "button");
    this.more.onclick = () => view.go({ [this.keys.all]: view.text(this.keys.all) ? undefined : 1 });
    this.note = add(foot, "span");
    view.watch(["filter", "kernel", this.keys.sort, this.keys.all], () => this.draw());
  }

  /** @param {number} column The address counts columns from 1, with a minus for a falling order. */
  sortBy(column) {
    const first = ["text", "prose", "word", "instant"].includes(this.columns[column][1]) ? column + 1 : -column - 1;
    view.go({ [this.keys.sort]: view.number(this.keys.sort) === first ? -first : first });
  }

  /**
   * A row as the filter leaves it. One whose own text matches stays whole.
   * @param {Row} row @returns {(Row & {isPart?: boolean, isRough?: boolean})[]}
   */
  narrow(row) {
    const isText = (/** @type {number} */ column) => this.columns[column][1] === "text";
    const texts = row.cells.filter((_, column) => isText(column));
    const matches = (!texts.length && !this.isOfKernels) || texts.some((text) => view.matches(String(text)));
    if (!view.isNarrowed || (matches && (view.chosen === undefined || !this.isOfKernels))) return [row];
    // The table of kernels is where one is chosen, so it keeps the others.
    if (this.table.id === "kernels") return matches || view.passes[(row.kernels || [])[0]] ? [row] : [];
    if (row.kernels) return row.kernels.some((kernel) => view.passes[kernel]) ? [row] : [];
    const part = passingPartOf(row);
    if (!part || part.calls === 0) return [];
    const span = row.lane === undefined ? 1 : Math.max(placeOfLane(lanes[row.lane])[1], 1);
    /** @type {Record<string, number>} */
    const figures = { calls: Math.round(part.calls), kernelNs: part.ns, spanShare: (100 * part.ns) / span };
    const cells = row.cells.map((cell, column) => (NARROWED.includes(this.columns[column][1]) ? figures[this.columns[column][1]] : cell));
    return [{ ...row, cells, isPart: true, isRough: part.isRough }];
  }

  draw() {
    const rows = this.rows.flatMap((row) => this.narrow(row));
    const order = view.number(this.keys.sort) || 0;
    const column = Math.abs(order) - 1;
    this.headings.forEach((heading, index) => {
      if (index === column) heading.setAttribute("aria-sort", order < 0 ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    /** @type {(a: Row["cells"][number], b: Row["cells"][number]) => number} */
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(String(b), "en", { numeric: true }) : Number(a) - Number(b) || 0);
    if (column in this.columns) rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * Math.sign(order));

    const showsAll = view.text(this.keys.all) !== "";
    const isChosen = (/** @type {Row} */ row) => this.table.id === "kernels" && (row.kernels || [])[0] === view.chosen;
    const focused = [...this.body.rows].findIndex((row) => row === document.activeElement);
    this.body.textContent = "";
    rows.filter((row, place) => showsAll || place < FIRST_ROWS || isChosen(row)).forEach((row) => this.addRow(row, isChosen(row)));
    if (this.body.rows[focused]) this.body.rows[focused].focus();

    this.more.hidden = rows.length <= FIRST_ROWS;
    this.more.textContent = showsAll ? "Show fewer" : `Show all ${rows.length}`;
    const isApart = view.chosen !== undefined && !this.isOfKernels;
    this.body.classList.toggle("apart", isApart);
    const notes = [
      rows.length ? "" : "No row matches.",
      rows.some((row) => row.isPart) ? "The highlighted figures count only the matching kernels." : "",
      isApart ? "These rows belong to no one kernel." : "",
      this.table.omitted ? `\`aqltap report --json\` has ${this.table.omitted} more rows.` : "",
    ];
    this.note.textContent = notes.filter(Boolean).join(" ");
  }

  /** @param {Row & {isPart?: boolean, isRough?: boolean}} row @param {boolean} isChosen */
  addRow(row, isChosen) {
    const line = this.body.insertRow();
    line.classList.toggle("chosen", isChosen);
    this.columns.forEach(([, unit], column) => {
      const cell = add(line, "td", "", unit);
      fill(cell, row.cells[column], unit, row.place);
      if (row.isPart && NARROWED.includes(unit)) cell.classList.add("part");
      if (row.isRough && NARROWED.includes(unit)) cell.prepend("≈ ");
    });
    const { place, kernels: [kernel] = [] } = row;
    if (place) return onChoose(line, () => view.go(viewOfPlace(place)));
    if (kernel === undefined) return;
    line.cells[line.cells.length - 1].prepend(swatch(PALETTE[colourOf(kernel)]));
    onChoose(line, () => view.go({ kernel: kernel === view.chosen ? undefined : kernel }));
  }
}

/** @param {HTMLElement} cell @param {Row["cells"][number]} value @param {string} unit @param {Place} [place] */
function fill(cell, value, unit, place) {
  if (Array.isArray(value)) {
    const stack = add(cell, "div", "", "stack");
    value.forEach((ns, state) => Object.assign(add(stack, "div").style, { flexGrow: ns, background: STATES[state].colour }));
  } else if (typeof value === "string") cell.textContent = cell.title = value;
  else if (value === null) cell.textContent = "-";
  else if (unit === "ns" || unit === "kernelNs") cell.textContent = duration(value);
  else if (unit === "instant") cell.textContent = instant(value, Math.min(value / 1000, place ? place[1] / 10 : Infinity));
  else if (unit === "bytes") cell.textContent = size(value);
  else if (unit === "percent" || unit === "spanShare") cell.textContent = `${value.toFixed(1)}%`;
  else cell.textContent = Number.isInteger(value) ? String(value) : value.toFixed(1);
}

/** @param {HTMLElement} row @param {() => void} action */
function onChoose(row, action) {
  row.tabIndex = 0;
  row.onclick = action;
  row.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
}
