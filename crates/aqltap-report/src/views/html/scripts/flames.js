// The flame graph: GPU time by call stack, or by range where there is no stack. The root is on top.
/* global data, view, PALETTE, byId, add, duration, colourOf, nameOf */
/* exported drawFlames */
"use strict";

const FLAME_HEIGHT = 20;
/** A box with a smaller share of the width is not drawn. */
const THINNEST = 0.003;

/** @typedef {{frame: number, kernel?: number, text: string, ns: number, outer?: Box, inner: Box[]}} Box */

/** Returns a box for each frame, with the time of the kernels that pass the filter. */
function flameBoxes() {
  const { texts, frames, times } = data.flames;
  /** @type {Box[]} */
  const boxes = [{ frame: 0, text: "all", ns: 0, inner: [] }];
  // A frame whose own text matches the filter keeps all that it launched.
  const matches = [false];
  for (const [text, outer] of frames) {
    const box = { frame: boxes.length, text: texts[text], ns: 0, outer: boxes[outer], inner: [] };
    matches.push(matches[outer] || (view.chosen === undefined && view.matches(box.text)));
    box.outer.inner.push(box);
    boxes.push(box);
  }
  for (const [frame, kernel, ns] of times) {
    if (!view.passes[kernel] && !matches[frame]) continue;
    boxes[frame].inner.push({ frame, kernel, text: nameOf(kernel), ns, inner: [] });
    boxes[frame].ns += ns;
  }
  for (const { outer, frame } of [...boxes].reverse()) if (outer) outer.ns += boxes[frame].ns;
  return boxes;
}

function drawFlames() {
  const holder = byId("boxes");
  const hadFocus = holder.contains(document.activeElement);
  const boxes = flameBoxes();
  const wanted = boxes[view.number("frame") || 0];
  const focus = wanted && wanted.ns > 0 ? wanted : boxes[0];
  holder.textContent = focus.ns > 0 ? "" : "No kernel matches.";
  let rows = 1;

  /** @param {Box} box @param {number} row @param {number} left @param {number} width */
  const place = (box, row, left, width) => {
    const button = add(holder, "button", box.text);
    button.title = `${duration(box.ns)} (${((100 * box.ns) / boxes[0].ns).toFixed(1)}%): ${box.text}`;
    button.onfocus = button.onpointerenter = () => (byId("flame").textContent = button.title);
    Object.assign(button.style, { top: `${row * FLAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    const kernel = box.kernel;
    if (kernel === undefined) button.onclick = () => view.go({ frame: box.frame || undefined });
    else {
      Object.assign(button.style, { background: PALETTE[colourOf(kernel)], color: "#000000" });
      button.onclick = () => view.go({ kernel: kernel === view.chosen ? undefined : kernel });
    }
    if (hadFocus && box === focus) button.focus();
    rows = Math.max(rows, row + 1);
  };

  const outer = [];
  for (let box = focus.outer; box; box = box.outer) outer.unshift(box);
  outer.forEach((box, row) => place(box, row, 0, 1));
  const waiting = focus.ns > 0 ? [{ box: focus, row: outer.length, left: 0 }] : [];
  for (const { box, row, left } of waiting) {
    place(box, row, left, box.ns / focus.ns);
    let next = left;
    for (const inner of box.inner.sort((a, b) => b.ns - a.ns)) {
      if (inner.ns >= THINNEST * focus.ns) waiting.push({ box: inner, row: row + 1, left: next });
      next += inner.ns / focus.ns;
    }
  }
  holder.style.height = `${rows * FLAME_HEIGHT}px`;
}
