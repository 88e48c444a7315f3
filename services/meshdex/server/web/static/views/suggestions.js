// Suggested values for a metadata key. Nothing is written until the user accepts them.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, moment, plain } from "../format.js";
import { href } from "../route.js";
import { MOST_AT_ONCE, findings, findingsList, surveyProgress } from "../surveys.js";
import { badge, button, field, form, heading, link, notice, select, toast } from "../widgets.js";

const PAGE = 60;
const FLOORS = [95, 90, 80, 50].map((n) => [`${n / 100}`, `${n}% or more`]);

export async function suggestions(element, page) {
  const { collection, about, signal } = page;
  const [found, { progress, follow }] = await Promise.all([
    findings("suggestions", { collection, limit: PAGE }, signal),
    surveyProgress("suggestions", "Suggesting", page),
  ]);
  const key = h("input", { required: true, value: found?.plan.key, placeholder: "category" });
  async function start() {
    const plan = { key: key.value.trim() };
    await follow(await call("start_suggestions", { collection, plan }, signal));
  }
  const asking = form(
    { class: "filters" },
    () => start().catch(toast),
    field("Metadata key", key),
    h("button", { class: "button primary" }, "Suggest"),
  );
  const note = "Values for the shapes that lack a key, from like shapes that have it.";
  const first = "Give a key to a few shapes with a manifest or with meshdex update. Then ask here.";
  fill(
    element,
    heading("Suggested labels", note, link("Families", href("families"), { symbol: "back" })),
    about.may_write && asking,
    progress,
    found ? results(found, page) : notice("copies", "No suggestions yet", first),
  );
}

function results(found, page) {
  const { job, plan, total } = found;
  if (!total) return notice("check", "Nothing to suggest", `Every shape has “${plan.key}”.`);
  const text = `${counted(total, "suggestion")} for “${plan.key}”, as of ${moment(job.created)}`;
  const status = h("p", { class: "summary", role: "status" }, text);
  const floor = select([...FLOORS, ["0", "Any"]], "0.9");
  async function accept() {
    const written = await acceptAll(job, Number(floor.value), page);
    fill(status, `${counted(written, "value")} written. Shapes that had one, or have changed, got none.`);
  }
  const accepting = [field("Confidence", floor), button("Write these values", accept)];
  const suggestion = ({ id, value, confidence }) => {
    const chance = badge(`${Math.floor(100 * confidence)}%`);
    return card({ id }, { footer: [badge(plain(value).slice(0, 40), "info"), chance] });
  };
  return [
    page.about.may_write && h("div", { class: "filters" }, accepting),
    status,
    findingsList("suggestions", found, h("ul", { class: "grid" }), suggestion, page),
  ];
}

/** They are stored with the surest first. */
async function acceptAll(job, floor, { collection }) {
  for (let start = 0, written = 0; ; start += MOST_AT_ONCE) {
    const asked = { collection, job: job.id, start, limit: MOST_AT_ONCE };
    const next = await findings("suggestions", asked);
    const sure = next.suggestions.filter((each) => each.confidence >= floor);
    written += await call("accept_suggestions", { collection, suggestions: sure });
    if (sure.length < MOST_AT_ONCE) return written;
  }
}
