// A scan with the shapes that were found in it, each where it stands.

import { call } from "../api.js";
import { h } from "../dom.js";
import { splitId } from "../format.js";
import { Orbit } from "../viewer/orbit.js";
import { TINTS } from "../viewer/painter.js";
import { viewer } from "../viewer/viewer.js";
import { load } from "../widgets.js";

/** Nothing if no hit is found. The hits of one thing all stand in one place, so one is shown. */
export function scenePanel(hits, { query, match, collection, signal }) {
  const shown = hits.filter((hit) => hit.found).slice(0, match === "part" ? 1 : TINTS.length);
  if (!shown.length) return null;
  const stage = h("div", { class: "stage" });
  load(stage, signal, ["Placing the shapes…", "No 3D view"], async () => {
    const placed = shown.map(({ id, transform }) => ({ id, transform }));
    const scene = await call("get_scene", { collection, shape: query.ref, placed }, signal);
    return viewer(scene, `${query.name} with what was found in it`, signal, new Orbit());
  });
  const key = h("ul", null, shown.map(keyEntry));
  return h("figure", { class: "panel scene" }, stage, h("figcaption", null, key));
}

function keyEntry({ id }, place) {
  const swatch = h("span", { class: "tint" });
  swatch.style.background = `rgb(${TINTS[place]})`;
  return h("li", { title: id }, swatch, splitId(id).name);
}
