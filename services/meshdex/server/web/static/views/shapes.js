// A collection, or what was found in it. Pages start at an id, so the last is as quick as the first.

import { call, download } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, whole } from "../format.js";
import { recall, remember } from "../memory.js";
import { amend, amended, href } from "../route.js";
import { button, heading, link, load, notice, toast } from "../widgets.js";
import { whereControls } from "./filters.js";
import { turnOnLooks } from "./looks.js";

const PAGE = 60;

export async function shapes(element, page) {
  const { collection, collections, params, about, signal } = page;
  const asked = { words: params.get("words") ?? "", where: params.getAll("where") };
  const [count, kept] = await Promise.all([
    call("count_shapes", { collection }, signal),
    call("list_removed", { collection, limit: 1 }, signal),
  ]);
  const removed = kept.shapes.length > 0 && link("Removed", href("removed"));
  const addOptions = { symbol: "plus", kind: count ? "" : "primary" };
  const adding = about.may_write && link("Add files", href("add"), addOptions);
  if (!count) {
    const others = collections.filter((name) => name !== collection).slice(0, 5);
    const open = (name) => link(`Open ${name}`, href("shapes", { collection: name }));
    const text = [
      "Models that are added here, or with ",
      h("code", null, "meshdex add"),
      ", appear on this page.",
    ];
    return fill(element, notice("cube", "No shapes yet", text, adding, removed, others.map(open)));
  }
  const change = (changes) => amend({ ...changes, after: "" });
  const save = () => download("get_table", { collection, ...asked }, signal);
  const exporting = button("Export CSV", save, { symbol: "download" });
  const [title, results, seen] = [h("span", null, "Shapes"), h("div"), new Map()];
  fill(
    element,
    heading(title, hint(page), turnOnLooks(page), adding),
    h("div", { class: "filters" }, whereControls(asked.where, seen, change, removed, exporting)),
    results,
  );
  const list = () => listing(asked, page, title, { seen });
  await load(results, signal, ["", "This cannot be listed"], list);
}

/**
 * The URL's page of the shapes that have `asked.words` and pass `asked.where`. The element `title`
 * gets their count, and the map `seen` their metadata. `to` may give a shape's link.
 */
export async function listing(asked, { collection, params, signal }, title, { seen, to }) {
  const after = params.get("after") ?? "";
  const found = await call("find_shapes", { collection, ...asked, after, limit: PAGE }, signal);
  // Counting may take longer than one page does, so the cards do not wait for it.
  countInWords(collection, asked, signal).then((text) => fill(title, text), toast);
  for (const shape of found.shapes) seen?.set(shape.id, shape.metadata);
  if (!found.shapes.length) return notice("search", "No shapes found", reasonForNone(asked));
  const cards = found.shapes.map((shape) => card(shape, { among: found.shapes, to: to?.(shape) }));
  return [h("ul", { class: "grid" }, cards), pager(after, found.next)];
}

async function countInWords(collection, { words, where }, signal) {
  const count = (asked) => call("count_shapes", { collection, ...asked }, signal);
  const all = counted(await count(), "shape");
  if (!words && !where.length) return all;
  return `${whole(await count({ words, where }))} of ${all}${words && ` named “${words}”`}`;
}

function reasonForNone({ words, where }) {
  const among = where.length ? "that passes the filters " : "";
  if (words) return `No shape ${among}has “${words}” in its id, name or metadata.`;
  return among && "None passes the filters.";
}

function hint({ hasLooks }) {
  const kinds = hasLooks ? "a model, a scan or a picture" : "a model or a scan";
  return `Click a shape to find its like, or drop ${kinds} anywhere.`;
}

function pager(after, next) {
  const from = (start) => amended({ after: start });
  const [here, following] = [from(after), from(next)];
  // The server pages only forwards, so the tab notes which page led to each.
  if (next) remember(`before ${following}`, here);
  const previous = recall(`before ${here}`);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    after && link("First", from("")),
    previous && link("Previous", previous, { symbol: "back" }),
    next && link("Next", following, { symbol: "next", kind: "reversed" }),
  );
}
