// Uses the page of `aqltap report --html` as a person would, and writes what it saw into the page.
"use strict";

(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const kernels = () => all("#kernels tbody .text").slice(0, 5).map((cell) => cell.textContent);
  const seen = { byTotal: kernels(), views: [one("#view").textContent] };

  all("#kernels th button").find((button) => button.textContent === "calls").click();
  seen.byCalls = kernels();
  one("#filter").value = "OFT";
  one("#filter").dispatchEvent(new Event("input"));
  seen.filtered = kernels();
  one("#kernels tbody tr").click();
  const calls = all("#histogram div").map((column) => parseInt(column.title, 10));
  seen.histogram = [one("#chosen").textContent, ...calls.filter(Boolean)];

  const canvas = one("#timeline");
  const { left, top, width } = canvas.getBoundingClientRect();
  const isPainted = (place) => canvas.getContext("2d").getImageData(place * width, 35, 1, 1).data[3] > 0;
  seen.painted = [0.3, 0.75].map(isPainted);
  canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + 0.75 * width, clientY: top + 25 }));
  seen.pointedAt = one("#detail").textContent;
  canvas.dispatchEvent(new WheelEvent("wheel", { clientX: left + width, deltaY: -1 }));
  seen.views.push(one("#view").textContent);

  const gap = one("#gaps tbody tr");
  seen.gap = [...gap.cells].slice(0, 5).map((cell) => cell.textContent);
  gap.click();
  seen.views.push(one("#view").textContent);

  const before = performance.now();
  one("#zoom-all").click();
  seen.redrawMs = performance.now() - before;

  const numbers = JSON.parse(one("#data").textContent).lanes.flatMap((lane) => lane.bars);
  seen.bars = numbers.length / 5;
  seen.dispatches = numbers.filter((_, at) => at % 5 === 3).reduce((sum, count) => sum + count, 0);
  seen.title = document.title;
  seen.images = document.images.length;
  const output = document.body.appendChild(document.createElement("pre"));
  output.id = "seen";
  output.textContent = JSON.stringify(seen);
})();
