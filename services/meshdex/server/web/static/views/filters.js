// A search's options: as they stand in the URL, as controls, and as the server takes them.

import { fill, h } from "../dom.js";
import { plain } from "../format.js";
import { checkbox, field, form, iconButton, select } from "../widgets.js";

export const HITS = 20;
export const NO_FILTERS = { size: "", similarity: "", where: [] };
const SIZES = [["", "Any"], ...[2, 10, 25, 50].map((n) => [`${n / 100}`, `Within ${n}%`])];
const SIMILARITIES = [
  ["", "Any"],
  ...[50, 70, 80, 90, 95].map((n) => [`${n / 100}`, `${n}% or more`]),
];
const CONDITION = /^(.+?)(=|>=|<=)(.*)$/s;
const SIGNS = { "=": "=", ">=": "≥", "<=": "≤" };
const isFromPapers = (method) => method && !["best", "deep", "octree"].includes(method);

export function optionsOf(params) {
  const one = (name) => [name, params.get(name) ?? ""];
  const all = (name) => [name, params.getAll(name)];
  return Object.fromEntries([
    ...["method", "rerank", "size", "similarity", "k"].map(one),
    ...["where", "good", "bad"].map(all),
  ]);
}

export function requestOf({ method, rerank, size, similarity, k, where, good, bad }) {
  return {
    method: method || "best",
    rerank: Boolean(rerank),
    size_within: size ? Number(size) : null,
    min_similarity: Number(similarity),
    k: Number(k) || HITS,
    where: whereOf(where),
    good,
    bad,
  };
}

function parsed(condition) {
  const [, key, sign, value] = condition.match(CONDITION) ?? [];
  if (!key) throw new Error(`“${condition}” is no filter: write it as material=pla or grams<=20`);
  return [key.trim(), sign, value.trim()];
}

/** Several values for one key are alternatives. */
function whereOf(conditions) {
  const where = new Map();
  for (const [key, sign, text] of conditions.map(parsed)) {
    const bound = text && Number.isFinite(Number(text)) ? Number(text) : text;
    const known = where.get(key) ?? (sign === "=" ? [] : {});
    if (Array.isArray(known) !== (sign === "=")) {
      throw new Error(`filter “${key}” by values or by a range, not by both`);
    }
    if (sign === "=") where.set(key, [...known, text]);
    else where.set(key, { ...known, [sign === ">=" ? "min" : "max"]: bound });
  }
  return Object.fromEntries(where);
}

export function filterBar(options, about, seen, change) {
  const choice = (label, name, choices) =>
    field(
      label,
      select(choices, options[name], (value) => change({ [name]: value }), { name }),
    );
  const methods = about.methods.map((name) => (name === "best" ? ["", "Best"] : name));
  const rerank = (on) => change({ rerank: on && "1" });
  return [
    choice("Method", "method", methods),
    isFromPapers(options.method) &&
      checkbox("Rerank", !!options.rerank, rerank, { name: "rerank" }),
    choice("Size", "size", SIZES),
    choice("Similarity", "similarity", SIMILARITIES),
    conditionForm(options.where, seen, change),
    h(
      "ul",
      { class: "chips" },
      options.where.map((each) => chip(each, options.where, change)),
    ),
  ];
}

function conditionForm(conditions, seen, change) {
  const suggestions = h("datalist", { id: "conditions" });
  const input = h("input", {
    name: "where",
    list: "conditions",
    autocomplete: "off",
    autocapitalize: "off",
    required: true,
    pattern: ".+=.*",
    placeholder: "material=pla",
    title: "KEY=VALUE, KEY>=VALUE or KEY<=VALUE, then Enter",
    onfocus: () =>
      fill(
        suggestions,
        suggested(seen).map((value) => h("option", { value })),
      ),
    oninput: (event) => event.inputType === "insertReplacementText" && submit(),
  });
  const submit = () => change({ where: [...new Set([...conditions, input.value.trim()])] });
  return form({ class: "condition" }, submit, field("Metadata", input), suggestions);
}

function suggested(seen) {
  const pairs = [...seen.values()].flatMap(Object.entries);
  const scalars = pairs.filter(([, value]) => typeof value !== "object");
  const written = scalars.map(([key, value]) => `${key}=${plain(value)}`);
  return [...new Set(written)]
    .filter((each) => each.length < 80)
    .slice(0, 200)
    .sort();
}

function chip(condition, conditions, change) {
  const text = condition.replace(
    CONDITION,
    (_, key, sign, value) => `${key} ${SIGNS[sign]} ${value}`,
  );
  const remove = () => change({ where: conditions.filter((each) => each !== condition) });
  const closing = iconButton("close", `Remove the filter ${text}`, remove);
  return h("li", { class: "chip" }, h("span", null, text), closing);
}
