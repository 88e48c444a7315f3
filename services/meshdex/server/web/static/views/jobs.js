// A collection's background work, newest first.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { href } from "../route.js";
import { heading, link, notice } from "../widgets.js";
import { jobList } from "./job.js";

const PAGE = 25;

export async function jobs(element, page) {
  const { collection, params, about, signal } = page;
  const before = params.get("before") ?? "";
  const fetchJobs = () => call("list_jobs", { collection, before, limit: PAGE }, signal);
  const after = (listed) => [
    !listed.length &&
      notice("check", "No jobs", "Adding files, reindexing and evaluating show up here."),
    h(
      "div",
      { class: "pager" },
      before && link("Newest", href("jobs")),
      listed.length === PAGE && link("Older", href("jobs", { before: listed.at(-1).id })),
    ),
  ];
  const adding = about.may_write && link("Add files", href("add"), { symbol: "plus" });
  const operating = about.is_operator && link("Keys and limits", href("keys"), { symbol: "key" });
  const note = "Once all of its files have arrived, a job goes on without this page.";
  fill(element, heading("Jobs", note, operating, adding), await jobList(page, fetchJobs, after));
}
