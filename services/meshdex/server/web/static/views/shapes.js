// A collection, or what was found in it. Pages start at an id, so the last is as quick as the first.

import { call, download } from "../api.js";
import { card } from "../cards.js";
import { fill, h, icon } from "../dom.js";
import { counted } from "../format.js";
import { go, href } from "../route.js";
import { button, form, heading, link, load, notice } from "../widgets.js";
import { whereControls } from "./filters.js";

const PAGE = 60;
const cameFrom = new Map(); // a page's link -> the link of the page before it

export async function shapes(element, { collection, collections, params, about, signal }) {
  const asked = { words: params.get("words") ?? "", where: params.getAll("where") };
  const after = params.get("after") ?? "";
  const count = await call("count_shapes", { collection }, signal);
  const addOptions = { symbol: "plus", kind: count ? "" : "primary" };
  const adding = about.may_write && link("Add files", href("add"), addOptions);
  if (!count) {
    const others = collections.filter((name) => name !== collection).slice(0, 5);
    const open = (name) => link(`Open ${name}`, href("shapes", { collection: name }));
    const text = [
      "Models that are added here, or with ",
      h("code", null, "meshdex add"),
      ", appear on this page.",
    ];
    return fill(element, notice("cube", "No shapes yet", text, adding, others.map(open)));
  }
  const change = (changes) => go("shapes", { ...asked, ...changes });
  const hint = "Click a shape, or drop a file anywhere, to find its like.";
  const save = () => download("get_table", { collection, ...asked });
  const exporting = button("Export CSV", save, { symbol: "download" });
  const [results, seen] = [h("div"), new Map()];
  fill(
    element,
    heading(counted(count, "shape"), hint, findForm(asked.words, change), adding),
    h("div", { class: "filters" }, whereControls(asked.where, seen, change, exporting)),
    results,
  );
  await load(results, signal, ["", "This cannot be listed"], async () => {
    const page = await call("find_shapes", { collection, ...asked, after, limit: PAGE }, signal);
    for (const shape of page.shapes) seen.set(shape.id, shape.metadata);
    if (!page.shapes.length) return notice("search", "No shapes found", reasonForNone(asked));
    const cards = page.shapes.map((shape) => card(shape));
    return [h("ul", { class: "grid" }, cards), pager(asked, after, page.next)];
  });
}

function reasonForNone({ words, where }) {
  const among = where.length ? "that passes the filters " : "";
  if (words) return `No shape ${among}has “${words}” in its id, name or metadata.`;
  return among && "None passes the filters.";
}

function findForm(words, change) {
  const label = "Find by name";
  const input = h("input", {
    type: "search",
    value: words,
    placeholder: label,
    "aria-label": label,
  });
  const find = () => change({ words: input.value.trim() });
  return form({ class: "jump", role: "search" }, find, icon("search"), input);
}

function pager(asked, after, next) {
  const from = (start) => href("shapes", { ...asked, after: start });
  const [here, following] = [from(after), from(next)];
  if (next) cameFrom.set(following, here);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    after && link("First", from("")),
    cameFrom.has(here) && link("Previous", cameFrom.get(here), { symbol: "back" }),
    next && link("Next", following, { symbol: "next", kind: "reversed" }),
  );
}
