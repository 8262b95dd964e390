// The data of `aqltap report --html`, and how its numbers and texts are shown. Times are nanoseconds,
// from the start of the first trace. Users' text goes only into `textContent`, `title` and the canvas,
// never into markup.
/* exported data, lanes, PALETTE, byId, add, duration, instant, size, colourOf, nameOf, swatch, barsIn */
"use strict";

/**
 * @typedef {[start: number, length: number]} Place
 * @typedef {[kernel: number, calls: number, ns: number]} Share One kernel's part of something.
 * @typedef {{start: number, end: number, shares: Share[], isMerged: boolean}} Bar
 * @typedef {{name: string, process?: number, gpu?: number}} Queue
 * @typedef {Queue & {bars: Bar[], reach: number[]}} Lane `reach` is the latest end so far.
 * @typedef {{text: string, section: string, place: Place | null, kernel: number | null}} Finding
 * @typedef {{name: string, calls: number, share: number, times: number[] | null, bins: number[]}} Kernel
 *   `times` has the total, mean, minimum, median, 99th percentile and maximum.
 *
 * @typedef {object} Row What a row has besides its cells says which kernels it is about.
 * @property {(number | string | number[] | null)[]} cells
 * @property {Place} [place]
 * @property {number[]} [kernels]
 * @property {Share[]} [shares]
 * @property {number} [process]
 * @property {number} [gpu]
 * @property {number} [lane]
 *
 * @typedef {object} Table
 * @property {string} section
 * @property {string} id
 * @property {string} title
 * @property {[heading: string, unit: string][]} columns
 * @property {Row[]} rows
 * @property {number} omitted How many more rows the summary has.
 *
 * @typedef {object} Flames Frames are numbered from 1, and 0 is the root.
 * @property {string[]} texts
 * @property {[text: number, outer: number][]} frames
 * @property {[frame: number, kernel: number, ns: number][]} times
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} alerts
 * @property {string[]} remarks
 * @property {Finding[]} findings
 * @property {string[]} notJudged
 * @property {Kernel[]} kernels Any higher number stands for the kernels that are not named.
 * @property {number} named How many of the kernels the lanes tell apart.
 * @property {(Queue & {bars: number[]})[]} lanes
 * @property {Table[]} tables
 * @property {Flames} flames
 */

/** The colours of the kernels in turn. The last is for those that are not named. */
const PALETTE = ["#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2", "#b07aa1", "#edc948", "#9c755f", "#ff9da7", "#999999"];

/** @type {Data} */
const data = JSON.parse(byId("data").textContent || "");
const lanes = data.lanes.map(unpack);

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} parent @param {string} tag @param {string} [text] @param {string} [className] */
function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

/** @param {number} ns @returns {[number, string]} The size of the unit that suits a time, and its name. */
function unitOf(ns) {
  const length = Math.abs(ns);
  if (length < 999.5) return [1, "ns"];
  if (length < 999995) return [1e3, "µs"];
  return length < 999995000 ? [1e6, "ms"] : [1e9, "s"];
}

/** @param {number} ns */
function duration(ns) {
  const [unit, name] = unitOf(ns);
  return `${(ns / unit).toFixed(unit === 1 ? 0 : 2)} ${name}`;
}

/**
 * A point in time, with enough digits to tell it from one that is `apart` later.
 * @param {number} ns @param {number} apart
 */
function instant(ns, apart) {
  const [unit, name] = unitOf(ns);
  const digits = Math.ceil(Math.log10(unit / Math.max(apart, 1)) - 1e-9);
  return `${(ns / unit).toFixed(Math.max(digits, 0))} ${name}`;
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 6);
  return power ? `${(bytes / 1024 ** power).toFixed(2)} ${"KMGTPE"[power - 1]}iB` : `${bytes} B`;
}

/** @param {number} kernel The result is an index into `PALETTE`. */
function colourOf(kernel) {
  return kernel < data.kernels.length ? kernel % (PALETTE.length - 1) : PALETTE.length - 1;
}

/** @param {number} kernel */
function nameOf(kernel) {
  return kernel < data.kernels.length ? data.kernels[kernel].name : "(other kernels)";
}

/** @param {string} colour */
function swatch(colour) {
  const box = document.createElement("span");
  box.className = "swatch";
  box.style.background = colour;
  return box;
}

/**
 * Each bar has the time since the start of the one before, and its length. One kernel's then has that
 * kernel. A merged one has minus its number of shares, and then those.
 * @param {Data["lanes"][number]} packed @returns {Lane}
 */
function unpack({ bars: numbers, ...queue }) {
  const bars = [];
  const reach = [];
  const known = (/** @type {number} */ kernel) => (kernel < data.named ? kernel : data.kernels.length);
  for (let at = 0, start = 0, latest = -Infinity; at < numbers.length; ) {
    start += numbers[at++];
    const [length, kind] = [numbers[at++], numbers[at++]];
    /** @type {Share[]} */
    const shares = kind < 0 ? [] : [[known(kind), 1, length]];
    for (let part = kind; part < 0; part++) shares.push([known(numbers[at++]), numbers[at++], numbers[at++]]);
    latest = Math.max(latest, start + length);
    bars.push({ start, end: start + length, shares, isMerged: kind < 0 });
    reach.push(latest);
  }
  return { ...queue, bars, reach };
}

/**
 * The bars of a lane that touch a stretch of time.
 * @param {Lane} lane @param {number} from @param {number} to
 */
function barsIn(lane, from, to) {
  let [low, high] = [0, lane.bars.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.reach[middle] < from) low = middle + 1;
    else high = middle;
  }
  const found = [];
  for (let at = low; at < lane.bars.length && lane.bars[at].start <= to; at++) {
    if (lane.bars[at].end >= from) found.push(lane.bars[at]);
  }
  return found;
}
