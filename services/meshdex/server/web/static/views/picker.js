// Choosing the two shapes to compare: from the collection, or as files.

import { call } from "../api.js";
import { card } from "../cards.js";
import { tooLarge } from "../choosing.js";
import { fill, h, icon } from "../dom.js";
import { counted, splitId } from "../format.js";
import { chooseQuery, keep, queryOf, unitsField } from "../queries.js";
import { amend, amended, href } from "../route.js";
import { button, form, heading, load, toast } from "../widgets.js";
import { listing } from "./shapes.js";

const MOST_ALIKE = 24;
const PARAMETERS = {
  First: { id: "id", file: "file", units: "units" },
  Second: { id: "with", file: "withFile", units: "withUnits" },
};

export const sidesOf = (page) => Object.keys(PARAMETERS).map((role) => new Side(role, page));

/** The first or the second shape of a comparison. Its `query` is null until one is chosen. */
class Side {
  #names;
  #about;

  constructor(role, { params, about }) {
    [this.role, this.#names, this.#about] = [role, Object.entries(PARAMETERS[role]), about];
    const own = this.#names.map(([name, inUrl]) => [name, params.get(inUrl) ?? ""]);
    this.query = queryOf(new URLSearchParams(own), about);
  }

  /** The changes to the URL that put a shape here: {id}, {file, units}, or {} for none. */
  put(link) {
    const own = this.#names.map(([name, inUrl]) => [inUrl, link[name]]);
    return { ...Object.fromEntries(own), named: "", after: "" };
  }

  take = (file) => {
    if (file.size > this.#about.max_file_bytes) toast(new Error(tooLarge(file.name, this.#about)));
    else amend(this.put({ file: keep(file) }));
  };

  /** Its name and the ways to change it, above any `content`. */
  figure(role = this.role, content = null) {
    const { name, link } = this.query;
    const caption = [
      h("span", { class: "muted" }, role),
      h("a", { href: href("search", link) }, name),
      h("a", { class: "change", href: amended(this.put({})) }, "Change"),
      link.file && unitsField(link.units, (units) => amend(this.put({ ...link, units }))),
    ];
    return h("figure", { class: "panel" }, h("figcaption", null, caption), content);
  }
}

/** Offers shapes for the side that is `missing`. Those like the `known` side come first. */
export async function picker(element, page, missing, known) {
  const { collection, params, signal } = page;
  const words = params.get("named") ?? "";
  const [count, results] = [h("p", { class: "summary", role: "status" }), h("div")];
  const to = ({ id }) => amended(missing.put({ id }));

  async function mostAlike() {
    const hits = await call("search", { collection, ...known.query.ref, k: MOST_ALIKE }, signal);
    fill(count, `The ${counted(hits.length, "shape")} most like it. Find any other by its name.`);
    const cards = hits.map((hit) => card(hit, { to: to(hit), among: hits }));
    return h("ul", { class: "grid" }, cards);
  }

  const label = "Find by name";
  const input = h("input", { type: "search", value: words, placeholder: label, "aria-label": label });
  const find = () => amend({ named: input.value.trim(), after: "" });
  const tools = [
    form({ class: "jump" }, find, icon("search"), input),
    button("Choose a file", () => chooseQuery(missing.take), { symbol: "upload" }),
  ];
  const title = known
    ? `Compare ${splitId(known.query.name).name} with…`
    : "Compare two shapes: choose the first";
  fill(
    element,
    heading(title, "Click a shape, or choose or drop a file of your own.", tools),
    known && h("div", { class: "pair" }, known.figure()),
    count,
    results,
  );
  const offer = known && !words ? mostAlike : () => listing({ words, where: [] }, page, count, { to });
  await load(results, signal, ["", "No shapes can be offered"], offer);
}
