// A pad to sketch a query on, with a mouse, a pen or a finger.

import { fill, h } from "../dom.js";
import { recall, remember } from "../memory.js";
import { searchWithFile } from "../queries.js";
import { button, heading } from "../widgets.js";

export const SKETCH = "sketch.png";
const [WIDTH, HEIGHT, PEN] = [1024, 768, 5];

export function draw(element) {
  const strokes = recall("sketch", []); // each a list of [x, y]
  const attributes = { width: WIDTH, height: HEIGHT, role: "img", "aria-label": "Your sketch" };
  const canvas = h("canvas", { class: "pad", ...attributes });
  const pen = canvas.getContext("2d");
  const erase = (count) => () => {
    strokes.splice(-count);
    remember("sketch", strokes);
    paint();
  };
  const submit = async () => {
    const picture = await new Promise((resolve) => canvas.toBlob(resolve));
    searchWithFile(new File([picture], SKETCH, { type: picture.type }));
  };
  const buttons = [
    button("Undo", erase(1)),
    button("Clear", erase(Infinity)),
    button("Search", submit, { symbol: "search", kind: "primary" }),
  ];

  function paint() {
    Object.assign(pen, { fillStyle: "white", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
    pen.fillRect(0, 0, WIDTH, HEIGHT);
    pen.beginPath();
    for (const stroke of strokes) {
      pen.moveTo(...stroke[0]);
      for (const point of stroke) pen.lineTo(...point);
    }
    pen.stroke();
    for (const each of buttons) each.disabled = !strokes.length;
  }

  function extend(event) {
    if (!event.isPrimary || !canvas.hasPointerCapture(event.pointerId)) return;
    const scale = WIDTH / canvas.clientWidth;
    strokes.at(-1).push([event.offsetX * scale, event.offsetY * scale].map(Math.round));
    paint();
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    strokes.push([]);
    extend(event);
  });
  canvas.addEventListener("pointermove", extend);
  canvas.addEventListener("lostpointercapture", () => remember("sketch", strokes));
  paint();
  const hint = "Draw one object with a few plain lines, as you would see it from the side.";
  fill(element, h("div", { class: "narrow" }, heading("Sketch a shape", hint, buttons), canvas));
}
