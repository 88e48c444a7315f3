// One query: the shape itself, its options, and the hits.

import { call, fetchDrawing } from "../api.js";
import { fill, h } from "../dom.js";
import { splitId } from "../format.js";
import { lostFile, queryOf, searchWithFile, unitsField } from "../queries.js";
import { amend } from "../route.js";
import { Orbit } from "../viewer/orbit.js";
import { markRegion } from "../viewer/region.js";
import { viewer } from "../viewer/viewer.js";
import { button, disclosure, load, redrawWithFocus } from "../widgets.js";
import { storedDetails } from "./details.js";
import { FeatureList } from "./features.js";
import { filterBar, optionsOf, picksOf, requestOf, whereControls } from "./filters.js";
import { hitList } from "./hits.js";
import { holeHitList } from "./holes.js";
import { partsLink } from "./parts.js";
import { lacksLooks, lookPanel, nameMatches } from "./looks.js";
import { Marks } from "./marks.js";
import { scenePanel } from "./scene.js";

export async function search(element, page) {
  const { collection, about, methods, signal } = page;
  const query = queryOf(page.params, about);
  if (!query) return fill(element, lostFile());
  const shape = query.ref.id && (await call("get_shape", { collection, id: query.ref.id }, signal));
  const features = !query.isLook && new FeatureList(query, page, change);
  const model = !query.isLook && modelView(query, page, features);
  const isTyped = (params) => params.has("text") && params.get("match") === "holes";
  if (query.isLook && !isTyped(page.params) && !page.hasLooks)
    return fill(element, lacksLooks(page));
  const named = h("div");
  const [bar, results] = [h("div", { class: "filters" }), h("div", { class: "results" })];
  const marks = new Marks(change);
  const seen = new Map(); // id -> metadata of every hit so far, to suggest filters
  let options, searching;

  function change(changes) {
    amend({ match: options.match, k: "", ...changes });
  }

  function run(params) {
    const before = options;
    options = optionsOf(params);
    marks.follow(options);
    if (features) features.follow(picksOf(options));
    const controls = query.isLook
      ? whereControls(options.where, seen, change)
      : filterBar(options, methods, seen, change);
    redrawWithFocus(bar, () => fill(bar, controls));
    searching?.abort();
    searching = new AbortController();
    const current = AbortSignal.any([signal, searching.signal]);
    if (query.ref.text && !isTyped(params)) {
      const list = () => nameMatches(collection, query.ref.text, options.where, current);
      load(named, current, ["", "Names cannot be searched"], list);
    }
    return load(results, current, [!before && "Searching…", "The search failed"], async () => {
      const request = { collection, ...query.ref, ...requestOf(options) };
      const hits = await call("search", request, current);
      if (hits[0]?.coverage != null && !options.match) {
        options.match = "part"; // the query is a point cloud
        fill(bar, filterBar(options, methods, seen, change));
      }
      for (const hit of hits) seen.set(hit.id, hit.metadata);
      const isFull = hits.length === request.k;
      if (options.match === "holes") return holeHitList(hits, { options, features, change, isFull });
      const units = hits[0]?.verdict && (await model.units());
      const { match } = options;
      const isScan = match && hits.length && (await model.isCloud?.());
      const scene = isScan && scenePanel(hits, { query, match, collection, signal: current });
      const { turn } = model;
      return hitList(hits, { query, options, marks, change, turn, units, isFull, scene });
    });
  }

  page.update = (params) => {
    if (isTyped(params) !== isTyped(page.params)) return false;
    const isSame = ["id", "text", "file", "units", "box"].every(
      (name) => params.get(name) === page.params.get(name),
    );
    if (isSame) run(params);
    return isSame;
  };
  const details = query.isLook
    ? lookPanel(query, isTyped(page.params), change, signal)
    : [model.stage, shape ? storedDetails(shape, page) : fileDetails(query, change)];
  if (features) details.push(features.element, disclosure("About it"));
  const aside = h("aside", { class: "panel query", "aria-label": "Query" }, details);
  const hits = h(
    "section",
    { "aria-label": "Similar shapes", tabindex: -1 },
    h("div", { class: "options" }, bar, !query.isLook && disclosure("Options")),
    named,
    results,
    marks.tray,
  );
  fill(element, h("div", { class: "search" }, aside, hits));
  await run(page.params);
}

/** The query in 3D, its units, and a function that draws a stored shape facing as it does. */
function modelView(query, { collection, signal }, features) {
  const stage = h("div", { class: "stage" });
  const turned = new Map(); // id -> its picture, which a change of filter leaves as it is
  const orbit = new Orbit();
  let fetching, surface;
  load(stage, signal, ["Loading the model…", "No 3D view"], async () => {
    surface = await (fetching = call(
      "get_surface",
      { collection, shape: query.ref },
      signal,
    ));
    const marked = (file) => searchWithFile(file, { match: "part", units: surface.units });
    const mark = () => markRegion(stage, surface, orbit, splitId(query.name).name, marked);
    const attributes = { symbol: "region", kind: "quiet mark" };
    return [viewer(surface, query.name, signal, orbit), button("Mark a region", mark, attributes)];
  }).then(() => features.attach(stage, surface, orbit, signal));

  async function turn(id) {
    const { coarse: like } = await fetching;
    if (!turned.has(id))
      turned.set(id, await fetchDrawing("draw_turned", { collection, id, like }, signal));
    return turned.get(id);
  }
  const units = async () => (await fetching.catch(() => null))?.units;
  const isCloud = async () => query.ref.file && (await fetching.catch(() => null))?.is_cloud;
  return { stage, turn, units, isCloud };
}

function fileDetails(query, change) {
  const note = h("p", { class: "muted" }, "Your file. It is not stored.");
  const title = h("div", null, h("h1", null, query.name), note);
  const units = unitsField(query.link.units, (chosen) => change({ units: chosen }));
  return h("div", { class: "about" }, title, units, partsLink(query.link));
}
