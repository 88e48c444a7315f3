// A surface that the user can turn. It is drawn only when something has changed.

import { h } from "../dom.js";
import { iconButton, notice } from "../widgets.js";
import { Orbit } from "./orbit.js";
import { painter } from "./painter.js";

const HELP = "Drag or use the arrow keys to turn; with Shift, to move. Scroll, + and - zoom.";

export function viewer(surface, name, signal, orbit = new Orbit()) {
  signal.throwIfAborted();
  const label = `3D view of ${name}. ${HELP}`;
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
  const gl = canvas.getContext("webgl2");
  if (!gl) return notice("cube", "No 3D view", "This browser has WebGL 2 turned off.");
  let paint = painter(gl, surface);
  let frame = 0;

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => paint(orbit));
  }

  const resizing = new ResizeObserver(() => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    paint(orbit);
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
    h("span", { class: "hint", title: HELP }, "Drag to turn"),
    iconButton("reset", "Reset the view", () => orbit.reset()),
  ];
}
