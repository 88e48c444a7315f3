// Shapes as cards.

import { h } from "./dom.js";
import { plain, splitId } from "./format.js";
import { href } from "./route.js";
import { thumbnail } from "./thumbnails.js";

const TAIL = 9;
const SHOWN_KEYS = 4;

const pathOf = (shape) => splitId(shape.body ? shape.file : shape.id);

/**
 * `shape` is a Shape, a Hit or just {id}. Clicking the card searches with it, or leads `to` a link.
 * It is told apart from its namesakes `among` the shapes of its list. `turned` may give a picture
 * that faces as the query does.
 */
export function card(shape, options = {}) {
  const { to = href("search", { id: shape.id }), among = [], turned, overlay, footer } = options;
  const entries = Object.entries(shape.metadata ?? {}).slice(0, SHOWN_KEYS);
  const details = entries.map(([key, value]) => `${key}: ${plain(value)}`);
  if (shape.body) details.unshift(`Body ${shape.body}`);
  return h(
    "li",
    { class: "card", "data-id": shape.id, ...options.attributes },
    h(
      "a",
      { href: to, title: shape.id, draggable: "false" },
      thumbnail(shape, turned),
      h("span", { class: "name" }, headAndTail(pathOf(shape).name)),
      folderLine(pathOf(shape), among.map(pathOf)),
      h("span", { class: "details" }, details.join(" · ").slice(0, 200)),
    ),
    overlay && h("div", { class: "overlay" }, overlay),
    footer && h("div", { class: "footer" }, footer),
  );
}

/** A long name is cut in the middle, since names mostly differ at the end. */
function headAndTail(name) {
  const letters = [...name];
  return [letters.slice(0, -TAIL), letters.slice(-TAIL)].map((part) =>
    h("span", null, part.join("")),
  );
}

/** The end of the folder's path, or all of it that differs from its namesakes' paths. */
function folderLine({ folder, name }, paths) {
  const rivals = paths.filter((path) => path.name === name && path.folder !== folder);
  if (!rivals.length) return h("span", { class: "folder" }, h("bdi", null, folder));
  const [own, ...others] = [{ folder }, ...rivals].map((path) =>
    path.folder.split("/").slice(0, -1),
  );
  const isShared = (place) => others.every((other) => other.at(place) === own.at(place));
  const shortest = others.reduce((least, other) => Math.min(least, other.length), own.length);
  let [head, tail] = [0, 0];
  while (head < shortest - 1 && isShared(head)) head++;
  while (head + tail < shortest - 1 && isShared(-1 - tail)) tail++;
  const steps = [head && "…", ...own.slice(head, own.length - tail), tail && "…"];
  return h(
    "span",
    { class: "folder distinct" },
    steps.filter(Boolean).map((step) => `${step}/`),
  );
}
