// What the search view shows of a query that is no shape: words, a picture or a sketch.

import { call } from "../api.js";
import { card } from "../cards.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { go, href } from "../route.js";
import { ask, button, link, notice } from "../widgets.js";
import { SKETCH } from "./draw.js";

const NAMED = 4;
const LEAST_DRAG = 8; // pixels
const SECONDS_A_SHAPE = 1; // on one slow core
const BOX_HELP = "Drag a box round one object to search for that alone.";
const NEXT_STEP = "Click a hit to search by its shape.";
const TYPED_HOLES =
  "Type other holes into the search box, such as “NEMA 17”, “M2.5 on 58 x 49”, " +
  "“6 M5 on a 50 circle”, “3 M4 20 apart” or “3.2 at (0, 0) (40, 0) (10, 25)”.";

export function lookPanel({ name, ref }, isHoles, change, signal) {
  const ofText = isHoles ? TYPED_HOLES : NEXT_STEP;
  const note = ref.text ? ofText : `${BOX_HELP} Your picture is not stored. ${NEXT_STEP}`;
  const title = h("h1", null, ref.text ? `“${name}”` : name);
  const back = !ref.text && name === SKETCH && link("Draw on", href("draw"), { symbol: "pencil" });
  const whole = ref.box && button("Use the whole picture", () => change({ box: "" }));
  const words = h("div", null, title, h("p", { class: "muted" }, note));
  return [
    ref.file && preview(ref, (box) => change({ box: box.join() }), signal),
    h("div", { class: "about" }, words, whole, back),
  ];
}

/** The button that turns `deep` on, if it is off and this key may write. */
export function turnOnLooks({ collection, about, hasLooks, signal }) {
  async function offer() {
    const count = await call("count_shapes", { collection }, signal);
    const minutes = counted(Math.ceil((count * SECONDS_A_SHAPE) / 60), "minute");
    const text =
      "The server first downloads a neural network of 813 MB, unless it has it. The network then " +
      `looks at ${counted(count, "shape")}, which takes up to ${minutes} on one core, and less on ` +
      "several. Searches by shape go on meanwhile.";
    const start = () => call("reindex", { collection, options: { deep_model: about.deep_model } });
    const question = { title: "Search by words and pictures", label: "Turn on" };
    if (await ask(question, start, h("p", null, text))) go("jobs");
  }
  return !hasLooks && about.may_write && button("Turn on words and pictures", offer);
}

/** In place of a search that needs `deep`, where that is off. */
export function lacksLooks(page) {
  const text = !page.about.may_write && "Someone whose key may write can turn them on here.";
  return notice("search", "Words and pictures are off in this collection", text, turnOnLooks(page));
}

/** The first few shapes that have the words in their id, name or metadata, if any has. */
export async function nameMatches(collection, words, where, signal) {
  const asked = { collection, words, where, limit: NAMED };
  const { shapes, next } = await call("find_shapes", asked, signal);
  const count = next && (await call("count_shapes", { collection, words, where }, signal));
  const listed = href("shapes", { words, where });
  const all = next && h("a", { href: listed }, `Show all ${counted(count, "shape")}`);
  const title = (text, more) => h("div", { class: "order" }, h("h2", null, text), more);
  const cards = shapes.map((shape) => card(shape, { among: shapes }));
  if (!shapes.length) return null;
  return [title("By name", all), h("ul", { class: "grid named" }, cards), title("By looks")];
}

/** Said above the hits, where shapes were left out or even the best hit is weak. */
export function poorFit(hits) {
  const banner = (...text) => h("p", { class: "banner warn" }, text);
  const { waiting } = hits[0];
  if (waiting) {
    const text = `Left out, since the network has not seen them yet: ${counted(waiting, "shape")}. `;
    return banner(text, h("a", { href: href("jobs") }, "See its progress"));
  }
  const text = "Nothing in this collection fits these words well. These come nearest.";
  return hits.every((hit) => hit.weak) && banner(text);
}

/** The picture with its `box`. A drag gives a new one to `boxed`, in the picture's own pixels. */
function preview({ file, box }, boxed, signal) {
  const src = URL.createObjectURL(file.content);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  const onerror = () => stage.remove(); // few browsers show HEIC
  const image = h("img", { src, alt: "Your picture", onerror });
  // It is fitted into the stage just as the image is, so its coordinates are the image's pixels.
  const cover = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const outline = cover.appendChild(document.createElementNS(cover.namespaceURI, "path"));
  const show = ([left, top, right, bottom] = []) =>
    outline.setAttribute("d", right ? `M${left} ${top}H${right}V${bottom}H${left}z` : "");
  let start;

  function boxTo(end) {
    const [a, b] = [start, end].map(({ clientX, clientY }) =>
      new DOMPoint(clientX, clientY).matrixTransform(cover.getScreenCTM().inverse()),
    );
    const edges = [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
    return edges.map(Math.round);
  }

  image.onload = () => {
    cover.setAttribute("viewBox", `0 0 ${image.naturalWidth} ${image.naturalHeight}`);
    show(box);
  };
  cover.onpointerdown = (event) => cover.setPointerCapture((start = event).pointerId);
  cover.onpointermove = (event) => cover.hasPointerCapture(event.pointerId) && show(boxTo(event));
  cover.onpointerup = (end) => {
    const spans = start ? [end.clientX - start.clientX, end.clientY - start.clientY] : [0];
    if (spans.every((span) => Math.abs(span) >= LEAST_DRAG)) boxed(boxTo(end));
    else show(box);
    start = null;
  };
  const stage = h("div", { class: "stage photo" }, image, cover);
  return stage;
}
