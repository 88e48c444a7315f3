// A search's hits.

import { card } from "../cards.js";
import { h } from "../dom.js";
import { distance, rounded } from "../format.js";
import { href } from "../route.js";
import { badge, button, link, notice, select } from "../widgets.js";
import { liberties, verdictBadge } from "./compare.js";
import { HITS, NO_FILTERS } from "./filters.js";
import { poorFit } from "./looks.js";

const SAME_SIZE = 0.005;
const WORTH_TURNING = 0.7; // shapes that are less alike have no way of facing alike
const CLOSE = 0.9; // the similarity of a close relative
const RELATIONS = {
  copy: "a copy",
  part: "holds the query",
  holder: "in the query",
  overlap: "shares a part",
};
const PARTIAL_ORDER =
  "Each figure is the share of the smaller surface that lies on the larger. " +
  "A closer fit, or one at the real size, can rank above a larger share.";
const ORDERS = [
  ["", "Best first"],
  ["similarity", "By similarity"],
];

const percentOf = (hit) => `${Math.floor(100 * hit.similarity + 0.05)}%`;

/**
 * `turn` takes an id, and gives that shape's picture facing as the query does. `units` are the
 * query's, in which deviations are measured. `scene` shows a scan with its hits in place.
 */
export function hitList(hits, { query, options, marks, change, turn, units, isFull, scene }) {
  if (!hits.length) return noHits(options, change);
  const { match, method, rerank, size, similarity, where, order } = options;
  const isWhole = !query.isLook && !match;
  const listed = isWhole && order ? hits.toSorted((a, b) => b.similarity - a.similarity) : hits;

  function figure(hit, place) {
    if (match) return h("b", { title: "Coverage" }, percentOf(hit));
    if (order) return h("b", { title: "Similarity" }, percentOf(hit));
    return h("b", { title: `Similarity ${percentOf(hit)}` }, `#${place + 1}`);
  }
  const shapeCard = (hit, place) =>
    card(hit, {
      to: href("search", { id: hit.id, method, rerank, size, similarity, where, order }),
      among: query.ref.id ? [...hits, query.ref] : hits,
      turned: isWhole && hit.similarity >= WORTH_TURNING && (() => turn(hit.id)),
      overlay: [differences(hit, units), fitBadge(hit)],
      footer: [
        figure(hit, place),
        isWhole && marks.buttons(hit.id),
        compareLink({ ...query.link, with: hit.id }),
      ],
    });
  const lookCard = (hit, place) =>
    card(hit, {
      to: href("search", { id: hit.id, where }),
      among: hits,
      footer: [h("b", null, `#${place + 1}`), marks.buttons(hit.id)],
    });
  return [
    match && answer(hits),
    scene,
    isWhole && query.ref.file && hits.every((hit) => hit.similarity < CLOSE) && leadOn(change),
    poorFit(hits),
    !query.isLook && orderLine(options, change),
    h("ol", { class: "grid" }, listed.map(query.isLook ? lookCard : shapeCard)),
    isFull && pager(hits, change),
  ];
}

function fitBadge({ found, plain, relation }) {
  if (!found) return plain && badge("plain", "warn");
  return badge(relation ? `found: ${RELATIONS[relation]}` : "found", "good");
}

function answer(hits) {
  const banner = (kind, text) => h("p", { class: `banner ${kind}` }, text);
  const count = hits.filter((hit) => hit.found).length;
  if (count) return banner("good", `Found: ${count} of these shapes.`);
  return hits.some((hit) => hit.plain)
    ? banner("warn", "Too plain to tell: what fits here would be found on many shapes.")
    : banner("warn", "Not in this collection, as far as it was searched. These come nearest.");
}

/** Someone who searches with a piece does not know that there is a match for that. */
function leadOn(change) {
  const text = "Nothing is close. Is this a piece of something, or an altered copy?";
  const look = button("Look for that", () => change({ match: "any" }));
  return h("div", { class: "banner warn row" }, h("span", null, text), look);
}

export function pager(hits, change) {
  const more = () => change({ k: hits.length + 2 * HITS });
  return h("div", { class: "pager" }, button("Show more", more));
}

export function noHits(options, change, why = "This collection has no other shapes.") {
  const isFiltered = Object.keys(NO_FILTERS).some((name) => options[name].length);
  const clear = button("Clear the filters", () => change(NO_FILTERS));
  return isFiltered
    ? notice("search", "No shape passes these filters", "", clear)
    : notice("search", "Nothing to find", why);
}

function orderLine({ match, method, order, k }, change) {
  const line = (text, control) =>
    h("div", { class: "order" }, h("p", { class: "muted" }, text), control);
  if (match) return line(PARTIAL_ORDER);
  const reorder = (chosen) => change({ order: chosen, k });
  const control = select(ORDERS, order, reorder, { "aria-label": "Order" });
  if (order) return line("The same hits, by how alike each is to the query in form.", control);
  if (method) return line(`As the method ${method} ranks them.`, control);
  return line("Copies and close variants come first, then the nearest in kind.", control);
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

function differences(hit, units) {
  const { size_ratio: ratio, mirrored, verdict, max_deviation: deviation } = hit;
  if (verdict === "near variant") return badge(`differs by ${distance(deviation, units)}`, "warn");
  if (verdict && verdict !== "rescaled") return verdictBadge(verdict, liberties(hit));
  const isResized = Math.abs(ratio - 1) > SAME_SIZE;
  const times = ratio > 0.1 && ratio < 10 ? ratio.toFixed(2) : rounded(ratio);
  return [
    isResized || verdict ? badge(`${times}× size`) : badge("same size"),
    verdict && verdictBadge(verdict),
    mirrored && badge("mirrored", "warn"),
  ];
}
