// Jobs as rows, kept up to date by polling: an open stream would hold one of the server's calls.

import { call, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, counted, moment, whole } from "../format.js";
import { href } from "../route.js";
import { HOW_TO_FINISH, uploads } from "../uploads.js";
import { badge, button, link, redrawWithFocus } from "../widgets.js";
import { failureList, warningList } from "./problems.js";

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

const isActive = (job) => ["receiving", "running"].includes(job.state);

/** The jobs that `fetchJobs` gives, and below them what `after` draws for that list. */
export async function jobList(page, fetchJobs, after = () => null) {
  const [list, rest] = [h("ul", { class: "jobs" }), h("div")];
  const trouble = h("p", { class: "banner bad", role: "alert", hidden: true });
  const rows = new Map();
  let latest, order;

  async function refresh() {
    latest = await fetchJobs();
    const addedTo = new Set(); // by the jobs so far, which are the later ones
    for (const job of latest) {
      if (!rows.has(job.id)) rows.set(job.id, jobRow(page, refresh));
      rows.get(job.id).show({ ...job, isFollowed: addedTo.has(job.collection) });
      if (job.kind === "add") addedTo.add(job.collection);
    }
    const ids = latest.map((job) => job.id);
    if (order === ids.join()) return;
    order = ids.join();
    fill(
      list,
      ids.map((id) => rows.get(id).element),
    );
    fill(rest, after(latest));
  }

  async function follow() {
    while (!page.signal.aborted) {
      await pause(latest.some(isActive) ? 500 : 2000);
      if (document.hidden) continue;
      const problem = await refresh().catch((error) => error);
      fill(trouble, problem && `This list is out of date: ${problem.message}.`).hidden = !problem;
    }
  }

  await refresh();
  follow();
  return [trouble, list, rest];
}

/** A row that changes in place, so that its open lists and the focus stay. */
function jobRow(page, refresh) {
  const [top, failures, warnings] = [h("div", { class: "job" }), h("div"), h("div")];
  let shown = null;
  let wasRetried = false;

  async function retry() {
    await call("retry_job", { job: shown.id });
    [wasRetried, shown] = [true, null]; // the same failures may be back before the next poll
    await refresh();
    top.scrollIntoView({ block: "nearest" });
  }

  function show(job) {
    if (JSON.stringify(job) === JSON.stringify(shown)) return;
    const act = (label, name) =>
      button(label, () => call(name, { job: job.id }).then(refresh), { name });
    const isOver = !isActive(job) && !uploads.get(job.id)?.isOpen;
    const lacksFiles = job.unsent > 0 && isOver && !job.isFollowed;
    const actions = [
      job.state === "cancelled" && job.cancelled > 0 && act("Resume", "retry_job"),
      isActive(job) && act("Cancel", "cancel_job"),
      lacksFiles && link("Add files", href("add", { collection: job.collection })),
    ];
    const missing = `${counted(job.unsent, "file")} never arrived. ${HOW_TO_FINISH}`;
    const again = `Tried again: ${counted(job.failed, "failure")} left, for the reasons below.`;
    const notes = [lacksFiles && missing, wasRetried && !isActive(job) && job.failed > 0 && again];
    const note = (text) => text && h("p", { class: "warn" }, text);
    redrawWithFocus(top, () =>
      fill(
        top,
        h("div", null, progress(job, page), notes.map(note)),
        h("div", { class: "row" }, page.about.may_write && actions),
      ),
    );
    if (job.failed !== shown?.failed || job.unsupported !== shown.unsupported) {
      const open = failures.firstChild?.open ?? uploads.has(job.id);
      const handlers = { changed: refresh, retry };
      fill(failures, job.failed + job.unsupported > 0 && failureList(job, open, page, handlers));
    }
    if (job.warnings !== shown?.warnings) {
      fill(warnings, job.warnings > 0 && warningList(job, warnings.firstChild?.open, page));
    }
    shown = job;
  }

  return { element: h("li", { class: "panel" }, top, failures, warnings), show };
}

/** A job is "done" once it has dealt with every file, even if it could not take them all. */
function stateBadge({ state, failed, unsupported }) {
  const isPartial = state === "done" && failed + unsupported > 0;
  return isPartial ? badge("done in part", "warn") : badge(state, TONES[state]);
}

function progress(job, { collection }) {
  const finished = job.added + job.unchanged + job.failed + job.unsupported;
  const total = finished + job.pending + job.unsent;
  const isCounted = ["add", "reindex", "deep"].includes(job.kind);
  const counts = { ...job, added: job.added - job.replaced };
  const count = (name) => h("span", { class: name }, `${whole(counts[name])} ${name}`);
  const surveyed = job.percent ? { value: job.percent, max: 100 } : {};
  const bar = isCounted && finished > 0 ? { value: finished, max: total } : surveyed;
  const elsewhere = h(
    "a",
    { href: href("shapes", { collection: job.collection }) },
    job.collection,
  );
  return [
    h(
      "div",
      { class: "row" },
      h("h2", null, KINDS[job.kind] ?? capitalised(job.kind)),
      job.collection !== collection && h("span", null, "to ", elsewhere),
      stateBadge(job),
    ),
    h(
      "p",
      { class: "counts" },
      h("time", { datetime: job.created, title: `Job ${job.id}` }, moment(job.created)),
      isCounted && COUNTS.filter((name) => counts[name]).map(count),
    ),
    isActive(job) && h("progress", { ...bar, "aria-label": "Progress" }),
  ];
}
