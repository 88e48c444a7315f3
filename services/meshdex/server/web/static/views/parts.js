// The parts of an assembly, each with the stored shapes that are the same or close to it.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, whole } from "../format.js";
import { lostFile, queryOf } from "../queries.js";
import { href } from "../route.js";
import { badge, heading, inSteps, link, load } from "../widgets.js";
import { verdictBadge } from "./compare.js";

export const partsLink = (query) => link("Which parts are stored?", href("parts", query));

export function parts(element, { collection, params, about, signal }) {
  const query = queryOf(params, about);
  if (!query) return fill(element, lostFile());
  const results = h("div");
  const back = link("Back to the search", href("search", query.link), { symbol: "back" });
  fill(element, heading(`Parts of ${query.name}`, "", back), results);
  return load(results, signal, ["Comparing each part…", "The search failed"], async () => {
    const found = await call("find_parts", { collection, shape: query.ref }, signal);
    const known = found.filter((each) => each.known).length;
    const summary = `${whole(known)} of ${counted(found.length, "part")} stored already`;
    return [
      h("p", { class: "summary", role: "status" }, summary),
      inSteps(h("div", { class: "groups" }), found, 48, part),
    ];
  });
}

function part({ body, name, quantity, hits }) {
  const called = name || (body ? `Body ${body}` : "The whole file");
  const title = quantity > 1 ? `${called}, ${whole(quantity)} times` : called;
  const match = (hit) => card(hit, { footer: verdictBadge(hit.verdict) });
  const stored = h("ul", { class: "grid" }, hits.slice(0, 3).map(match));
  const matches = hits.length ? stored : badge("new", "warn");
  return h("section", { class: "group" }, h("h2", null, title), matches);
}
