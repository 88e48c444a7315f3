// Choosing a shape to compare: from the collection, or a file.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h, icon } from "../dom.js";
import { chooseQuery, keep } from "../queries.js";
import { go, href } from "../route.js";
import { button, form, heading, load, notice } from "../widgets.js";

const OFFERED = 24;

/** `paramsFor` turns the choice, {id} or {file}, into a URL's. Shapes `like` a query come first. */
export async function picker(element, { collection, signal }, title, paramsFor, like) {
  const results = h("div");
  const label = "Find by name";
  const input = h("input", { type: "search", placeholder: label, "aria-label": label });

  async function offer() {
    const words = input.value.trim();
    const found =
      like && !words
        ? await call("search", { collection, ...like.ref, k: OFFERED }, signal)
        : (await call("find_shapes", { collection, words, limit: OFFERED }, signal)).shapes;
    const choice = (shape) =>
      card(shape, { to: href("compare", paramsFor({ id: shape.id })), among: found });
    if (!found.length) return notice("search", "No shapes found");
    return h("ul", { class: "grid" }, found.map(choice));
  }

  const show = () => load(results, signal, ["", "This cannot be listed"], offer);
  const choose = () => chooseQuery((file) => go("compare", paramsFor({ file: keep(file) })));
  const tools = [
    form({ class: "jump" }, show, icon("search"), input),
    button("Choose a file", choose, { symbol: "upload" }),
  ];
  fill(element, heading(title, "Click a shape, or choose a file of your own.", tools), results);
  await show();
}
