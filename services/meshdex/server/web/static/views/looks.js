// What the search view shows of a query that is no shape: words, a picture or a sketch.

import { call } from "../api.js";
import { card } from "../cards.js";
import { h } from "../dom.js";
import { href } from "../route.js";
import { link } from "../widgets.js";
import { SKETCH } from "./draw.js";

const NAMED = 4;
const NEXT_STEP = "Click a hit to search by its shape.";
const TYPED_HOLES =
  "Type other holes into the search box, such as “NEMA 17”, “M2.5 on 58 x 49”, " +
  "“6 M5 on a 50 circle”, “3 M4 20 apart” or “3.2 at (0, 0) (40, 0) (10, 25)”.";

export function lookPanel({ name, ref }, isHoles, signal) {
  const ofText = isHoles ? TYPED_HOLES : NEXT_STEP;
  const note = ref.text ? ofText : `Your picture is not stored. ${NEXT_STEP}`;
  const title = h("h1", null, ref.text ? `“${name}”` : name);
  const back = !ref.text && name === SKETCH && link("Draw on", href("draw"), { symbol: "pencil" });
  return [
    ref.file && preview(ref.file.content, signal),
    h("div", { class: "about" }, h("div", null, title, h("p", { class: "muted" }, note)), back),
  ];
}

/** The first few shapes that have the words in their id, name or metadata, if any has. */
export async function nameMatches(collection, words, where, signal) {
  const asked = { collection, words, where, limit: NAMED };
  const { shapes, next } = await call("find_shapes", asked, signal);
  const all = next && h("a", { href: href("shapes", { words, where }) }, "Show all");
  const title = (text, more) => h("div", { class: "order" }, h("h2", null, text), more);
  const cards = shapes.map((shape) => card(shape, { among: shapes }));
  if (!shapes.length) return null;
  return [title("By name", all), h("ul", { class: "grid named" }, cards), title("By looks")];
}

/** Said above the hits, where even the best of them is weak. */
export function poorFit(hits) {
  const text = "Nothing in this collection fits these words well. These come nearest.";
  return hits.every((hit) => hit.weak) && h("p", { class: "banner warn" }, text);
}

function preview(file, signal) {
  const src = URL.createObjectURL(file);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  const onerror = () => stage.remove(); // few browsers show HEIC
  const stage = h("div", { class: "stage" }, h("img", { src, alt: "Your picture", onerror }));
  return stage;
}
