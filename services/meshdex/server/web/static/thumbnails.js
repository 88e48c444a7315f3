// A thumbnail is fetched only when it is near the screen, and few at a time.

import { NOT_FOUND, fetchDrawing, picture } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { currentRoute } from "./route.js";

// Browsers open six connections to a server: this leaves half of them for searches.
const AT_ONCE = 3;
const PIXELS = 320;
const sources = new Map(); // a frame -> the functions that are still to give it a picture
const near = new Set();
const running = new Map(); // a frame -> the controller of its fetch

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries)
      near[isIntersecting ? "add" : "delete"](target);
    fetchNext();
  },
  { rootMargin: "300px" },
);

// Once the next screen has taken the place of this one, its pictures are not worth drawing.
addEventListener("hashchange", () => setTimeout(fetchNext));

/**
 * Of a stored shape, or of one that is `given` as a file. `better` may give a picture to take the
 * place of the usual one, which is quicker to get.
 */
export function thumbnail({ id, sha256 = "", collection: holder, given }, better) {
  const collection = holder || currentRoute().collection; // a hit's may be empty
  const frame = h("span", { class: "thumbnail" });
  const usual = (signal) =>
    given
      ? fetchDrawing("get_thumbnail", { collection, shape: { file: given }, size: PIXELS }, signal)
      : picture({ collection, id, sha256 }, signal);
  enqueue(frame, [usual, better].filter(Boolean));
  return frame;
}

function enqueue(frame, remaining) {
  sources.set(frame, remaining);
  observer.observe(frame);
}

function forget(frame) {
  observer.unobserve(frame);
  near.delete(frame);
  sources.delete(frame);
}

function fetchNext() {
  for (const frame of sources.keys()) if (!frame.isConnected) forget(frame);
  for (const [frame, fetching] of running) if (!frame.isConnected) fetching.abort();
  for (const frame of near) {
    if (running.size === AT_ONCE) return;
    const remaining = sources.get(frame);
    forget(frame);
    if (remaining) show(frame, remaining);
  }
}

async function show(frame, [source, ...later]) {
  running.set(frame, new AbortController());
  try {
    const blob = await source(running.get(frame).signal);
    if (blob) fill(frame, image(blob));
    if (later.length) enqueue(frame, later);
  } catch (error) {
    frame.title = error.message;
    const sign = error.status === NOT_FOUND ? "No longer stored" : icon("alert");
    if (!frame.firstChild) frame.append(sign);
  }
  running.delete(frame);
  fetchNext();
}

function image(blob) {
  const src = URL.createObjectURL(blob);
  return h("img", { src, alt: "", draggable: "false", onload: () => URL.revokeObjectURL(src) });
}
