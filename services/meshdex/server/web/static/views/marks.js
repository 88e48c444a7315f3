// The marks by which the user refines a search.

import { fill, h, icon } from "../dom.js";
import { remember } from "../route.js";
import { thumbnail } from "../thumbnails.js";
import { button, iconButton } from "../widgets.js";

const marksIn = ({ good, bad }) => JSON.stringify([good, bad]);

/** Marks gather in a tray, and take effect together when the user refines. */
export class Marks {
  tray = h("div", { class: "tray", role: "group", "aria-label": "Marked shapes" });
  #marked = new Map(); // id -> "good" or "bad"
  #toggles = new Map(); // id -> its card's two buttons
  #tokens = new Map(); // id -> its element in the tray
  #applied;
  #isIgnored; // a search for a whole, or for contents, takes no marks
  #change;

  constructor(change) {
    this.#change = change;
  }

  /** Take the URL's marks. Those not yet applied stay through a new filter, Back and a reload. */
  follow(options, before) {
    this.#applied = marksIn(options);
    this.#isIgnored = Boolean(options.match);
    if (!before && history.state?.marks) this.#marked = new Map(history.state.marks);
    else if (!before || marksIn(before) !== this.#applied) {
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
    remember({ marks: [...this.#marked] });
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
    this.tray.hidden = this.#isIgnored || (isApplied && !this.#marked.size);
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
