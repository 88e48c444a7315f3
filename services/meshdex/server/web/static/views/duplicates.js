// Groups of copies. Finding them is a job, whose result the server keeps.

import { call, download } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, moment } from "../format.js";
import { go, href } from "../route.js";
import { allFindings, findings, findingsList, scopeOf, surveyProgress } from "../surveys.js";
import {
  badge,
  button,
  checkbox,
  field,
  heading,
  inSteps,
  load,
  notice,
  select,
} from "../widgets.js";
import { toleranceField, verdictBadge } from "./compare.js";
import { whereControls } from "./filters.js";
import { compareLink } from "./hits.js";
import { tidyPlan } from "./plan.js";

const PAGE = 24;
const KINDS = {
  rescaled: "Rescaled",
  mirrored: "Mirrored",
  "near variant": "Near variants",
  contained: "Contained",
};
const ALWAYS =
  "Identical files and same shapes are always grouped, however they are turned or meshed.";

export async function duplicates(element, page) {
  const { collection, collections, params, about, signal } = page;
  const plan = {
    include: Object.keys(KINDS).filter((kind) => params.getAll("include").includes(kind)),
    where: params.getAll("where"),
    against: params.get("against") ?? "",
    tolerance: Number(params.get("tolerance")) || 0,
  };
  const [found, { progress, follow }] = await Promise.all([
    findings("duplicates", { collection, limit: PAGE }, signal),
    surveyProgress("duplicates", "Comparing shapes", page),
  ]);
  const results = h("div");
  const start = async () => follow(await call("start_duplicates", { collection, plan }, signal));
  // A read-only key can start no job, so it waits for the whole answer.
  const waitForAll = () =>
    load(results, signal, ["Comparing shapes…", "The search failed"], async () => {
      const groups = await call("find_duplicates", { collection, ...plan }, signal);
      const list = inSteps(h("div", { class: "groups" }), groups, PAGE, group);
      return outcome(groups.length, plan, Date.now(), list, () => groups, page);
    });
  const find = button("Find duplicates", about.may_write ? start : waitForAll, { kind: "primary" });
  const others = collections.filter((name) => name !== collection);
  fill(
    results,
    found ? storedOutcome(found, page) : notice("copies", "Find the copies here", ALWAYS),
  );
  fill(
    element,
    heading("Duplicates", "Nothing is ever deleted here.", find),
    h("div", { class: "filters" }, controls(plan, others)),
    progress,
    results,
  );
}

function controls(plan, others) {
  const change = (changes) => go("duplicates", { ...plan, ...changes });
  const box = ([name, label]) => {
    const rest = plan.include.filter((kind) => kind !== name);
    const toggle = (on) => change({ include: on ? [...rest, name] : rest });
    return checkbox(label, plan.include.includes(name), toggle, { name });
  };
  const places = [["", "This collection"], ...others];
  const against = select(places, plan.against, (name) => change({ against: name }));
  return [
    h(
      "div",
      { class: "row", role: "group", "aria-label": "Also group" },
      h("span", { class: "muted" }, "Also group"),
      Object.entries(KINDS).map(box),
    ),
    toleranceField(plan.tolerance, (tolerance) => change({ tolerance })),
    others.length > 0 && field("Look in", against),
    whereControls(plan.where, new Map(), change),
  ];
}

function storedOutcome(found, page) {
  const list = findingsList("duplicates", found, h("div", { class: "groups" }), group, page);
  const everyGroup = () => allFindings("duplicates", found);
  return outcome(found.total, found.plan, found.job.created, list, everyGroup, page);
}

function outcome(total, { include, where, against, tolerance }, time, list, everyGroup, page) {
  const scope = [
    scopeOf(where),
    against && `against ${against}`,
    tolerance && `within ${tolerance} mm`,
    include.length && `including ${include.join(", ")}`,
    `among the shapes unchanged since ${moment(time)}`,
  ];
  const asked = scope.filter(Boolean).join(", ");
  if (!total) return notice("check", "No duplicates", `None are known, ${asked}.`);
  const summary = h(
    "p",
    { class: "muted", role: "status" },
    `${counted(total, "group")}, ${asked}`,
  );
  const { collection, signal } = page;
  const planned = h("div");
  const plan = () =>
    load(planned, signal, ["Checking each copy…", "No plan could be made"], async () => {
      const groups = await everyGroup();
      return tidyPlan(await call("plan_tidy", { collection, groups }, signal), collection);
    });
  const saveList = async () => download("get_duplicates_table", { groups: await everyGroup() });
  const saveReport = async () =>
    download("get_duplicates_report", { collection, groups: await everyGroup() }, signal);
  const actions = h(
    "div",
    { class: "row" },
    !against && button("Plan a clean-up", plan),
    button("Download the list", saveList, { symbol: "download" }),
    button("Download a report", saveReport, { symbol: "download" }),
  );
  return [h("div", { class: "order row" }, summary, actions), planned, list];
}

function group({ ids, verdicts, against }) {
  const members = ids.map((id, place) => ({ id, verdict: verdicts[place] }));
  const member = ({ id, verdict }) => {
    // The first is only what the others were compared with. The plan tells which to keep.
    if (!verdict) return card({ id }, { among: members, footer: badge("first") });
    const footer = verdictBadge(verdict);
    const elsewhere = { id, collection: against };
    if (against) return card(elsewhere, { to: href("search", elsewhere), among: members, footer });
    return card(
      { id },
      { among: members, footer: [footer, compareLink({ id: ids[0], with: id })] },
    );
  };
  return h(
    "section",
    { class: "group" },
    h("h2", null, counted(ids.length, "shape")),
    inSteps(h("ul", { class: "grid" }), members, 12, member),
  );
}
