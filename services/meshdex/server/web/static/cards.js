// Shapes as cards. A thumbnail is fetched only when it is near the screen, and few at a time.

import { picture } from "./api.js";
import { h, icon } from "./dom.js";
import { plain, splitId } from "./format.js";
import { currentRoute, href } from "./route.js";

// Browsers open six connections to a server: this leaves half of them for searches.
const AT_ONCE = 3;
const TAIL = 9;
const queries = new Map();
const near = new Set();
let running = 0;

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries)
      near[isIntersecting ? "add" : "delete"](target);
    fetchNext();
  },
  { rootMargin: "300px" },
);

function forget(frame) {
  observer.unobserve(frame);
  near.delete(frame);
  queries.delete(frame);
}

function fetchNext() {
  for (const frame of queries.keys()) if (!frame.isConnected) forget(frame);
  for (const frame of near) {
    if (running === AT_ONCE) return;
    const query = queries.get(frame);
    forget(frame);
    if (query) show(frame, query);
  }
}

async function show(frame, query) {
  running++;
  try {
    const src = URL.createObjectURL(await picture(query));
    const onload = () => URL.revokeObjectURL(src);
    frame.append(h("img", { src, alt: "", draggable: "false", onload }));
  } catch (error) {
    frame.title = error.message;
    frame.append(icon("alert"));
  }
  running--;
  fetchNext();
}

export function thumbnail({ id, sha256 = "", collection = currentRoute().collection }) {
  const frame = h("span", { class: "thumbnail" });
  queries.set(frame, { collection, id, sha256 });
  observer.observe(frame);
  return frame;
}

/** `shape` is a Shape, a Hit or just {id}. Clicking the card searches with it. */
export function card(shape, { to = href("search", { id: shape.id }), overlay, footer } = {}) {
  const { folder, name } = splitId(shape.body ? shape.file : shape.id);
  const values = Object.values(shape.metadata ?? {})
    .slice(0, 4)
    .map(plain);
  const details = [shape.body && `Body ${shape.body}`, folder, ...values].filter(Boolean);
  return h(
    "li",
    { class: "card", "data-id": shape.id },
    h(
      "a",
      { href: to, title: shape.id, draggable: "false" },
      thumbnail(shape),
      h("span", { class: "name" }, headAndTail(name)),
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
