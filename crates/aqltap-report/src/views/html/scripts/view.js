// What the reader is looking at. All of it lives in the address, after the `#`.
/* global data */
/* exported view */
"use strict";

class View {
  constructor() {
    this.state = new URLSearchParams();
    /** @type {{keys: string[], draw: () => void}[]} */
    this.watchers = [];
    /** Whether each kernel passes the filter. The last entry is for those that are not named. */
    this.passes = [true];
    this.saving = 0;
    addEventListener("hashchange", () => this.load());
  }

  /** @param {string} key */
  text(key) {
    return this.state.get(key) || "";
  }

  /** @param {string} key The result is undefined unless the address has a number for it. */
  number(key) {
    const number = Number(this.text(key) || NaN);
    return Number.isFinite(number) ? number : undefined;
  }

  /** The kernel that has been chosen, if any has. */
  get chosen() {
    const kernel = this.number("kernel");
    return kernel !== undefined && kernel in data.kernels ? kernel : undefined;
  }

  get isNarrowed() {
    return this.chosen !== undefined || this.text("filter") !== "";
  }

  /** @param {string} text */
  matches(text) {
    return text.toLowerCase().includes(this.text("filter").toLowerCase());
  }

  /** @param {string[]} keys @param {() => void} draw It is called whenever one of the keys changes. */
  watch(keys, draw) {
    this.watchers.push({ keys, draw });
  }

  /** Shows the view that the address describes. */
  load() {
    clearTimeout(this.saving);
    this.saving = 0;
    this.state = new URLSearchParams(location.hash.slice(1));
    this.draw(() => true);
  }

  /** @param {(key: string) => boolean} hasChanged */
  draw(hasChanged) {
    const chosen = this.chosen;
    this.passes = data.kernels.map(({ name }, kernel) => (chosen === undefined ? this.matches(name) : kernel === chosen));
    this.passes.push(!this.isNarrowed);
    this.watchers.filter(({ keys }) => keys.some(hasChanged)).forEach(({ draw }) => draw());
  }

  /** @param {Record<string, string | number | undefined>} changes A key with no value is removed. */
  apply(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value === undefined || value === "") this.state.delete(key);
      else this.state.set(key, String(value));
    }
    this.draw((key) => key in changes);
  }

  save() {
    clearTimeout(this.saving);
    this.saving = 0;
    history.replaceState(null, "", `#${this.state}`);
  }

  /**
   * Makes a change that is one of a stream, such as zooming. Browsers limit how often the address may
   * change, so it follows a moment later.
   * @param {Record<string, string | number | undefined>} changes
   */
  adjust(changes) {
    this.apply(changes);
    if (!this.saving) this.saving = setTimeout(() => this.save(), 400);
  }

  /**
   * Makes a change that the browser's Back undoes.
   * @param {Record<string, string | number | undefined>} changes
   */
  go(changes) {
    if (this.saving) this.save();
    this.apply(changes);
    history.pushState(null, "", `#${this.state}`);
  }
}

const view = new View();
