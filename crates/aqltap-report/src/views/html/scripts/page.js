// Puts the page together: the findings, the filter, the histogram and the sections.
/* global data, view, PALETTE, STATES, byId, add, duration, colourOf, swatch */
/* global Timeline, TableView, viewOfPlace, kernelTable, queueTable, drawFlames */
"use strict";

/** @param {string} section */
function titleOf(section) {
  return (byId(section).querySelector("h2") || byId(section)).textContent || "";
}

/**
 * Adds a link that changes the view.
 * @param {HTMLElement} parent @param {string} text @param {Record<string, string | number>} changes
 */
function addLink(parent, text, changes) {
  const link = /** @type {HTMLAnchorElement} */ (add(parent, "a", text));
  link.href = `#${new URLSearchParams(Object.entries(changes).map(([key, value]) => [key, String(value)]))}`;
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    view.go(changes);
  };
}

function showFindings() {
  byId("healthy").hidden = data.findings.length > 0 || data.lanes.length === 0;
  data.notJudged.forEach((why) => add(byId("findings"), "p", `Note: ${why}.`, "quiet"));
  for (const { text, section, place, kernel } of data.findings) {
    const item = add(byId("list"), "li");
    text.split("`").forEach((part, index) => add(item, index % 2 ? "code" : "span", part));
    const links = add(item, "p", "", "tools");
    if (place) addLink(links, "Show on the timeline", viewOfPlace(place));
    addLink(links, titleOf(section), { at: section });
    if (kernel !== null) addLink(links, "Choose the kernel", { kernel, at: "kernels" });
    view.watch(["filter", "kernel"], () => {
      const isAbout = kernel !== null && view.passes[kernel];
      item.classList.toggle("apart", !isAbout && (view.chosen !== undefined || !view.matches(text)));
    });
  }
}

function showFilter() {
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  filter.oninput = () => view.adjust({ filter: filter.value, kernel: undefined });
  byId("clear").onclick = () => view.go({ kernel: undefined });
  view.watch(["filter", "kernel"], () => {
    if (filter.value !== view.text("filter")) filter.value = view.text("filter");
    byId("clear").hidden = view.chosen === undefined;
    if (view.chosen !== undefined) byId("clear").textContent = byId("clear").title = `✕ ${data.kernels[view.chosen].name}`;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && view.isNarrowed) view.go({ filter: undefined, kernel: undefined });
    if (event.key !== "/" || document.activeElement === filter) return;
    event.preventDefault();
    filter.focus();
  });
}

/** Shows the durations of the chosen kernel, or of the first that passes the filter. */
function drawHistogram() {
  const kernel = view.passes.indexOf(true);
  const times = kernel in data.kernels && data.kernels[kernel].times;
  byId("figure").hidden = !times;
  if (!times) return;
  const { name, bins } = data.kernels[kernel];
  const [min, max] = [times[2], times[5]];
  const [low, tallest] = [Math.max(min, 1), Math.max(...bins)];
  const edge = (/** @type {number} */ bin) => duration(low * (max / low) ** (bin / bins.length));
  byId("chosen").textContent = name;
  byId("shortest").textContent = duration(min);
  byId("longest").textContent = duration(max);
  byId("histogram").textContent = "";
  bins.forEach((calls, bin) => {
    const column = add(byId("histogram"), "div");
    column.title = `${calls} from ${edge(bin)} to ${edge(bin + 1)}`;
    column.style.height = calls ? `${Math.max((100 * calls) / tallest, 2)}%` : "0";
    column.style.background = PALETTE[colourOf(kernel)];
  });
}

function showSections() {
  const tables = [kernelTable(), queueTable(), ...data.tables].filter((table) => table.rows.length > 0);
  tables.forEach((table) => new TableView(table));
  for (const { name, colour, meaning } of STATES) add(byId("legend"), "span", `${name}: ${meaning}`).prepend(swatch(colour));
  for (const section of document.querySelectorAll("section")) {
    const holder = section.querySelector(".tables");
    const isEmpty = holder !== null && holder.childElementCount === 0;
    // An empty section says how to fill it, or is left out.
    if (isEmpty && section.dataset.empty) add(section, "p", section.dataset.empty, "quiet");
    section.hidden = isEmpty && !section.dataset.empty;
    if (!isEmpty) addLink(byId("contents"), titleOf(section.id), { at: section.id });
    section.tabIndex = -1;
  }
  view.watch(["at"], () => {
    const section = [...document.querySelectorAll("section")].find(({ id }) => id === view.text("at"));
    if (!section) return;
    (section.id === "timeline" ? byId("bars") : section).focus({ preventScroll: true });
    scrollBy(0, section.getBoundingClientRect().top - byId("bar").offsetHeight);
  });
}

function main() {
  document.title = byId("title").textContent = data.title;
  data.alerts.forEach((text) => add(byId("alerts"), "p", text));
  byId("remarks").textContent = data.remarks.join(" ");
  showFilter();
  showFindings();
  view.watch(["filter", "kernel"], drawHistogram);
  view.watch(["filter", "kernel", "frame"], drawFlames);
  new Timeline();
  showSections();
  view.load();
}

main();
