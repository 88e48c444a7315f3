// The marks by which the user refines a search.

import { fill, h, icon } from "../dom.js";
import { recall, remember } from "../memory.js";
import { currentRoute } from "../route.js";
import { thumbnail } from "../thumbnails.js";
import { button, iconButton } from "../widgets.js";

/** Marks gather in a tray, and take effect together when the user refines. */
export class Marks {
  tray = h("div", { class: "tray", role: "group", "aria-label": "Marked shapes" });
  #applied = new Map(); // id -> "good" or "bad", as in the URL
  #drafted; // id -> its mark or "", where the user has changed it since
  #draftName;
  #toggles = new Map(); // id -> its card's two buttons
  #tokens = new Map(); // id -> its element in the tray
  #isIgnored; // a search for a whole, or for contents, takes no marks
  #change;

  constructor(change) {
    const { collection, params } = currentRoute();
    const query = ["id", "text", "file"].map((name) => params.get(name));
    this.#draftName = `marks ${JSON.stringify([collection, ...query])}`;
    this.#drafted = new Map(recall(this.#draftName, []));
    this.#change = change;
  }

  get #marked() {
    const all = new Map([...this.#applied, ...this.#drafted]);
    return new Map([...all].filter(([, mark]) => mark));
  }

  /** Take the URL's marks. Those not yet applied stay with the query, wherever the user goes. */
  follow(options) {
    const marked = (mark) => options[mark].map((id) => [id, mark]);
    this.#applied = new Map(["good", "bad"].flatMap(marked));
    this.#isIgnored = Boolean(options.match);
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
    this.#drafted.set(id, this.#marked.get(id) === mark ? "" : mark);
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

  #apply(marks) {
    this.#drafted.clear();
    this.follow(marks);
    this.#change(marks);
  }

  #draw() {
    for (const [id, mark] of this.#drafted)
      if (mark === (this.#applied.get(id) ?? "")) this.#drafted.delete(id);
    const [marked, isApplied] = [this.#marked, !this.#drafted.size];
    remember(this.#draftName, isApplied ? null : [...this.#drafted]);
    for (const [id, toggles] of this.#toggles) {
      for (const each of toggles) each.ariaPressed = marked.get(id) === each.dataset.mark;
    }
    for (const id of this.#tokens.keys()) if (!marked.has(id)) this.#tokens.delete(id);
    const having = (mark) => [...marked.keys()].filter((id) => marked.get(id) === mark);
    const clear = () => this.#apply({ good: [], bad: [] });
    const refine = () => {
      this.#apply({ good: having("good"), bad: having("bad") });
      scrollTo(0, 0);
      this.tray.parentElement.focus({ preventScroll: true });
    };
    this.tray.hidden = this.#isIgnored || (isApplied && !marked.size);
    fill(
      this.tray,
      h(
        "div",
        { class: "tokens" },
        [...marked].map((entry) => this.#token(entry)),
      ),
      button("Clear", clear, { kind: "quiet" }),
      button(isApplied ? "Refined" : "Refine", refine, { kind: "primary", disabled: isApplied }),
    );
  }
}
