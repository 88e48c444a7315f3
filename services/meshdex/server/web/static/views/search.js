// One query: the shape itself, its options, and the hits.

import { call, download } from "../api.js";
import { fill, h } from "../dom.js";
import { length, plain, rounded, splitId, whole } from "../format.js";
import { queryOf, searchWithFile } from "../queries.js";
import { go, href } from "../route.js";
import { Orbit } from "../viewer/orbit.js";
import { markRegion } from "../viewer/region.js";
import { viewer } from "../viewer/viewer.js";
import {
  UNITS,
  button,
  facts,
  field,
  keepingFocus,
  load,
  lostFile,
  select,
  warnings,
} from "../widgets.js";
import { filterBar, optionsOf, requestOf, whereControls } from "./filters.js";
import { Marks, hitList } from "./hits.js";
import { lookPanel } from "./looks.js";

export async function search(element, page) {
  const { collection, about, signal } = page;
  const query = queryOf(page.params, about);
  if (!query) return fill(element, lostFile());
  const shape = query.ref.id && (await call("get_shape", { collection, id: query.ref.id }, signal));
  const stage = h("div", { class: "stage" });
  const [bar, results] = [h("div", { class: "filters" }), h("div", { class: "results" })];
  const marks = new Marks((changes) => change(changes));
  const seen = new Map(); // id -> metadata of every hit so far, to suggest filters
  let options, searching;

  function change(changes) {
    go("search", { ...query.link, ...options, k: "", ...changes });
  }

  function run(params) {
    const before = options;
    options = optionsOf(params);
    marks.follow(options, before);
    const controls = query.isLook
      ? whereControls(options.where, seen, change)
      : filterBar(options, about, seen, change);
    keepingFocus(bar, () => fill(bar, controls));
    searching?.abort();
    searching = new AbortController();
    const current = AbortSignal.any([signal, searching.signal]);
    return load(results, current, [!before && "Searching…", "The search failed"], async () => {
      const request = { collection, ...query.ref, ...requestOf(options) };
      const hits = await call("search", request, current);
      if (hits[0]?.coverage != null && !options.match) {
        options.match = "part"; // the query is a point cloud
        fill(bar, filterBar(options, about, seen, change));
      }
      for (const hit of hits) seen.set(hit.id, hit.metadata);
      return hitList(hits, { query, options, marks, change, isFull: hits.length === request.k });
    });
  }

  page.update = (params) => {
    const isSame = ["id", "text", "file", "units"].every(
      (name) => params.get(name) === page.params.get(name),
    );
    if (isSame) run(params);
    return isSame;
  };
  const details = query.isLook
    ? lookPanel(query, signal)
    : [stage, shape ? storedDetails(shape, collection) : fileDetails(query, change)];
  const aside = h("aside", { class: "panel query", "aria-label": "Query" }, details);
  const hits = h(
    "section",
    { "aria-label": "Similar shapes", tabindex: -1 },
    bar,
    results,
    marks.tray,
  );
  fill(element, h("div", { class: "search" }, aside, hits));
  const searched = run(page.params);
  if (query.isLook) return searched;
  load(stage, signal, ["Loading the model…", "No 3D view"], async () => {
    const surface = await call("get_surface", { collection, shape: query.ref }, signal);
    const orbit = new Orbit();
    const marked = (file) => searchWithFile(file, { match: "part", units: surface.units });
    const mark = () => markRegion(stage, surface, orbit, splitId(query.name).name, marked);
    const attributes = { symbol: "region", kind: "quiet mark" };
    return [viewer(surface, query.name, signal, orbit), button("Mark a region", mark, attributes)];
  });
  await searched;
}

function storedDetails(shape, collection) {
  const { folder, name } = splitId(shape.id);
  const { id, units } = shape;
  const [long, middle, short] = shape.extents.toSorted((a, b) => b - a);
  const holder = h("a", { href: href("search", { id: shape.file }) }, shape.file);
  const metadata = Object.entries(shape.metadata).map(([key, value]) => [key, plain(value)]);
  const save = () => download("get_file", { collection, id });
  const saveBody = () => download("extract_shape", { collection, shape: { id } });
  return h(
    "div",
    { class: "about" },
    h("div", null, h("h1", null, name), folder && h("p", { class: "muted" }, folder)),
    shape.body && h("p", null, `Body ${shape.body} of `, holder),
    warnings(shape.warnings),
    h(
      "details",
      { open: !matchMedia("(max-width: 860px)").matches },
      h("summary", null, "Details"),
      facts([
        shape.body && ["Name", shape.name],
        shape.body && ["Quantity", whole(shape.quantity)],
        ["Principal extents", `${rounded(long)} × ${rounded(middle)} × ${length(short, units)}`],
        ["Area", length(shape.area, units && `${units}²`)],
        ["Triangles", whole(shape.triangles)],
        shape.source && ["Source", shape.source],
      ]),
      metadata.length > 0 && facts(metadata),
      shape.body && button("Download this body", saveBody, { symbol: "download" }),
      button("Download the original", save, { symbol: "download" }),
    ),
  );
}

function fileDetails(query, change) {
  const note = h("p", { class: "muted" }, "Your file. It is not stored.");
  const units = select(UNITS, query.link.units, (chosen) => change({ units: chosen }));
  const title = h("div", null, h("h1", null, query.name), note);
  return h("div", { class: "about" }, title, field("Units, if the file names none", units));
}
