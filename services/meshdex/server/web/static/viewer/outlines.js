// Outlines holes and shafts over a 3D view, and tells which hole the pointer is on.

import { fill, svg } from "../dom.js";

const ROUND_SIDES = 32;
const LEAST_REACH = 10; // pixels from a hole's centre within which the pointer is on it
const CLICK_TRAVEL = 5; // pixels; a pointer that moves farther is dragging

const add = (point, step, factor) => point.map((x, axis) => x + factor * step[axis]);
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
const unit = (step) => step.map((x) => x / Math.hypot(...step));
const endsOf = (feature) => [
  feature.position,
  add(feature.position, feature.axis, feature.depth ?? feature.length),
];

/** An SVG element to lay over the view. `show` takes pairs of a feature and its CSS class. */
export function outlines(stage, surface, orbit, signal) {
  const element = svg("svg", { class: "outlines", "aria-hidden": true });
  let shown = [];

  function draw() {
    const project = projection(stage, surface, orbit);
    fill(
      element,
      shown.map(([feature, tone]) => tube(feature, tone, project)),
    );
  }
  const resizing = new ResizeObserver(draw);
  resizing.observe(stage);
  signal.addEventListener("abort", () => resizing.disconnect());
  orbit.addEventListener("change", draw, { signal });
  return {
    element,
    show(features) {
      shown = features;
      draw();
    },
  };
}

/** Calls `pointed` with the number of the hole under the pointer, or none; `clicked` likewise. */
export function watchPointer(canvas, surface, orbit, holes, { pointed, clicked }) {
  let pressed;

  function holesAt({ offsetX, offsetY }) {
    const project = projection(canvas, surface, orbit);
    const misses = holes.map((hole) => {
      const [x, y] = project(hole.position);
      const radii = across(hole).map((step) => project(add(hole.position, step, hole.diameter / 2)));
      const radius = Math.max(...radii.map((point) => Math.hypot(point[0] - x, point[1] - y)));
      const ends = endsOf(hole).map(project);
      const miss = Math.min(...ends.map((end) => Math.hypot(end[0] - offsetX, end[1] - offsetY)));
      return miss <= Math.max(LEAST_REACH, radius) ? miss + radius / 2 : Infinity; // small first
    });
    const least = misses.reduce((a, b) => Math.min(a, b), Infinity);
    return least < Infinity ? [misses.indexOf(least)] : [];
  }
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("pointermove", (event) => pointed(event.buttons ? [] : holesAt(event)));
  canvas.addEventListener("pointerleave", () => pointed([]));
  canvas.addEventListener("click", (event) => {
    if (Math.hypot(event.x - pressed.x, event.y - pressed.y) < CLICK_TRAVEL)
      clicked(holesAt(event));
  });
}

/** From a point in the model's own file to pixels. */
function projection(element, { turn, centre, radius }, orbit) {
  const project = orbit.projection(element);
  const origin = centre.map((x) => -x / radius);
  return (point) => project(turn.reduce((sum, step, n) => add(sum, step, point[n] / radius), origin));
}

/** Two unit vectors across a feature's axis. The first is along a slot, or to a corner. */
function across({ axis, direction = [0, 0, 0] }) {
  const any = () => unit(cross(axis, Math.abs(axis[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]));
  const first = direction.some(Boolean) ? direction : any();
  return [first, cross(axis, first)];
}

function ringAt(centre, feature) {
  const { kind, diameter, direction, length } = feature;
  const [first, second] = across(feature);
  const sides = kind === "hex" && direction ? 6 : ROUND_SIDES;
  const travel = kind === "slot" ? (length - diameter) / 2 : 0;
  return Array.from({ length: sides }, (_, side) => {
    const [x, y] = [Math.cos, Math.sin].map((of) => of((2 * Math.PI * side) / sides));
    const along = (x * diameter) / 2 + Math.sign(x) * travel;
    return add(add(centre, first, along), second, (y * diameter) / 2);
  });
}

/** Both ends, and the wall between the two lines that are its silhouette. */
function tube(feature, tone, project) {
  const [near, far] = endsOf(feature).map((end) => ringAt(end, feature).map(project));
  const [right, down] = add(far[0], near[0], -1);
  const aside = near.map(([x, y]) => x * down - y * right);
  const [one, other] = [Math.min, Math.max].map((extreme) => aside.indexOf(extreme(...aside)));
  const wall = [near[one], far[one], far[other], near[other]];
  const polygon = (points) => svg("polygon", { points: points.join(" ") });
  return svg("g", { class: tone }, [wall, far, near].map(polygon));
}
