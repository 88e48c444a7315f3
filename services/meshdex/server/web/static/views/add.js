// Choosing files to add, and what became of those that this tab has sent.

import { NOT_FOUND, call } from "../api.js";
import { chooseFiles, joinSideFiles, tooLarge } from "../choosing.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { recall, remember } from "../memory.js";
import { currentRoute, go, noteScroll, reload } from "../route.js";
import { upload, uploads } from "../uploads.js";
import {
  UNITS,
  button,
  checkbox,
  field,
  heading,
  iconButton,
  inSteps,
  load,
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
  noteScroll(0);
  reload();
}

export async function add(element, page) {
  const { about, signal } = page;
  if (!about.may_write) {
    const text = "Adding needs a read-write key. To search, drop one file at a time.";
    return fill(element, notice("key", "This key may only read", text));
  }
  const plan = await sortFiles(await joinSideFiles([...chosen.values()].sort(byId)), page);
  const sent = await jobList(page, () => latestUploads(signal));
  const note = "A file's id is its name, or its path beginning with the folder that you choose.";
  const panel = h("div", { class: "panel adding" }, picker(about), await settings(plan, page));
  const parts = chosen.size ? [panel, sent] : [sent, panel];
  fill(element, h("div", { class: "narrow" }, heading("Add files", note), parts));
}

/** The jobs of this tab's latest uploads, less those that went with their collection. */
async function latestUploads(signal) {
  const fetchJob = (job) =>
    call("get_job", { job }, signal).catch((error) => {
      if (error.status !== NOT_FOUND) throw error;
      uploads.delete(job);
    });
  const latest = [...uploads.keys()].slice(-SHOWN_UPLOADS).reverse();
  return (await Promise.all(latest.map(fetchJob))).filter(Boolean);
}

/** {files, rejected, skipped}: what to send, what cannot be read, and what is no model. */
async function sortFiles(all, { about, signal }) {
  const { models, rejected } = await call("sort_files", { paths: all.map(idOf) }, signal);
  const known = new Set([...models.map((place) => all[place].id), ...rejected.map(idOf)]);
  const plan = { files: [], rejected, skipped: all.map(idOf).filter((id) => !known.has(id)) };
  for (const each of models.map((place) => all[place])) {
    if (each.file.size <= about.max_file_bytes) plan.files.push(each);
    else rejected.push({ id: each.id, reason: tooLarge(each.id, about) });
  }
  for (const id of displaced) rejected.push({ id, reason: "a file chosen later has the same id" });
  return plan;
}

/** A browser hides a single file's folder, so its stored version is found by its name. */
async function withNamesakes(files, { target, replace }, { signal }) {
  const loose = replace ? files.filter(({ id }) => !id.includes("/")) : [];
  const isStored = loose.length > 0 && (await call("list_collections", {}, signal)).includes(target);
  const asked = { collection: target, names: loose.map(idOf) };
  const found = isStored ? await call("find_namesakes", asked, signal) : [];
  const byFile = new Map(found.map((ids, place) => [loose[place], ids]));
  return files.map((each) => {
    const [namesakes, wanted] = [byFile.get(each) ?? [], outcomes.get(each.id)];
    const usual = namesakes.length === 1 ? namesakes[0] : "";
    return { ...each, namesakes, replaces: [...namesakes, ""].includes(wanted) ? wanted : usual };
  });
}

function picker(about) {
  const buttons = [
    button("Choose files", () => chooseFiles({ multiple: true }, offerForAdding)),
    button("Choose a folder", () => chooseFiles({ webkitdirectory: true }, offerForAdding)),
  ];
  if (!chosen.size)
    return notice("upload", "Drop models or archives here", about.suffixes.join(" "), buttons);
  return h("div", { class: "row" }, buttons, button("Clear", clear, { kind: "quiet" }));
}

function fileLists(files, { rejected, skipped }) {
  const leftOut = [...rejected, ...skipped.map((id) => ({ id, reason: "not a model" }))];
  const leftOutRow = ({ id, reason }) =>
    h("li", null, h("span", null, id), h("span", { class: "muted" }, reason));
  const list = (items, title, tone, row) =>
    items.length > 0 && [
      h("h2", { class: tone }, `${counted(items.length, "file")} ${title}`),
      h("div", { class: "files" }, inSteps(h("ul"), items, LISTED, row)),
    ];
  return [list(files, "chosen", "", fileRow), list(leftOut, "left out", "warn", leftOutRow)];
}

function fileRow(entry) {
  const { id, buffers, namesakes, replaces } = entry;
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

/** The choices for one upload, its files, and the button that starts it. */
async function settings(plan, page) {
  const draftName = `adding to ${page.collection}`;
  const choices = recall(draftName, { target: page.collection, units: "" });
  const lists = h("div");
  let listing = new AbortController();
  let files; // a promise of those that are listed

  // Only the lists are drawn again: a click that is under way must still find its button.
  function list() {
    listing.abort();
    listing = new AbortController();
    return load(lists, listing.signal, ["", "The files cannot be listed"], async () =>
      fileLists(await (files = withNamesakes(plan.files, { ...choices }, page)), plan),
    );
  }

  async function start() {
    const { target, units, replace, parts } = choices;
    const { rejected, skipped } = plan;
    const entries = (await files).map((each) => ({ ...each, id: each.replaces || each.id, units }));
    await upload(target, entries, { replace, parts, rejected, skipped: skipped.length });
    remember(draftName, null);
    clear();
  }

  const choose = (name) => (value) => {
    remember(draftName, Object.assign(choices, { [name]: value }));
    if (name === "replace" || (name === "target" && choices.replace)) list();
  };
  const oninput = () => choose("target")(target.value.trim());
  const target = h("input", { value: choices.target, autocapitalize: "off", oninput });
  const count = plan.files.length;
  const label = count ? `Add ${counted(count, "file")}` : "Add";
  await list();
  return [
    h(
      "div",
      { class: "settings" },
      field("Collection, old or new", target),
      field("Units, if a file names none", select(UNITS, choices.units, choose("units"))),
      checkbox("Also index each body of an assembly or plate", choices.parts, choose("parts")),
      checkbox("Replace shapes that have the same id or name", choices.replace, choose("replace")),
    ),
    lists,
    h("div", { class: "commit" }, button(label, start, { kind: "primary", disabled: !count })),
  ];
}
