// A surface that the user can turn. It is drawn only when something has changed.

import { h } from "../dom.js";
import { iconButton, notice } from "../widgets.js";
import { painter } from "./painter.js";

const HELP = "Drag or use the arrow keys to turn; with Shift, to move. Scroll, + and - zoom.";

/** A `spot`, if one is given, is ringed. */
export function viewer(surface, name, signal, orbit, spot = null) {
  signal.throwIfAborted();
  const label = `3D view of ${name}. ${HELP}`;
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
  const gl = canvas.getContext("webgl2");
  if (!gl) return notice("cube", "No 3D view", "This browser has WebGL 2 turned off.");
  let paint = painter(gl, surface);
  let frame = 0;

  const ring = spot && h("span", { class: "ring", role: "img", "aria-label": "Largest deviation" });

  function draw() {
    paint(orbit);
    if (!spot) return;
    const [left, top] = orbit.projection(canvas)(spot);
    ring.style.translate = `${left}px ${top}px`;
  }

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  const resizing = new ResizeObserver(() => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    draw();
  });
  resizing.observe(canvas);
  orbit.listenTo(canvas);
  orbit.addEventListener("change", redraw, { signal });
  // Cancelling the loss asks the browser to give the context back, as after a phone's sleep.
  canvas.addEventListener("webglcontextlost", (event) => event.preventDefault(), { signal });
  canvas.addEventListener("webglcontextrestored", () => {
    paint = painter(gl, surface);
    redraw();
  });
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    gl.getExtension("WEBGL_lose_context")?.loseContext(); // a page may hold only a few
  });
  return [
    canvas,
    ring,
    h("span", { class: "hint", title: HELP }, "Drag to turn"),
    iconButton("reset", "Reset the view", () => orbit.reset()),
  ];
}
