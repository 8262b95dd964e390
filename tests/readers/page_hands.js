// The hands and eyes with which a test uses the page of `aqltap report --html`.
/* exported all, one, column, rows, click, type, press, wheel, point, pixel, looked */
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);

/** The texts of a table's rows, or of its last column. */
const rows = (table) => all(`#table-${table} tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
const column = (table) => rows(table).map((row) => row.pop());

const click = (selector, text = "") => all(selector).find((it) => it.textContent.includes(text)).click();
const press = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));

function type(text) {
  one("#filter").value = text;
  one("#filter").dispatchEvent(new Event("input"));
}

/** The position of a place, from 0 to 1, in the timeline's first lane. */
function position(place) {
  const { left, top, width } = one("#bars").getBoundingClientRect();
  return { clientX: left + place * width, clientY: top + 25, cancelable: true };
}

/** Turns the wheel, and returns whether the page left the event to the browser. */
const wheel = (place, how) => one("#bars").dispatchEvent(new WheelEvent("wheel", { ...position(place), ...how }));

function point(place) {
  one("#bars").dispatchEvent(new PointerEvent("pointermove", position(place)));
  return one("#detail").textContent;
}

/** The colour at a place of the first lane, at a height from 0 to 1. It is empty if that is not solid. */
function pixel(place, height) {
  const canvas = one("#bars");
  const [red, green, blue, alpha] = canvas.getContext("2d").getImageData(place * canvas.width, 39.9 - 23 * height, 1, 1).data;
  return alpha < 255 ? "" : `#${((1 << 24) | (red << 16) | (green << 8) | blue).toString(16).slice(1)}`;
}

/** Writes what `look` returns into the page, or the error that it throws. */
function looked(look) {
  const output = document.createElement("pre");
  output.id = "seen";
  try {
    output.textContent = JSON.stringify(look());
  } catch (error) {
    output.textContent = JSON.stringify(error.stack);
  }
  document.body.appendChild(output);
}
