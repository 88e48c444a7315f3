// The query's holes, shafts and patterns: listed, lit up in the 3D view, and picked to search with.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { outlines, watchPointer } from "../viewer/outlines.js";
import { button, inSteps, load } from "../widgets.js";

const LISTED = 40;
const HOW = "Tick holes, or click them in the 3D view, to search with only those.";

const figure = (number) => `${Number(number.toPrecision(4))}`;
const clauses = (...each) => each.filter(Boolean).join(", ");

export class FeatureList {
  element = h("div", { class: "features" });
  #loading;
  #holes = [];
  #lit = [];
  #picked = new Set();
  #boxes = new Map(); // checkbox -> the numbers of its holes
  #outlines = null;
  #actions = h("div", { class: "actions" });

  /** `change` changes the search's options. */
  constructor(query, { collection, params, signal }, change) {
    this.change = change;
    const isOpen = params.get("match") === "holes" || !matchMedia("(max-width: 860px)").matches;
    this.#loading = load(this.element, signal, ["", "No hole table"], async () => {
      // A point cloud has none, and a file that cannot be read is reported by the search.
      const found = await call("get_features", { collection, shape: query.ref }, signal).catch(
        (error) => (error.mayPass ? Promise.reject(error) : { holes: [], shafts: [] }),
      );
      this.#holes = found.holes;
      return found.holes.length + found.shafts.length > 0 && this.#list(found, isOpen);
    }).then(() => this.#refresh());
  }

  /** Draw over a 3D view, and let holes be picked in it. */
  async attach(stage, surface, orbit, signal) {
    await this.#loading;
    const canvas = stage.querySelector("canvas");
    if (!canvas || signal.aborted) return;
    this.#outlines = outlines(stage, surface, orbit, signal);
    canvas.after(this.#outlines.element);
    watchPointer(canvas, surface, orbit, this.#holes, {
      pointed: (numbers) => this.lightHoles(numbers),
      clicked: (numbers) => this.#pick(numbers, !this.#picked.has(numbers[0])),
    });
    this.#refresh();
  }

  /** Take the picks of a search. */
  follow(numbers) {
    this.#picked = new Set(numbers);
    this.#refresh();
  }

  lightHoles(numbers) {
    this.#light(numbers.map((number) => this.#holes[number]));
  }

  #light(features) {
    this.#lit = features;
    const picked = [...this.#picked].map((number) => [this.#holes[number], "picked"]);
    const lit = features.map((feature) => [feature, "lit"]);
    this.#outlines?.show([...picked, ...lit].filter(([feature]) => feature));
  }

  #pick(numbers, isOn) {
    for (const number of numbers) this.#picked[isOn ? "add" : "delete"](number);
    this.#refresh();
  }

  #refresh() {
    for (const [box, numbers] of this.#boxes) box.checked = this.#hasAll(numbers);
    const picked = [...this.#picked].sort((a, b) => a - b);
    const find = () => this.change({ match: "holes", holes: picked.join() });
    const label = picked.length > 1 ? `Find these ${picked.length} holes` : "Find its holes";
    fill(
      this.#actions,
      this.#holes.length > 1 && [
        button(label, find, { symbol: "holes", disabled: picked.length === 1 }),
        picked.length > 0 && button("Clear", () => this.#pick(picked, false)),
      ],
    );
    this.#light(this.#lit);
  }

  #hasAll(numbers) {
    return numbers.every((number) => this.#picked.has(number));
  }

  #list({ holes, shafts, patterns }, isOpen) {
    const entries = [
      ...patterns.map((pattern) => [patternText(pattern, holes), pattern.holes]),
      ...holes.map((hole, number) => [holeText(hole), [number]]),
      ...shafts.map((shaft) => [shaftText(shaft), [], shaft]),
    ];
    const counts = Object.entries({ hole: holes, shaft: shafts }).map(
      ([noun, each]) => each.length && counted(each.length, noun),
    );
    return h(
      "details",
      { open: isOpen },
      h("summary", null, clauses(...counts)),
      holes.length > 1 && [this.#actions, h("p", { class: "muted" }, HOW)],
      h("div", { class: "entries" }, inSteps(h("ul"), entries, LISTED, this.#row)),
    );
  }

  #row = ([[title, note], numbers, shaft]) => {
    const light = () => (shaft ? this.#light([shaft]) : this.lightHoles(numbers));
    const onchange = () => this.#pick(numbers, box.checked);
    const box = !shaft && h("input", { type: "checkbox", checked: this.#hasAll(numbers), onchange });
    if (box) this.#boxes.set(box, numbers);
    const number = numbers.length === 1 && h("small", { title: "Its number" }, `${numbers[0]}`);
    const words = h("span", null, h("b", null, title), ` ${note}`);
    const attributes = { ...whilePointedAt(light, () => this.#light([])), tabindex: shaft && 0 };
    return h("li", attributes, h("label", null, box, words, number));
  };
}

/** Attributes for an element that does something while the pointer or the keyboard is on it. */
export function whilePointedAt(begin, end) {
  return { onpointerenter: begin, onfocusin: begin, onpointerleave: end, onfocusout: end };
}

function sizeOf({ kind, diameter, length }) {
  if (kind === "slot") return `Slot ${figure(diameter)} × ${figure(length)}`;
  return `${kind === "hex" ? "Hex " : ""}Ø${figure(diameter)}`;
}

function holeText(hole) {
  const note = clauses(
    hole.through ? "through" : `${figure(hole.depth)} deep`,
    hole.counterbore && "counterbore",
    hole.countersink && `countersink Ø${figure(hole.countersink)}`,
    hole.outline !== "whole" && hole.outline,
  );
  return [sizeOf(hole), note];
}

function shaftText(shaft) {
  const { boss, length, outline } = shaft;
  const note = clauses(boss ? "boss" : "shaft", `${figure(length)} long`, outline !== "whole" && outline);
  return [sizeOf(shaft), note];
}

function patternText({ kind, holes: numbers, spacing }, holes) {
  const title = `${numbers.length} × ${sizeOf(holes[numbers[0]])}`;
  return [title, `${kind} of ${spacing.map(figure).join(" × ")}`];
}
