// Evaluation history: one run's figures, and how runs like it have fared over time.

import { call, download } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, counted, moment, percent, whole } from "../format.js";
import { amend, href, reload } from "../route.js";
import { surveyProgress } from "../surveys.js";
import { badge, button, heading, notice, redrawWithFocus, select } from "../widgets.js";
import { chart, swatch } from "./chart.js";

const RUNS = 100;
const CHARTED = 6;
const KINDS = { labels: "Labelled classes", robustness: "Altered copies" };

export async function quality(element, page) {
  const { collection, about, signal } = page;
  const [runs, { progress, follow }, count, keys] = await Promise.all([
    call("list_evaluations", { collection, limit: RUNS }, signal),
    surveyProgress("evaluate", "An evaluation is running", page, showLatestRun),
    call("count_shapes", { collection }, signal),
    call("list_metadata_keys", { collection }, signal),
  ]);
  const body = h("div");
  const start = (plan) => call("start_evaluation", { collection, plan }, signal).then(follow);
  const starting = about.may_write && count > 0 && starter(keys, start);
  const note = "How well each method finds what it should.";
  fill(element, heading("Quality", note, starting), progress, body);
  if (!runs.length) {
    const text =
      "A run measures the methods against your own classes, or on altered copies of your shapes.";
    return fill(body, notice("trend", "No evaluations yet", text));
  }
  page.update = (params) => {
    const run = runs.find(({ number }) => number === Number(params.get("run"))) ?? runs[0];
    redrawWithFocus(body, () => fill(body, runPanels(runs, run, params.get("measure"), page)));
    return true;
  };
  page.update(page.params);
}

function showLatestRun() {
  location.replace(href("quality"));
  reload();
}

function starter(keys, start) {
  const options = [
    ["", "On altered copies"],
    ["folders", "Classes from folders"],
    ...keys.map((key) => [key, `Classes from “${key}”`]),
  ];
  const labels = select(options, "", null, { "aria-label": "What to measure" });
  const run = () => start({ label_key: labels.value });
  return [labels, button("Run an evaluation", run, { kind: "primary" })];
}

const percentOrDash = (share) => (share === undefined ? "–" : percent(share));
const figuresOf = (run, method) =>
  run.methods[method]?.[run.kind === "robustness" ? "robustness" : "scores"];

function runPanels(runs, run, asked, { about, collection, signal }) {
  const kinds = Object.values(run.methods).flatMap((each) => Object.keys(each.robustness ?? {}));
  const altered = [...new Set(kinds)].map((name) => [name, name]);
  const named = run.kind === "robustness" ? altered : Object.entries(about.measures);
  const measures = named.map(([key, name]) => [key, name === "mAP" ? name : capitalised(name)]);
  const [measure, title] = measures.find(([key]) => key === (asked ?? "ft")) ?? measures[0];
  const value = (each, method) => figuresOf(each, method)?.[measure];
  const total = (method) =>
    measures.reduce((sum, [key]) => sum + (figuresOf(run, method)[key] ?? 0), 0);
  const methods = Object.keys(run.methods).sort((a, b) => total(b) - total(a));
  const alike = runs
    .filter(({ kind, basis }) => kind === run.kind && basis === run.basis)
    .reverse();
  const charted = methods.filter((name) => value(run, name) !== undefined).slice(0, CHARTED);
  const lines = charted.map((name) => ({ name, values: alike.map((each) => value(each, name)) }));
  const choose = (chosen) => amend({ run: run.number, measure: chosen });
  const { number } = run;
  const save = () => download("get_report", { collection, number }, signal);
  const queries = `${whole(run.queries)} ${run.sampled ? "sampled " : ""}queries`;
  return [
    run.drops.map((sentence) => h("p", { class: "banner warn" }, sentence)),
    section(
      `${KINDS[run.kind]}, run by run`,
      "The best methods, over the runs with the same labels and settings.",
      select(measures, measure, choose, { name: "measure", "aria-label": "Measure" }),
      chart(
        title,
        alike.map((each) => `Run ${each.number}`),
        lines,
      ),
    ),
    section(
      `Run ${number}`,
      `${moment(run.created)} · ${counted(run.shapes, "shape")} · ${queries}`,
      button("Full report", save, { symbol: "download" }),
      table(
        ["Method", ...measures.map(([, name]) => name)],
        methods.map((method) => [
          [swatch(charted.includes(method) ? charted.indexOf(method) : null), method],
          ...measures.map(([key]) => percentOrDash(figuresOf(run, method)[key])),
        ]),
        "numbers",
      ),
    ),
    section(
      "All runs",
      "",
      null,
      table(
        ["Run", "When", "Kind", "Shapes", "Alarms"],
        runs.map((each) => runRow(each, run)),
      ),
    ),
  ];
}

function runRow({ number, created, kind, shapes, drops }, shown) {
  const attributes = {
    href: href("quality", { run: number }),
    "aria-current": number === shown.number,
  };
  const alarms = drops.length ? badge(counted(drops.length, "drop"), "warn") : "None";
  return [h("a", attributes, `Run ${number}`), moment(created), KINDS[kind], whole(shapes), alarms];
}

function section(title, note, control, content) {
  const words = h("div", null, h("h2", null, title), note && h("p", { class: "muted" }, note));
  return h(
    "section",
    { class: "panel record" },
    h("div", { class: "heading" }, words, control),
    content,
  );
}

function table(columns, rows, kind = "") {
  const row = ([name, ...cells]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", null, cell)),
    );
  const head = h(
    "thead",
    null,
    h(
      "tr",
      null,
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return h(
    "div",
    { class: "scrolling" },
    h("table", { class: kind }, head, h("tbody", null, rows.map(row))),
  );
}
