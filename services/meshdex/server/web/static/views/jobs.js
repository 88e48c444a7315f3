// Background work, kept up to date by polling: an open stream would hold one of the server's calls.

import { call, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, counted, moment, whole } from "../format.js";
import { href } from "../route.js";
import { badge, button, heading, keepingFocus, link, notice } from "../widgets.js";

const PAGE = 25;
const FAILURES = 50;
const KINDS = { add: "Add files", reindex: "Reindex", deep: "Deep views", evaluate: "Evaluation" };
const TONES = {
  receiving: "info",
  running: "info",
  done: "good",
  failed: "bad",
  interrupted: "warn",
};
const COUNTS = [
  ...["added", "replaced", "unchanged", "skipped", "unsupported", "failed"],
  ...["cancelled", "unsent", "pending"],
];

export const isActive = (job) => ["receiving", "running"].includes(job.state);

export async function jobs(element, { collection, params, about, signal }) {
  const before = params.get("before") ?? "";
  const [list, rest] = [h("ul", { class: "jobs" }), h("div")];
  const trouble = h("p", { class: "banner bad", role: "alert", hidden: true });
  const rows = new Map();
  let latest = [];

  async function refresh() {
    const shown = latest.map((job) => job.id).join();
    latest = await call("list_jobs", { collection, before, limit: PAGE }, signal);
    for (const job of latest) {
      if (!rows.has(job.id)) rows.set(job.id, jobRow(about, signal));
      rows.get(job.id).show(job);
    }
    if (shown && shown === latest.map((job) => job.id).join()) return;
    fill(
      list,
      latest.map((job) => rows.get(job.id).element),
    );
    const pages = [
      before && link("Newest", href("jobs")),
      latest.length === PAGE && link("Older", href("jobs", { before: latest.at(-1).id })),
    ];
    const none = notice(
      "check",
      "No jobs",
      "Adding files, reindexing and evaluating show up here.",
    );
    fill(rest, !latest.length && none, h("div", { class: "pager" }, pages));
  }

  async function follow() {
    while (!signal.aborted) {
      await pause(latest.some(isActive) ? 700 : 2000);
      if (document.hidden) continue;
      const problem = await refresh().catch((error) => error);
      fill(trouble, problem && `This list is out of date: ${problem.message}.`).hidden = !problem;
    }
  }

  await refresh();
  const adding = about.may_write && link("Add files", href("add"), { symbol: "plus" });
  fill(
    element,
    heading("Jobs", "Jobs go on when this page is closed.", adding),
    trouble,
    list,
    rest,
  );
  follow();
}

/** A row that changes in place, so that its open list of failures and the focus stay. */
function jobRow(about, signal) {
  const [top, failures, warnings] = [h("div", { class: "job" }), h("div"), h("div")];
  let shown = null;

  function show(job) {
    if (JSON.stringify(job) === JSON.stringify(shown)) return;
    const act = (label, name) =>
      button(label, async () => show(await call(name, { job: job.id })), { name });
    const actions = [
      (job.failed > 0 || ["interrupted", "cancelled"].includes(job.state)) &&
        act("Retry", "retry_job"),
      isActive(job) && act("Cancel", "cancel_job"),
    ];
    keepingFocus(top, () =>
      fill(top, progress(job), h("div", { class: "row" }, about.may_write && actions)),
    );
    if (job.failed !== shown?.failed || job.unsupported !== shown.unsupported) {
      const wasOpen = failures.firstChild?.open;
      fill(failures, job.failed + job.unsupported > 0 && problems(job, "failures", wasOpen, signal));
    }
    if (job.warnings !== shown?.warnings) {
      const wasOpen = warnings.firstChild?.open;
      fill(warnings, job.warnings > 0 && problems(job, "warnings", wasOpen, signal));
    }
    shown = job;
  }

  return { element: h("li", { class: "panel" }, top, failures, warnings), show };
}

function progress(job) {
  const finished = job.added + job.unchanged + job.failed + job.unsupported;
  const total = finished + job.pending + job.unsent;
  const isCounted = ["add", "reindex", "deep"].includes(job.kind);
  const count = (name) => h("span", { class: name }, `${whole(job[name])} ${name}`);
  const surveyed = job.percent ? { value: job.percent, max: 100 } : {};
  const bar = isCounted && finished > 0 ? { value: finished, max: total } : surveyed;
  return h(
    "div",
    null,
    h(
      "div",
      { class: "row" },
      h("h2", null, KINDS[job.kind] ?? capitalised(job.kind)),
      badge(job.state, TONES[job.state]),
    ),
    h(
      "p",
      { class: "counts" },
      h("time", { datetime: job.created, title: `Job ${job.id}` }, moment(job.created)),
      isCounted && COUNTS.filter((name) => job[name]).map(count),
    ),
    isActive(job) && h("progress", { ...bar, "aria-label": "Progress" }),
  );
}

function problems(job, kind, open, signal) {
  const list = h("dl", { class: "failures" });
  let after = 0;

  async function extend() {
    const page = await call(`list_${kind}`, { job: job.id, after, limit: FAILURES }, signal);
    for (const { id, reason } of page[kind]) list.append(h("dt", null, id), h("dd", null, reason));
    after = page.next;
    more.hidden = !after;
  }

  const more = button("Show more", extend);
  const ontoggle = () => list.firstChild || more.click();
  const title = kind === "failures" ? "What went wrong" : counted(job.warnings, "warning");
  return h("details", { open, ontoggle }, h("summary", null, title), list, more);
}
