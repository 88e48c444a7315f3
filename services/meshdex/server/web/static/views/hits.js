// A search's hits, and the marks by which the user refines it.

import { card, thumbnail } from "../cards.js";
import { fill, h, icon } from "../dom.js";
import { rounded } from "../format.js";
import { href } from "../route.js";
import { badge, button, iconButton, link, notice } from "../widgets.js";
import { toneOf } from "./compare.js";
import { HITS, NO_FILTERS } from "./filters.js";
import { poorFit } from "./looks.js";

const SAME_SIZE = 0.005;
const FOUND = 0.95;
const marksIn = ({ good, bad }) => JSON.stringify([good, bad]);

/** Marks gather in a tray, and take effect together when the user refines. */
export class Marks {
  tray = h("div", { class: "tray", role: "group", "aria-label": "Marked shapes" });
  #marked = new Map(); // id -> "good" or "bad"
  #toggles = new Map(); // id -> its card's two buttons
  #tokens = new Map(); // id -> its element in the tray
  #applied;
  #change;

  constructor(change) {
    this.#change = change;
  }

  /** Take the URL's marks, unless only a filter changed: then those not yet applied stay. */
  follow(options, before) {
    this.#applied = marksIn(options);
    if (!before || marksIn(before) !== this.#applied) {
      const marked = (mark) => options[mark].map((id) => [id, mark]);
      this.#marked = new Map(["good", "bad"].flatMap(marked));
    }
    this.#draw();
  }

  buttons(id) {
    const toggle = (mark, title) =>
      iconButton(mark, title, () => this.#toggle(id, mark), {
        "data-mark": mark,
        "aria-pressed": this.#marked.get(id) === mark,
      });
    this.#toggles.set(id, [toggle("good", "More like this"), toggle("bad", "Fewer like this")]);
    return this.#toggles.get(id);
  }

  #toggle(id, mark) {
    if (this.#marked.get(id) === mark) this.#marked.delete(id);
    else this.#marked.set(id, mark);
    this.#draw();
  }

  #token([id, mark]) {
    const label = `Unmark ${id}`;
    const onclick = () => this.#toggle(id, this.#marked.get(id));
    const attributes = { type: "button", title: label, "aria-label": label, onclick };
    const token = this.#tokens.get(id) ?? h("button", attributes);
    this.#tokens.set(id, token);
    token.className = `token ${mark}`;
    return fill(token, token.firstChild ?? thumbnail({ id }), icon(mark));
  }

  #draw() {
    for (const [id, toggles] of this.#toggles) {
      for (const each of toggles) each.ariaPressed = this.#marked.get(id) === each.dataset.mark;
    }
    for (const id of this.#tokens.keys()) if (!this.#marked.has(id)) this.#tokens.delete(id);
    const having = (mark) => [...this.#marked.keys()].filter((id) => this.#marked.get(id) === mark);
    const marks = { good: having("good"), bad: having("bad") };
    const isApplied = marksIn(marks) === this.#applied;
    const clear = () => {
      this.#marked.clear();
      this.#draw();
      this.#change({ good: [], bad: [] });
    };
    const refine = () => {
      this.#change(marks);
      scrollTo(0, 0);
      this.tray.parentElement.focus({ preventScroll: true });
    };
    this.tray.hidden = isApplied && !this.#marked.size;
    fill(
      this.tray,
      h(
        "div",
        { class: "tokens" },
        [...this.#marked].map((entry) => this.#token(entry)),
      ),
      button("Clear", clear, { kind: "quiet" }),
      button(isApplied ? "Refined" : "Refine", refine, { kind: "primary", disabled: isApplied }),
    );
  }
}

export function hitList(hits, { query, options, marks, change, isFull }) {
  if (!hits.length) {
    const isFiltered = Object.keys(NO_FILTERS).some((name) => options[name].length);
    const clear = button("Clear the filters", () => change(NO_FILTERS));
    return isFiltered
      ? notice("search", "No shape passes these filters", "", clear)
      : notice("search", "Nothing to find", "This collection has no other shapes.");
  }
  const { method, rerank, size, similarity, where } = options;
  const measure = options.match ? "Coverage" : "Similarity";
  const isMissing = options.match && hits.every((hit) => hit.coverage < FOUND);
  const hitCard = (hit) =>
    card(hit, {
      to: href("search", { id: hit.id, method, rerank, size, similarity, where }),
      overlay: [differences(hit), hit.coverage >= FOUND && badge("found", "good")],
      footer: [
        h("b", { title: measure }, `${Math.floor(100 * hit.similarity + 0.05)}%`),
        !options.match && marks.buttons(hit.id),
        compareLink({ ...query.link, with: hit.id }),
      ],
    });
  const lookCard = (hit) =>
    card(hit, { to: href("search", { id: hit.id, where }), footer: marks.buttons(hit.id) });
  const more = () => change({ k: hits.length + 2 * HITS });
  return [
    isMissing && h("p", { class: "banner warn" }, "Not found. These are only the closest fits."),
    poorFit(hits),
    h("ol", { class: "grid" }, hits.map(query.isLook ? lookCard : hitCard)),
    isFull && h("div", { class: "pager" }, button("Show more", more)),
  ];
}

export function compareLink(values) {
  const attributes = {
    symbol: "compare",
    kind: "quiet",
    title: "Compare",
    "aria-label": "Compare",
  };
  return link("", href("compare", values), attributes);
}

function differences({ size_ratio: ratio, mirrored, verdict, max_deviation: deviation }) {
  if (verdict === "near variant") return badge(`differs by ${rounded(deviation)}`, "warn");
  if (verdict && verdict !== "rescaled") return badge(verdict, toneOf(verdict));
  const isResized = Math.abs(ratio - 1) > SAME_SIZE;
  const times = ratio > 0.1 && ratio < 10 ? ratio.toFixed(2) : rounded(ratio);
  return [
    isResized || verdict ? badge(`${times}× size`) : badge("same size"),
    verdict && badge(verdict, toneOf(verdict)),
    mirrored && badge("mirrored", "warn"),
  ];
}
