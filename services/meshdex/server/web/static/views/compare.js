// Two shapes aligned: the verdict, and where each surface strays from the other.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, distance, wholePercent } from "../format.js";
import { amend, amended } from "../route.js";
import { Orbit } from "../viewer/orbit.js";
import { viewer } from "../viewer/viewer.js";
import { badge, facts, field, heading, link, load, warnings } from "../widgets.js";
import { changeList } from "./changes.js";
import { picker, sidesOf } from "./picker.js";

const VERDICTS = {
  "identical file": ["good", "The two files are the same, byte for byte."],
  "same shape": ["good", "The surfaces coincide, at the same size and with the same hand."],
  "within tolerance": ["good", "The surfaces lie within the tolerance of each other everywhere."],
  rescaled: ["info", "The same shape at another size."],
  mirrored: ["warn", "Mirror images: one cannot be turned into the other."],
  "near variant": ["warn", "The surfaces mostly coincide. The colours show where they do not."],
  different: ["bad", "Even at their closest fit, the surfaces lie far apart."],
};

/** The share of a surface that must lie on another for it to count as found there. */
export const FOUND = 0.95;

export const verdictBadge = (verdict, more = "") =>
  badge(verdict + more, VERDICTS[verdict]?.[0] ?? "info");

/** [title, tone, explanation]. Different shapes are better told by what they have in common. */
function headline({ verdict, first_share: first, second_share: second }) {
  if (verdict !== "different" || Math.max(first, second) < 0.5) {
    return [capitalised(verdict), ...VERDICTS[verdict]];
  }
  const colours = "Grey is in common, and the colours show the rest.";
  const [inner, outer] = first > second ? ["first", "second"] : ["second", "first"];
  return Math.max(first, second) >= FOUND
    ? [`The ${inner} lies on the ${outer}`, "info", colours]
    : [`${wholePercent((first + second) / 2)} in common`, "warn", colours];
}

/** Any change of scale or reflection that a verdict and its figures rest on, to follow it. */
export function liberties({ verdict, scale, mirrored }) {
  const factor = scale.toLocaleString("en", { maximumSignificantDigits: 4 });
  if (verdict === "rescaled") return ` by ${factor}`;
  const done = [scale !== 1 && `scaled by ${factor}`, mirrored && verdict !== "mirrored" && "mirrored"];
  return done.some(Boolean) ? `, once ${done.filter(Boolean).join(" and ")}` : "";
}

/** A box for a length in millimetres, which calls `changed` with its text. */
export function toleranceField(value, changed) {
  const attributes = { type: "number", min: 0, step: "any", placeholder: "0", class: "tolerance" };
  const onchange = ({ target }) => target.reportValidity() && changed(target.value);
  return field("Tolerance, mm", h("input", { ...attributes, value: value || "", onchange }));
}

export async function compare(element, page) {
  const sides = sidesOf(page);
  const missing = sides.find((side) => !side.query);
  const open = missing ?? sides[1];
  page.drop = { text: `Drop the ${open.role.toLowerCase()} shape`, take: open.take };
  if (missing) return picker(element, page, missing, sides.find((side) => side.query));
  // The two stay in sight until they are compared, so that a file that fails can be changed.
  const chosen = h("div", { class: "pair" }, sides.map((side) => side.figure()));
  const result = h("div");
  fill(element, chosen, result);
  const texts = ["Aligning the two shapes…", "These two cannot be compared"];
  await load(result, page.signal, texts, () => verdictOn(sides, page, chosen));
}

async function verdictOn(sides, { collection, params, signal }, chosen) {
  const [first, second] = sides;
  const pair = { collection, first: first.query.ref, second: second.query.ref };
  const tolerance = Number(params.get("tolerance")) || 0;
  const comparison = await call("compare", { ...pair, tolerance }, signal);
  const [words, tone, explanation] = headline(comparison);
  const title = h("span", { class: `verdict ${tone}` }, words + liberties(comparison));
  const swapped = amended({ ...first.put(second.query.link), ...second.put(first.query.link) });
  const tolerate = (value) => amend({ tolerance: value });
  const actions = [toleranceField(tolerance, tolerate), link("Swap", swapped, { symbol: "compare" })];
  const measured = h("div");
  const texts = ["Measuring the deviation…", "The deviation cannot be shown"];
  load(measured, signal, texts, async () => {
    const deviation = await call("get_deviation", { ...pair, comparison }, signal);
    const orbit = new Orbit();
    const changes = changeList(comparison.changes, deviation.places, orbit, signal);
    const differ = ["near variant", "different"].includes(comparison.verdict);
    const spot = differ && !comparison.changes.length ? deviation.spot : null;
    function view(side, surface, role) {
      const seen = viewer(surface, side.query.name, signal, orbit, spot);
      const stage = h("div", { class: "stage" }, seen);
      changes.markOn(stage);
      return side.figure(role, stage);
    }
    const views = [view(first, deviation.first), view(second, deviation.second, "Second, aligned")];
    chosen.remove();
    return [
      figures(comparison, deviation),
      h("div", { class: "compared" }, h("div", { class: "pair" }, views), changes.element),
      legend(deviation, spot),
    ];
  });
  return [
    heading(title, explanation, ...actions),
    warnings(comparison.warnings),
    measured,
    transform(comparison),
  ];
}

function figures(comparison, { top, units }) {
  const { mean_deviation, max_deviation, scale, mirrored, first_share, second_share } = comparison;
  const deviation = (value) => distance(value < top / 1000 ? 0 : value, units);
  const list = facts([
    ["Largest deviation", deviation(max_deviation)],
    ["Mean deviation", deviation(mean_deviation)],
    ["First on the second", wholePercent(first_share)],
    ["Second on the first", wholePercent(second_share)],
    ["Second scaled by", scale.toLocaleString("en", { maximumSignificantDigits: 5 })],
    ["Second mirrored", mirrored ? "Yes" : "No"],
  ]);
  list.className = "figures panel";
  return list;
}

function legend({ top, units }, isRinged) {
  const ring = isRinged ? " The ring marks the largest." : "";
  const ticks = [0, top / 2, top].map((value) => h("span", null, distance(value, units)));
  return h(
    "div",
    { class: "legend" },
    h("div", { class: "ramp" }),
    h("div", { class: "ticks" }, ticks),
    h(
      "p",
      { class: "muted" },
      `Distance from the other surface.${ring} Hidden differences show through.`,
    ),
  );
}

function transform(comparison) {
  const cell = (value) => (Math.abs(value) < 5e-7 ? 0 : value).toFixed(6).padStart(13);
  const rows = [0, 4, 8, 12].map((start) => comparison.transform.slice(start, start + 4));
  const text = rows.map((row) => row.map(cell).join(" ")).join("\n");
  const summary = h("summary", null, "The transform that puts the second on the first");
  return h("details", null, summary, h("pre", null, text));
}
