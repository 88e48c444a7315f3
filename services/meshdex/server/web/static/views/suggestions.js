// Suggested values for a metadata key. Only those that are ticked are written, and that can be undone.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, moment, plain, splitId, wholePercent } from "../format.js";
import { recall, remember } from "../memory.js";
import { newToken } from "../queries.js";
import { href, noteScroll, reload } from "../route.js";
import { MOST_AT_ONCE, allFindings, findings, surveyProgress } from "../surveys.js";
import {
  badge,
  button,
  checkbox,
  field,
  form,
  heading,
  inSteps,
  link,
  notice,
  select,
  toast,
} from "../widgets.js";

const PAGE = 60;
const FLOORS = [95, 90, 80, 70].map((n) => [`${n / 100}`, `${n}% or more`]);
const NONE = "2"; // a floor that no confidence reaches
const valueOf = ({ value }) => plain(value).slice(0, 40);

export async function suggestions(element, page) {
  const { collection, about, signal } = page;
  const [found, { progress, follow }, keys] = await Promise.all([
    findings("suggestions", { collection, limit: 1 }, signal),
    surveyProgress("suggestions", "Suggesting", page),
    call("list_metadata_keys", { collection }, signal),
  ]);
  const key = select(keys, found?.plan.key ?? keys[0]);
  const start = async () =>
    follow(await call("start_suggestions", { collection, plan: { key: key.value } }, signal));
  const asking = form(
    { class: "filters" },
    () => start().catch(toast),
    field("Metadata key", key),
    h("button", { class: "button" }, "Suggest"),
  );
  const note = "Values for the shapes that lack a key, from like shapes that have it.";
  const first = "Give a key to a few shapes, with “Edit metadata” or a manifest. Then ask here.";
  fill(
    element,
    heading("Suggested labels", note, link("Families", href("families"), { symbol: "back" })),
    about.may_write && keys.length > 0 && asking,
    progress,
    found ? await results(found, page) : notice("copies", "No suggestions yet", first),
  );
}

async function results(found, page) {
  const { key } = found.plan;
  const [all, written] = await Promise.all([
    allFindings("suggestions", found),
    call("list_accepted", { collection: page.collection, key }, page.signal),
  ]);
  const writtenIds = new Set(written.map(({ id }) => id));
  const open = all.filter(({ id }) => !writtenIds.has(id));
  return [
    written.length > 0 && writtenValues(key, written, page),
    open.length
      ? choosing(open, found.job, page)
      : notice("check", "Nothing to suggest", `No shape waits for a value of “${key}”.`),
  ];
}

/** Call `name` for each run of `items` that one call takes, and add up the answers. */
async function inRuns(name, items, valuesOf) {
  let sum = 0;
  for (let start = 0; start < items.length; start += MOST_AT_ONCE)
    sum += await call(name, valuesOf(items.slice(start, start + MOST_AT_ONCE)));
  return sum;
}

/** Those of at least some confidence are ticked, except where the user has said otherwise. */
function choosing(open, job, { collection, about }) {
  const draft = recall(`ticks ${job.id}`, { floor: "0.9", exceptions: [] });
  const exceptions = new Map(draft.exceptions); // id -> whether it is ticked
  const boxes = new Map(); // suggestion -> its checkbox
  const isTicked = ({ id, confidence }) => exceptions.get(id) ?? confidence >= Number(draft.floor);
  const bar = h("div", { class: "tray" });

  async function write(ticked) {
    const batch = newToken();
    const valuesOf = (suggestions) => ({ collection, suggestions, batch });
    const passed = ticked.length - (await inRuns("accept_suggestions", ticked, valuesOf));
    remember(`ticks ${job.id}`, { floor: NONE, exceptions: [] });
    if (passed) toast(new Error(`${counted(passed, "shape")} had a value by now, or had changed`));
    noteScroll(0);
    reload();
  }

  function refresh() {
    remember(`ticks ${job.id}`, { ...draft, exceptions: [...exceptions] });
    for (const [each, box] of boxes) box.checked = isTicked(each);
    const ticked = open.filter(isTicked);
    const label = `Write ${counted(ticked.length, "value")}`;
    const writing = button(label, () => write(ticked), { kind: "primary", disabled: !ticked.length });
    fill(bar, h("p", { role: "status" }, tally(ticked, open[0], Number(draft.floor))), writing);
  }

  function suggestion(each) {
    const { id, like, confidence } = each;
    const tick = checkbox(valueOf(each), isTicked(each), (on) => exceptions.set(id, on) && refresh());
    boxes.set(each, tick.firstChild);
    const chance = h("span", { title: `Most like ${splitId(like).name}` }, badge(wholePercent(confidence)));
    const footer = [about.may_write ? tick : badge(valueOf(each), "info"), chance];
    return card({ id }, { among: open, footer });
  }

  function tickFrom(floor) {
    draft.floor = floor;
    exceptions.clear();
    refresh();
  }

  const text = `${counted(open.length, "suggestion")}, the surest first, as of ${moment(job.created)}`;
  const floors = select([...FLOORS, [NONE, "None"]], draft.floor, tickFrom);
  refresh();
  return h(
    "section",
    { class: "choosing" },
    h("div", { class: "order" }, h("p", { class: "muted" }, text), about.may_write && field("Tick", floors)),
    inSteps(h("ul", { class: "grid" }), open, PAGE, suggestion),
    about.may_write && bar,
  );
}

/** What is about to be written, such as "gear (12), mug (3)", or why nothing is. */
function tally(ticked, surest, floor) {
  if (!ticked.length) {
    const isShort = surest.confidence < floor && floor <= 1;
    const why = `None is ${wholePercent(floor)} sure: label more shapes, or tick those that are right.`;
    return isShort ? why : "Tick those that are right.";
  }
  const groups = [...Map.groupBy(ticked, valueOf)].sort(([, a], [, b]) => b.length - a.length);
  const counts = groups.slice(0, 5).map(([value, group]) => `${value} (${group.length})`);
  return counts.join(", ") + (groups.length > 5 ? " and more" : "");
}

function writtenValues(key, written, { collection, about }) {
  function undoing(label, values, attributes) {
    const valuesOf = (run) => ({ collection, key, ids: run.map(({ id }) => id) });
    const undo = () => inRuns("undo_accepted", values, valuesOf).then(reload);
    return about.may_write && button(label, undo, attributes);
  }
  const last = written.filter(({ batch }) => batch === written[0].batch);
  const value = (each) => {
    const footer = [badge(valueOf(each), "good"), undoing("Undo", [each], { kind: "quiet" })];
    return card({ id: each.id }, { among: written, footer });
  };
  const text = `${counted(written.length, "value")} of “${key}” written`;
  const list = inSteps(h("ul", { class: "grid" }), written, PAGE, value);
  return h(
    "div",
    { class: "written banner good" },
    h("div", { class: "order" }, h("p", { role: "status" }, text), undoing(`Undo the last ${last.length}`, last)),
    h("details", null, h("summary", null, "Show them"), list),
  );
}
