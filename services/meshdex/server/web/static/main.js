// Shows the view that the URL names.
//
// A view is a function of (element, page). `page` holds the route, what the server offers, and a
// signal that aborts when the user leaves. The view may set `page.update` to a function that takes
// later parameters in place, and returns whether it could. It may set `page.drop` to {text, take}
// to take a dropped or pasted file, which otherwise starts a search.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { acceptDrops } from "./dropping.js";
import { capitalised } from "./format.js";
import { drawHeader } from "./header.js";
import { currentRoute, href, noteScroll, noteVisit } from "./route.js";
import { guardUploads } from "./uploads.js";
import { add } from "./views/add.js";
import { compare } from "./views/compare.js";
import { draw } from "./views/draw.js";
import { duplicates } from "./views/duplicates.js";
import { families } from "./views/families.js";
import { jobs } from "./views/jobs.js";
import { keys } from "./views/keys.js";
import { removed } from "./views/kept.js";
import { keyForm } from "./views/key.js";
import { parts } from "./views/parts.js";
import { quality } from "./views/quality.js";
import { search } from "./views/search.js";
import { shapes } from "./views/shapes.js";
import { suggestions } from "./views/suggestions.js";
import { failure, waiting } from "./widgets.js";

const VIEWS = new Map(
  Object.entries({
    shapes,
    search,
    draw,
    compare,
    duplicates,
    families,
    suggestions,
    parts,
    removed,
    jobs,
    keys,
    add,
    quality,
  }),
);
const main = document.getElementById("view");
let leaving = new AbortController();
let page = null;

function leave() {
  leaving.abort();
  leaving = new AbortController();
  page = null;
  return leaving.signal;
}

async function show() {
  const route = currentRoute();
  const signal = leave();
  const scrolled = history.state?.scrolled ?? 0;
  const element = h("div", { class: "view" }, waiting("Loading…"));
  fill(main, element);
  try {
    const [about, collections, methods] = await Promise.all([
      call("about", {}, signal),
      call("list_collections", {}, signal),
      // A collection that the key does not reach has none, and its view says why.
      call("list_methods", { collection: route.collection }, signal).catch(() => []),
    ]);
    if (route.collection === "default" && about.reach.length && !about.reach.includes("default"))
      return location.replace(href("shapes", { collection: collections[0] ?? about.reach[0] }));
    page = { ...route, about, collections, methods, hasLooks: methods.includes("deep"), signal };
    const view = VIEWS.get(route.view) ?? shapes;
    const subject = route.params.get("id") ?? route.params.get("text") ?? capitalised(view.name);
    document.title = `${subject} · ${route.collection} · meshdex`;
    drawHeader(page);
    if (document.activeElement.name !== "collection") main.focus({ preventScroll: true });
    await view(element, page);
    if (!signal.aborted && scrolled) scrollTo(0, scrolled);
  } catch (error) {
    fill(element, failure("This cannot be shown", error, show));
  }
}

addEventListener("hashchange", (event) => {
  noteVisit(event);
  const { view, collection, params } = currentRoute();
  const isSamePlace = page?.view === view && page.collection === collection;
  if (!(isSamePlace && page.update?.(params))) show();
});
addEventListener("reload", show);
addEventListener("keyrefused", () => {
  leave();
  drawHeader(null);
  keyForm(main);
});

// Views arrive after the browser would restore the position, so the page does that itself.
history.scrollRestoration = "manual";
addEventListener("click", () => noteScroll(), true);

drawHeader(null);
acceptDrops(() => page?.drop);
guardUploads();
show();
