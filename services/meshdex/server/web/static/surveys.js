// Surveys: jobs that look at a whole collection. The server keeps what they found.

import { NOT_FOUND, call, pause } from "./api.js";
import { fill, h } from "./dom.js";
import { plain } from "./format.js";
import { reload } from "./route.js";
import { button, toast } from "./widgets.js";

export const MOST_AT_ONCE = 1000;

/** A page of the findings of `values.job`, or of the latest job. Null if none has finished. */
export async function findings(kind, values, signal) {
  try {
    return await call(`list_${kind}`, values, signal);
  } catch (error) {
    if (error.status === NOT_FOUND && !values.job) return null;
    throw error;
  }
}

/** Every finding of the job of which `first` is a page. */
export async function allFindings(kind, { job, total }) {
  const all = [];
  for (let start = 0; start < total; start += MOST_AT_ONCE) {
    const asked = { collection: job.collection, job: job.id, start, limit: MOST_AT_ONCE };
    all.push(...(await findings(kind, asked))[kind]);
  }
  return all;
}

/**
 * {progress, follow}: `follow` shows a job in the element `progress`, and calls `ended` once it has
 * a result. A job of this kind that is running already is followed at once.
 */
export async function surveyProgress(kind, title, page, ended = reload) {
  const progress = h("div");
  const follow = (job) => followSurvey(job, progress, title, page).then(ended);
  const jobs = await call("list_jobs", { collection: page.collection, limit: 20 }, page.signal);
  const running = jobs.find((job) => job.kind === kind && job.state === "running");
  if (running) follow(running).catch(toast);
  return { progress, follow };
}

/** Show a job's progress in `element` until it ends. Throws unless it ends with a result. */
async function followSurvey(job, element, title, { about, signal }) {
  const bar = h("progress", { max: 100 });
  const outage = h("span", { class: "warn" });
  const cancel = about.may_write && button("Cancel", () => call("cancel_job", { job: job.id }));
  fill(
    element,
    h("div", { class: "banner info row" }, h("label", null, `${title}.`, outage, bar), cancel),
  );
  try {
    while (job.state === "running") {
      if (job.percent) bar.value = job.percent;
      await pause(400);
      try {
        job = await call("get_job", { job: job.id }, signal);
        fill(outage);
      } catch (error) {
        if (!error.mayPass) throw error;
        fill(outage, ` Waiting: ${error.message}.`);
      }
    }
  } finally {
    fill(element);
  }
  if (job.state === "done") return;
  const { failures } = await call("list_failures", { job: job.id }, signal);
  throw new Error(failures[0]?.reason ?? `the job was ${job.state}`);
}

/** A list of findings that fetches more on request. `draw` takes a finding and its number. */
export function findingsList(kind, first, list, draw, { collection, signal }) {
  let shown = 0;
  function append(page) {
    list.append(...page[kind].map((finding) => draw(finding, shown++)));
    more.hidden = shown >= page.total;
  }
  const asked = () => ({ collection, job: first.job.id, start: shown, limit: first[kind].length });
  const more = button("Show more", async () => append(await findings(kind, asked(), signal)));
  append(first);
  return [list, h("div", { class: "pager" }, more)];
}

/** A survey's filter in words, such as "among material=pla". Empty if it has none. */
export function scopeOf(where) {
  const filters = [where ?? []].flat().map(plain);
  return filters.length ? `among ${filters.join(" and ")}` : "";
}
