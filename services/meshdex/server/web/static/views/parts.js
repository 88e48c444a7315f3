// The parts of an assembly, each with the stored shapes that are the same or close to it.

import { call, download, save } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, whole } from "../format.js";
import { keep, lostFile, newToken, queryOf } from "../queries.js";
import { href } from "../route.js";
import { fromBase64 } from "../viewer/painter.js";
import { badge, heading, iconButton, inSteps, link, load } from "../widgets.js";
import { verdictBadge } from "./compare.js";

export const partsLink = (query) => link("Which parts are stored?", href("parts", query));

export function parts(element, page) {
  const { collection, params, about, signal } = page;
  const query = queryOf(params, about);
  if (!query) return fill(element, lostFile());
  const results = h("div");
  const back = link("Back to the search", href("search", query.link), { symbol: "back" });
  fill(element, heading(`Parts of ${query.name}`, "", back), results);
  return load(results, signal, ["Comparing each part…", "The search failed"], async () => {
    const { id } = query.ref;
    const stored = id && (await call("get_shape", { collection, id }, signal));
    const format = stored?.parts && !stored.body ? "" : "stl"; // stored bodies need not be sent
    const found = await call("find_parts", { collection, shape: query.ref, format }, signal);
    return [
      h("p", { class: "summary", role: "status" }, summary(found)),
      inSteps(h("div", { class: "groups" }), found, 48, (each) => part(each, id, page)),
    ];
  });
}

function summary(found) {
  const known = found.filter((each) => each.known).length;
  const all = counted(found.length, "part");
  const elsewhere = known ? `${whole(known)} elsewhere too` : "none elsewhere";
  return found.some((each) => each.id)
    ? `${all} stored as its bodies, and ${elsewhere}`
    : `${whole(known)} of ${all} stored already`;
}

/** The body itself, and then its matches. `assembly` is the id of the whole, if that is stored. */
function part({ id, body, name, quantity, hits, file }, assembly, { collection, signal }) {
  const called = name || (body ? `Body ${body}` : "The whole file");
  const title = quantity > 1 ? `${called}, ${whole(quantity)} times` : called;
  const state = hits.length ? badge("this part") : id ? badge("only here") : badge("new", "warn");
  const footer = (saving) => [state, iconButton("download", `Download ${called}`, saving)];

  function storedCard(shape) {
    const saving = () => download("extract_shape", { collection, shape: { id: shape.id } }, signal);
    return card(shape, { footer: footer(saving) });
  }

  function givenCard({ units }) {
    const [content, token] = [new File([fromBase64(file.content)], file.name), newToken()];
    return card(
      { id: file.name, name: file.name, given: { name: file.name, content, units } },
      {
        to: href("search", { file: token, units }),
        attributes: { onclick: () => keep(content, token) }, // the tab holds only a few files
        footer: footer(() => save(content)),
      },
    );
  }

  const own = file ? givenCard(file) : storedCard({ id: id || assembly });
  const matches = hits.slice(0, 3);
  const match = (hit) => card(hit, { among: matches, footer: verdictBadge(hit.verdict) });
  const cards = h("ul", { class: "grid" }, own, matches.map(match));
  return h("section", { class: "group" }, h("h2", null, title), cards);
}
