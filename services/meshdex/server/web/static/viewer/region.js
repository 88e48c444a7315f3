// Lets the user draw a box over a 3D view, and cuts what lies within it out as an STL file.

import { h } from "../dom.js";
import { toast } from "../widgets.js";
import { fromBase64 } from "./painter.js";

const HELP = "Drag a box around the region. Enter takes the middle, and Escape cancels.";
const LEAST_PIXELS = 8;

/** Covers `stage` until a box is drawn. Gives the file to `marked`, or nothing if cancelled. */
export function markRegion(stage, surface, orbit, name, marked) {
  const box = h("div", { class: "box", hidden: true });
  const attributes = { class: "marking", tabindex: 0, role: "application", "aria-label": HELP };
  const cover = h("div", attributes, box, h("span", { class: "hint" }, "Drag a box around it"));
  let start;

  const boxTo = ({ offsetX, offsetY }) => ({
    left: Math.min(start.x, offsetX),
    top: Math.min(start.y, offsetY),
    width: Math.abs(offsetX - start.x),
    height: Math.abs(offsetY - start.y),
  });

  function finish(pixels) {
    const triangles = within(surface, wallsOf(pixels, orbit.projection(cover)));
    box.hidden = true;
    if (!triangles.length) return toast(new Error("the box holds none of the shape"));
    cover.remove();
    marked(
      new File([stlOf(triangles, surface.radius)], `Region of ${name.replace(/\.\w+$/, "")}.stl`),
    );
  }

  cover.onpointerdown = (event) => {
    cover.setPointerCapture(event.pointerId);
    start = { x: event.offsetX, y: event.offsetY };
  };
  cover.onpointermove = (event) => {
    if (!start) return;
    box.hidden = false;
    for (const [side, pixels] of Object.entries(boxTo(event))) box.style[side] = `${pixels}px`;
  };
  cover.onpointerup = (event) => {
    const pixels = start && boxTo(event);
    start = null;
    if (pixels && Math.min(pixels.width, pixels.height) >= LEAST_PIXELS) finish(pixels);
    else cover.remove();
  };
  cover.onkeydown = ({ key }) => {
    const [width, height] = [cover.clientWidth / 2, cover.clientHeight / 2];
    if (key === "Enter") finish({ left: width / 2, top: height / 2, width, height });
    if (key === "Escape") cover.remove();
  };
  stage.querySelector(".marking")?.remove();
  stage.append(cover);
  cover.focus();
}

/** Four functions of a point, each of which is positive on the inner side of the box. */
function wallsOf({ left, top, width, height }, project) {
  const fromLeft = (point) => project(point)[0] - left;
  const fromTop = (point) => project(point)[1] - top;
  return [
    fromLeft,
    fromTop,
    (point) => width - fromLeft(point),
    (point) => height - fromTop(point),
  ];
}

function within(surface, walls) {
  const vertices = new Float32Array(fromBase64(surface.vertices).buffer);
  const faces = new Uint32Array(fromBase64(surface.faces).buffer);
  const triangles = [];
  for (let at = 0; at < faces.length; at += 3) {
    const corners = [...faces.subarray(at, at + 3)].map((n) => [
      ...vertices.subarray(3 * n, 3 * n + 3),
    ]);
    const [first, ...rest] = walls.reduce(clip, corners);
    for (let n = 1; n < rest.length; n++) triangles.push([first, rest[n - 1], rest[n]]);
  }
  return triangles;
}

/** One step of Sutherland and Hodgman's clipping. */
function clip(polygon, wall) {
  return polygon.flatMap((point, n) => {
    const next = polygon[(n + 1) % polygon.length];
    const [here, there] = [wall(point), wall(next)];
    const kept = here >= 0 ? [point] : [];
    if (here >= 0 === there >= 0) return kept;
    return [...kept, point.map((x, axis) => x + ((next[axis] - x) * here) / (here - there))];
  });
}

function stlOf(triangles, scale) {
  const bytes = new DataView(new ArrayBuffer(84 + 50 * triangles.length));
  bytes.setUint32(80, triangles.length, true);
  triangles.forEach((corners, row) => {
    corners.flat().forEach((x, n) => bytes.setFloat32(96 + 50 * row + 4 * n, x * scale, true));
  });
  return bytes;
}
