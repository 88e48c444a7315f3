// A line chart of shares. Positions are percentages, so it fits any width with text at full size.

import { h, svg } from "../dom.js";
import { percent } from "../format.js";

const MAX_LABELS = 5;
const DOT_RADIUS = 4;
const colour = (place) => ({ "--line": place === null ? "transparent" : `var(--series-${place})` });

export function swatch(place) {
  return h("span", { class: "swatch", ...colour(place) });
}

/** Each line is {name, values}, with a value or undefined for each of the labels. */
export function chart(title, labels, lines) {
  const known = lines.flatMap(({ values }) => values).filter(Number.isFinite);
  const [lowest, highest] = [Math.min(1, ...known), Math.max(0, ...known)];
  const topFor = (step) => Math.max(4 * step, 1 - Math.floor((1 - highest) / step) * step);
  const step =
    [0.01, 0.02, 0.05, 0.1, 0.15].find((each) => topFor(each) - 4 * each <= lowest) ?? 0.25;
  const top = topFor(step);
  const x = (place) => `${10 + 80 * (labels.length > 1 ? place / (labels.length - 1) : 0.5)}%`;
  const y = (share) => `${(100 * (top - share)) / (4 * step)}%`;

  const level = (share) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: y(share), y2: y(share) }),
    svg("text", { x: -8, y: y(share), dy: 4, "text-anchor": "end" }, `${Math.round(100 * share)}%`),
  ];
  const every = Math.ceil(labels.length / MAX_LABELS);
  const label = (text, place) =>
    (labels.length - 1 - place) % every === 0 &&
    svg("text", { x: x(place), y: "100%", dy: 24, "text-anchor": "middle" }, text);

  function line({ name, values }, order) {
    const points = [...values.entries()].filter(([, share]) => Number.isFinite(share));
    const segment = ([place, share], index) =>
      svg("line", { x1: x(points[index][0]), y1: y(points[index][1]), x2: x(place), y2: y(share) });
    const dot = ([place, share]) => {
      const tip = svg("title", null, `${name}, ${labels[place]}: ${percent(share)}`);
      return svg("circle", { cx: x(place), cy: y(share), r: DOT_RADIUS }, tip);
    };
    // Each line stands a little aside, so that equal figures do not hide each other.
    const transform = `translate(${2 * DOT_RADIUS * (order - (lines.length - 1) / 2)})`;
    const group = (shapes) => svg("g", { ...colour(order), transform }, shapes);
    return { segments: group(points.slice(1).map(segment)), dots: group(points.map(dot)) };
  }

  const drawn = lines.map(line).reverse();
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${title}, run by run` },
    [0, 1, 2, 3, 4].map((count) => level(top - count * step)),
    labels.map(label),
    drawn.map(({ segments }) => segments),
    drawn.map(({ dots }) => dots),
  );
  const key = lines.map(({ name }, place) => h("li", null, swatch(place), name));
  return h("div", { class: "chart" }, plot, h("ul", { class: "row" }, key));
}
