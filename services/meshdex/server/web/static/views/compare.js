// Two shapes aligned: the verdict, and where each surface strays from the other.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, length } from "../format.js";
import { queryOf } from "../queries.js";
import { href } from "../route.js";
import { Orbit } from "../viewer/orbit.js";
import { viewer } from "../viewer/viewer.js";
import { facts, heading, link, load, lostFile, waiting, warnings } from "../widgets.js";

const VERDICTS = {
  "identical file": ["good", "The two files are the same, byte for byte."],
  "same shape": ["good", "The surfaces coincide, at the same size and with the same hand."],
  rescaled: ["info", "The same shape at another size."],
  mirrored: ["warn", "Mirror images: one cannot be turned into the other."],
  "near variant": ["warn", "The surfaces mostly coincide. The colours show where they do not."],
  different: ["bad", "Even at their closest fit, the surfaces lie far apart."],
};

const FOUND = 0.95;
const percent = (share) => `${Math.floor(100 * share)}%`;

export const toneOf = (verdict) => VERDICTS[verdict]?.[0] ?? "info";

/** [title, tone, explanation]. Different shapes are better told by what they have in common. */
function headline({ verdict, first_share: first, second_share: second }) {
  if (verdict !== "different" || Math.max(first, second) < 0.5) {
    return [capitalised(verdict), ...VERDICTS[verdict]];
  }
  const colours = "Grey is in common, and the colours show the rest.";
  const [inner, outer] = first > second ? ["first", "second"] : ["second", "first"];
  return Math.max(first, second) >= FOUND
    ? [`The ${inner} lies on the ${outer}`, "info", colours]
    : [`${percent((first + second) / 2)} in common`, "warn", colours];
}

export async function compare(element, { collection, params, about, signal }) {
  const first = queryOf(params, about);
  if (!first) return fill(element, lostFile());
  const second = params.get("with") ?? "";
  const pair = { collection, first: first.ref, second: { id: second } };
  fill(element, waiting("Aligning the two shapes…"));
  const comparison = await call("compare", pair, signal);
  const [words, tone, explanation] = headline(comparison);
  const [summary, views] = [figures(comparison), h("div")];
  const title = h("span", { class: `verdict ${tone}` }, words);
  const swap = first.ref.id && href("compare", { id: second, with: first.ref.id });
  fill(
    element,
    heading(title, explanation, swap && link("Swap", swap, { symbol: "compare" })),
    warnings(comparison.warnings),
    summary,
    views,
    transform(comparison),
  );
  await load(
    views,
    signal,
    ["Measuring the deviation…", "The deviation cannot be shown"],
    async () => {
      const deviation = await call("get_deviation", { ...pair, comparison }, signal);
      summary.replaceWith(figures(comparison, deviation));
      const orbit = new Orbit();
      const side = (role, name, to, surface) => {
        const caption = [
          h("span", { class: "muted" }, role),
          h("a", { href: href("search", to) }, name),
        ];
        const stage = h("div", { class: "stage" }, viewer(surface, name, signal, orbit));
        return h("figure", { class: "panel" }, h("figcaption", null, caption), stage);
      };
      const sides = [
        side("First", first.name, first.link, deviation.first),
        side("Second, aligned", second, { id: second }, deviation.second),
      ];
      return [h("div", { class: "pair" }, sides), legend(deviation)];
    },
  );
}

function figures(comparison, { top = 0, units } = {}) {
  const { mean_deviation, max_deviation, scale, mirrored, first_share, second_share } = comparison;
  const distance = (value) => length(value < Math.max(top / 1000, 1e-12) ? 0 : value, units);
  const list = facts([
    ["Largest deviation", distance(max_deviation)],
    ["Mean deviation", distance(mean_deviation)],
    ["First on the second", percent(first_share)],
    ["Second on the first", percent(second_share)],
    ["Second scaled by", scale.toLocaleString("en", { maximumSignificantDigits: 5 })],
    ["Second mirrored", mirrored ? "Yes" : "No"],
  ]);
  list.className = "figures panel";
  return list;
}

function legend({ top, units }) {
  const ticks = [0, top / 2, top].map((value) => h("span", null, length(value, units)));
  return h(
    "div",
    { class: "legend" },
    h("div", { class: "ramp" }),
    h("div", { class: "ticks" }, ticks),
    h("p", { class: "muted" }, "Distance from the other surface. Hidden differences show through."),
  );
}

function transform(comparison) {
  const cell = (value) => (Math.abs(value) < 5e-7 ? 0 : value).toFixed(6).padStart(13);
  const rows = [0, 4, 8, 12].map((start) => comparison.transform.slice(start, start + 4));
  const text = rows.map((row) => row.map(cell).join(" ")).join("\n");
  const summary = h("summary", null, "The transform that puts the second on the first");
  return h("details", null, summary, h("pre", null, text));
}
