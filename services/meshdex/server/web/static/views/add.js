// Choosing files to add, and what became of those that this tab has sent.

import { call } from "../api.js";
import { chooseFiles, joinSideFiles, tooLarge } from "../choosing.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { currentRoute, go, reload, remember } from "../route.js";
import { upload, uploads } from "../uploads.js";
import {
  UNITS,
  button,
  checkbox,
  field,
  heading,
  iconButton,
  inSteps,
  notice,
  select,
} from "../widgets.js";
import { jobList } from "./job.js";

const LISTED = 100;
const SHOWN_UPLOADS = 5;
const idOf = ({ id }) => id;
const alphabet = new Intl.Collator("en", { numeric: true });
const byId = (a, b) => alphabet.compare(a.id, b.id);
const chosen = new Map(); // id -> {id, file}
const outcomes = new Map(); // id -> the stored id that the user wants replaced, or "" for none
let displaced = []; // the ids of files that gave way to later ones
let choices = {}; // kept while files are chosen, and for one upload only

/** Add files to those that were chosen before. */
export function offerForAdding(files) {
  const isSame = (a, b) => a.size === b.size && a.lastModified === b.lastModified;
  for (const each of files) {
    if (chosen.has(each.id) && !isSame(chosen.get(each.id).file, each.file))
      displaced.push(each.id);
    chosen.set(each.id, each);
  }
  if (currentRoute().view === "add") showFromTheTop();
  else go("add");
}

function clear() {
  chosen.clear();
  outcomes.clear();
  displaced = [];
  showFromTheTop();
}

function showFromTheTop() {
  remember({ scrolled: 0 });
  reload();
}

export async function add(element, page) {
  const { collection, about, signal } = page;
  if (!about.may_write) {
    const text = "Adding needs a read-write key. To search, drop one file at a time.";
    return fill(element, notice("key", "This key may only read", text));
  }
  if (choices.from !== collection) choices = { from: collection, target: collection, units: "" };
  const plan = await sortFiles(await joinSideFiles([...chosen.values()].sort(byId)), page);
  const latest = () => [...uploads.keys()].slice(-SHOWN_UPLOADS).reverse();
  const sent = await jobList(page, () =>
    Promise.all(latest().map((job) => call("get_job", { job }, signal))),
  );
  const note = "A file's id is its name, or its path beginning with the folder that you choose.";
  const panel = h("div", { class: "panel adding" }, picker(plan, about), settings(plan));
  const parts = chosen.size ? [panel, sent] : [sent, panel];
  fill(element, h("div", { class: "narrow" }, heading("Add files", note), parts));
}

/** {files, rejected, skipped}: what to send, what cannot be read, and what is no model. */
async function sortFiles(all, { about, collections, signal }) {
  const { models, rejected } = await call("sort_files", { paths: all.map(idOf) }, signal);
  const known = new Set([...models.map((place) => all[place].id), ...rejected.map(idOf)]);
  const plan = { files: [], rejected, skipped: all.map(idOf).filter((id) => !known.has(id)) };
  for (const each of models.map((place) => all[place])) {
    if (each.file.size <= about.max_file_bytes) plan.files.push(each);
    else rejected.push({ id: each.id, reason: tooLarge(each.id, about) });
  }
  for (const id of displaced) rejected.push({ id, reason: "a file chosen later has the same id" });
  if (choices.replace && collections.includes(choices.target)) await addNamesakes(plan, signal);
  return plan;
}

/** A browser hides a single file's folder, so its stored version is found by its name. */
async function addNamesakes({ files }, signal) {
  const loose = files.filter(({ id }) => !id.includes("/"));
  const asked = { collection: choices.target, names: loose.map(idOf) };
  for (const [place, ids] of (await call("find_namesakes", asked, signal)).entries()) {
    const wanted = outcomes.get(loose[place].id);
    const usual = ids.length === 1 ? ids[0] : "";
    const replaces = [...ids, ""].includes(wanted) ? wanted : usual;
    Object.assign(loose[place], { namesakes: ids, replaces });
  }
}

function picker({ files, rejected, skipped }, about) {
  const buttons = [
    button("Choose files", () => chooseFiles({ multiple: true }, offerForAdding)),
    button("Choose a folder", () => chooseFiles({ webkitdirectory: true }, offerForAdding)),
  ];
  if (!chosen.size)
    return notice("upload", "Drop models or archives here", about.suffixes.join(" "), buttons);
  const leftOut = [...rejected, ...skipped.map((id) => ({ id, reason: "not a model" }))];
  const leftOutRow = ({ id, reason }) =>
    h("li", null, h("span", null, id), h("span", { class: "muted" }, reason));
  const list = (title, items, row) =>
    items.length > 0 && [title, h("div", { class: "files" }, inSteps(h("ul"), items, LISTED, row))];
  return [
    h("div", { class: "row" }, buttons, button("Clear", clear, { kind: "quiet" })),
    list(h("h2", null, `${counted(files.length, "file")} chosen`), files, fileRow),
    list(
      h("h2", { class: "warn" }, `${counted(leftOut.length, "file")} left out`),
      leftOut,
      leftOutRow,
    ),
  ];
}

function fileRow(entry) {
  const { id, buffers, namesakes = [], replaces } = entry;
  const options = [...namesakes.map((each) => [each, `Replaces ${each}`]), ["", "A new shape"]];
  const choose = (value) => outcomes.set(id, (entry.replaces = value));
  const remove = () => chosen.delete(id) && reload();
  return h(
    "li",
    null,
    h("span", null, id),
    buffers.length > 0 &&
      h("span", { class: "muted" }, `with ${buffers.map(({ name }) => name).join(", ")}`),
    namesakes.length > 0 && select(options, replaces, choose, { "aria-label": `Store ${id} as` }),
    iconButton("close", `Leave out ${id}`, remove),
  );
}

function settings({ files, rejected, skipped }) {
  async function start() {
    const { target, units, replace, parts } = choices;
    const entries = files.map((each) => ({ ...each, id: each.replaces || each.id, units }));
    await upload(target, entries, { replace, parts, rejected, skipped: skipped.length });
    choices = {};
    clear();
  }

  const choose = (name) => (value) => (choices[name] = value);
  function chooseToReplace(replace) {
    choices.replace = replace;
    reload();
  }
  const target = h("input", {
    value: choices.target,
    autocapitalize: "off",
    oninput: () => (choices.target = target.value.trim()),
    onchange: () => choices.replace && reload(),
  });
  const label = files.length ? `Add ${counted(files.length, "file")}` : "Add";
  return h(
    "div",
    { class: "settings" },
    field("Collection, old or new", target),
    field("Units, if a file names none", select(UNITS, choices.units, choose("units"))),
    checkbox("Also index each body of an assembly or plate", choices.parts, choose("parts")),
    checkbox("Replace shapes that have the same id or name", choices.replace, chooseToReplace),
    button(label, start, { kind: "primary", disabled: !files.length }),
  );
}
