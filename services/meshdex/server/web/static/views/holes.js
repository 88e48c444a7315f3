// The hits of a search by holes.

import { card } from "../cards.js";
import { h } from "../dom.js";
import { counted, rounded } from "../format.js";
import { href } from "../route.js";
import { badge } from "../widgets.js";
import { whilePointedAt } from "./features.js";
import { noHits, pager } from "./hits.js";

const ORDER = "The most holes matched come first. Open a hit to see its own.";

/** `features` lists the query's holes, unless they were typed. A hit lights up those it matched. */
export function holeHitList(hits, { options, features, change, isFull }) {
  if (!hits.length) return noHits(options, change, "No shape has two of these holes.");
  const light = (holes) => features && features.lightHoles(holes.map((each) => each.query_hole));

  function holeCard(hit) {
    const holes = hit.holes.map((each) => each.hole).join();
    const sizes = new Set(hit.holes.map((each) => `Ø${rounded(each.diameter)}`));
    return card(hit, {
      to: href("search", { id: hit.id, match: "holes", holes, where: options.where }),
      among: hits,
      overlay: hit.found && badge("found", "good"),
      footer: [
        h("b", null, counted(hit.holes.length, "hole")),
        h("span", { class: "muted diameters" }, [...sizes].slice(0, 2).join(" "), sizes.size > 2 && " …"),
      ],
      attributes: whilePointedAt(
        () => light(hit.holes),
        () => light([]),
      ),
    });
  }
  return [
    h("div", { class: "order" }, h("p", { class: "muted" }, ORDER)),
    h("ol", { class: "grid" }, hits.map(holeCard)),
    isFull && pager(hits, change),
  ];
}
