// A search's options: as they stand in the URL, as controls, and as the server takes them.

import { fill, h } from "../dom.js";
import { plain } from "../format.js";
import { checkbox, field, form, iconButton, select } from "../widgets.js";
import { methodOptions } from "./methods.js";

export const HITS = 20;
export const NO_FILTERS = { size: "", similarity: "", where: [] };
const SIZES = [["", "Any"], ...[2, 10, 25, 50].map((n) => [`${n / 100}`, `± ${n}%`])];
const SIMILARITIES = [
  ["", "Any"],
  ...[50, 70, 80, 90, 95].map((n) => [`${n / 100}`, `≥ ${n}%`]),
];
const MATCHES = [
  ["", "Similar"],
  ["part", "Its whole"],
  ["contents", "Its contents"],
  ["any", "Any of these"],
  ["holes", "Its holes"],
];
const MEASURES = { "": "Similarity", holes: "Matched" };
const FACTS = [
  ...["length<=50", "volume>=1cm3", "triangles<=10000", "format=stl", "closed=true"],
  ...["hole=M3", "hole=21.9..22.3", "holes>=4", "shaft=8"],
];
const isFromPapers = (method) => method && !["best", "deep", "octree"].includes(method);

export function optionsOf(params) {
  const one = (name) => [name, params.get(name) ?? ""];
  const all = (name) => [name, params.getAll(name)];
  return Object.fromEntries([
    ...["match", "method", "rerank", "size", "similarity", "k", "order"].map(one),
    ...["verify", "distinct", "holes"].map(one),
    ...["where", "good", "bad"].map(all),
  ]);
}

/** The numbers of the holes that are picked. */
export function picksOf({ match, holes }) {
  return match === "holes" && holes ? holes.split(",").map(Number) : [];
}

export function requestOf(options) {
  const { match, method, rerank, size, similarity, k, where, good, bad, verify, distinct } =
    options;
  const whole = { method: method || "best", rerank: !!rerank, verify: !!verify, good, bad };
  return {
    ...(match ? { match } : whole),
    distinct: !!distinct,
    holes: picksOf(options),
    size_within: size ? Number(size) : null,
    min_similarity: Number(similarity),
    k: Number(k) || HITS,
    where,
  };
}

export function filterBar(options, methods, seen, change) {
  const choice = (label, name, choices) =>
    field(
      label,
      select(choices, options[name], (value) => change({ [name]: value }), { name }),
    );
  const toggle = (label, name) =>
    checkbox(label, !!options[name], (on) => change({ [name]: on && "1" }), { name });
  return [
    choice("Find", "match", MATCHES),
    !options.match && choice("Method", "method", methodOptions(methods)),
    !options.match && isFromPapers(options.method) && toggle("Rerank", "rerank"),
    choice("Size", "size", SIZES),
    choice(MEASURES[options.match] ?? "Coverage", "similarity", SIMILARITIES),
    !options.match && toggle("Verify", "verify"),
    toggle("Hide copies", "distinct"),
    whereControls(options.where, seen, change),
  ];
}

/** The server parses the conditions. `seen` maps ids to metadata, from which some are suggested. */
export function whereControls(conditions, seen, change, ...beside) {
  const chips = conditions.map((each) => chip(each, conditions, change));
  return [conditionForm(conditions, seen, change), beside, h("ul", { class: "chips" }, chips)];
}

function conditionForm(conditions, seen, change) {
  const suggestions = h("datalist", { id: "conditions" });
  const input = h("input", {
    name: "where",
    list: "conditions",
    autocomplete: "off",
    autocapitalize: "off",
    required: true,
    placeholder: "material=pla",
    title: "KEY=A,B or KEY!=A or KEY=5..20 or KEY>=5 or shape.length<50, then Enter",
    onfocus: () =>
      fill(
        suggestions,
        suggestFilters(seen).map((value) => h("option", { value })),
      ),
    oninput: (event) => event.inputType === "insertReplacementText" && submit(),
  });
  const submit = () => change({ where: [...new Set([...conditions, input.value.trim()])] });
  return form({ class: "condition" }, submit, field("Filter", input), suggestions);
}

function suggestFilters(seen) {
  const pairs = [...seen.values()].flatMap(Object.entries);
  const scalars = pairs.filter(([, value]) => typeof value !== "object");
  const written = scalars.map(([key, value]) => `${key}=${plain(value)}`);
  const short = [...new Set(written)].filter((each) => each.length < 80);
  return [...short.slice(0, 200).sort(), ...FACTS.map((fact) => `shape.${fact}`)];
}

function chip(condition, conditions, change) {
  const remove = () => change({ where: conditions.filter((each) => each !== condition) });
  const closing = iconButton("close", `Remove the filter ${condition}`, remove);
  return h("li", { class: "chip" }, h("span", null, condition), closing);
}
