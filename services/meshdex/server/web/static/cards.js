// Shapes as cards.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { plain, splitId } from "./format.js";
import { currentRoute, href } from "./route.js";
import { thumbnail } from "./thumbnails.js";

const SHOWN_KEYS = 4;

/** An id that has no folder says nothing of where its file lies, but its source may. */
const folderOf = ({ id, file, source = "" }) =>
  splitId(file || id).folder || splitId(source.replaceAll("\\", "/")).folder;

/** The name that a body has in its file. A Shape's `name` is the file's, if it has none. */
export function ownName({ body, name, file }) {
  return body && !file.endsWith(name) ? name : null;
}

/**
 * `shape` is a Shape, a Hit or just {id}. Clicking the card searches with it, or leads `to` a link.
 * It is told apart from the others `among` the shapes of its list. `turned` may give a picture
 * that faces as the query does.
 */
export function card(shape, options = {}) {
  const { to = href("search", { id: shape.id }), among = [], turned, overlay, footer } = options;
  const words = h("span", null, caption(shape, among));
  if (!shape.name && /#\d+$/.test(shape.id)) {
    // Findings hold only ids, and a body's id does not tell its name.
    const asked = { collection: shape.collection || currentRoute().collection, id: shape.id };
    call("get_shape", asked).then((body) => fill(words, caption(body, among)), console.warn);
  }
  const title = [shape.id, shape.source].filter(Boolean).join("\n");
  const picture = thumbnail(shape, turned);
  return h(
    "li",
    { class: "card", "data-id": shape.id, ...options.attributes },
    h("a", { href: to, title, draggable: "false" }, picture, words),
    overlay && h("div", { class: "overlay" }, overlay),
    footer && h("div", { class: "footer" }, footer),
  );
}

function caption(shape, among) {
  const { name } = splitId(shape.file || shape.id);
  const entries = Object.entries(shape.metadata ?? {}).slice(0, SHOWN_KEYS);
  const details = entries.map(([key, value]) => `${key}: ${plain(value)}`);
  const body = shape.body && `Body ${shape.body}`;
  return [
    h("span", { class: "name" }, breakable(ownName(shape) || body || name)),
    body && h("span", { class: "folder" }, breakable(`in ${name}`)),
    h("span", { class: "folder" }, breakable(endOf(folderOf(shape), among.map(folderOf)))),
    h("span", { class: "details" }, details.join(" · ").slice(0, 200)),
  ];
}

/** Names and paths are never cut short, since any letter may be the one that differs. */
function breakable(text) {
  return text.split(/(?<=[/_])/).map((piece) => [piece, h("wbr")]);
}

/** As many of a folder's last steps as it takes to tell all of the `folders` apart. */
function endOf(folder, folders) {
  const distinct = [...new Set([folder, ...folders])].map((each) => each.split("/"));
  const ends = (steps) => distinct.map((each) => each.slice(-steps - 1).join("/"));
  let steps = 1;
  while (new Set(ends(steps)).size < distinct.length) steps++;
  const [end] = ends(steps);
  return end === folder ? folder : `…/${end}`;
}
