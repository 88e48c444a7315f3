// Where the user is: #/VIEW?collection=NAME&...

import { recall, remember } from "./memory.js";

const TRAIL = 30;

export function currentRoute(hash = location.hash) {
  const [, view, query] = hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  const params = new URLSearchParams(query);
  return { view: view || "shapes", params, collection: params.get("collection") || "default" };
}

/** A link within the current collection. Empty values are left out, and lists repeat their name. */
export function href(view, values = {}) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries({
    collection: currentRoute().collection,
    ...values,
  })) {
    for (const each of [value].flat()) if (each) params.append(name, each);
  }
  if (params.get("collection") === "default") params.delete("collection");
  return `#/${view}${params.size ? "?" : ""}${params}`;
}

export function go(view, values) {
  location.hash = href(view, values);
}

/** A link to this screen with some values changed. All others stay. */
export function amended(changes) {
  const { view, params } = currentRoute();
  const values = [...params.keys()].map((name) => [name, params.getAll(name)]);
  return href(view, { ...Object.fromEntries(values), ...changes });
}

export function amend(changes) {
  location.hash = amended(changes);
}

export function reload() {
  dispatchEvent(new Event("reload"));
}

/** Note how far down this entry of the tab's history was read, for Back and a reload. */
export function noteScroll(scrolled = scrollY) {
  history.replaceState({ scrolled }, "");
}

/** Note the screen that a `hashchange` event leaves. */
export function noteVisit({ oldURL }) {
  const visit = { hash: new URL(oldURL).hash || "#/shapes", scrolled: scrollY };
  remember("trail", [visit, ...recall("trail", [])].slice(0, TRAIL));
}

/** Go to the latest screen of this collection that does not name a removed file or its bodies. */
export function leaveRemoved(id) {
  const isLeft = ({ hash }) => {
    const { collection, params } = currentRoute(hash);
    const names = [...params.values()].map((value) => value.replace(/#\d+$/, ""));
    return collection === currentRoute().collection && !names.includes(id.replace(/#\d+$/, ""));
  };
  const trail = recall("trail", []).filter(isLeft);
  remember("trail", trail);
  // Unlike a link, this fires no `hashchange`, so the removed shape does not enter the trail.
  history.replaceState({ scrolled: trail[0]?.scrolled }, "", trail[0]?.hash ?? href("shapes"));
  reload();
}
