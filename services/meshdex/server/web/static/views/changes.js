// The changes between two revisions: a numbered list, and the same numbers on the 3D views.

import { h } from "../dom.js";

const MOST_MARKS = 200;

/** `places` has, for each change, the [x, y, z, radius] of each of its places. */
export function changeList(changes, places, orbit, signal) {
  const marks = [];
  let shown = { change: -1, place: 0 };

  /** Each further click goes on to the change's next place, and at last back to the whole. */
  function show(change, place = shown.change === change ? shown.place + 1 : 0) {
    shown = { change: place < places[change].length ? change : -1, place };
    rows.forEach((row, number) => row.setAttribute("aria-pressed", number === shown.change));
    for (const mark of marks) mark.element.classList.toggle("shown", mark.change === shown.change);
    if (shown.change < 0) orbit.reset();
    else orbit.show(places[change][place].slice(0, 3), places[change][place][3]);
  }

  const rows = changes.map(({ text }, change) => {
    const attributes = { type: "button", "aria-pressed": "false", onclick: () => show(change) };
    return h("button", attributes, h("span", { class: "number" }, change + 1), text);
  });

  function markOn(stage) {
    const every = places.flatMap((balls, change) => balls.map((ball, place) => ({ ball, change, place })));
    const own = every.slice(0, MOST_MARKS).map(({ ball, change, place }) => {
      const attributes = { class: "number mark", title: changes[change].text };
      const element = h("span", { ...attributes, onclick: () => show(change, place) }, change + 1);
      return { ball, change, element };
    });
    function move() {
      const project = orbit.projection(stage);
      for (const { ball, element } of own) {
        const [left, top] = project(ball);
        element.style.translate = `${left}px ${top}px`;
      }
    }
    marks.push(...own);
    stage.append(...own.map((mark) => mark.element));
    const resizing = new ResizeObserver(move);
    resizing.observe(stage);
    signal.addEventListener("abort", () => resizing.disconnect());
    orbit.addEventListener("change", move, { signal });
  }

  const items = rows.map((row) => h("li", null, row));
  const list = h("section", { class: "changes panel" }, h("h2", null, "Changes"), h("ol", null, items));
  return { element: changes.length > 0 && list, markOn };
}
