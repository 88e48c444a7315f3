// Where the user is: #/VIEW?collection=NAME&...

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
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

export function reload() {
  dispatchEvent(new Event("reload"));
}

/** Keep values with this entry of the tab's history: they last through Back and a reload. */
export function remember(values) {
  history.replaceState({ ...history.state, ...values }, "");
}
