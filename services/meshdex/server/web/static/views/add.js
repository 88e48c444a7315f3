// Choosing files and sending them to a job.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, whole } from "../format.js";
import { chooseFiles, tooLarge } from "../queries.js";
import { currentRoute, go, reload } from "../route.js";
import { UNITS, button, checkbox, field, heading, notice, select, toast } from "../widgets.js";

const BATCH_FILES = 64;
const BATCH_BYTES = 32 << 20;
const LISTED = 6;
let offered = []; // {path, file}; the path becomes the id
let choices = {}; // kept while files are chosen, and for one upload only
const sending = new Map(); // job id -> its progress bar. An upload goes on in other views.

export function offerForAdding(files) {
  offered = files;
  if (currentRoute().view === "add") reload();
  else go("add");
}

export async function add(element, { collection, about, signal }) {
  if (!about.may_write) {
    const text = "Adding needs a read-write key. To search, drop one file at a time.";
    return fill(element, notice("key", "This key may only read", text));
  }
  const paths = offered.map(({ path }) => path);
  const { models, rejected } = await call("sort_files", { paths }, signal);
  const plan = { files: [], rejected, skipped: offered.length - models.length - rejected.length };
  for (const each of models.map((place) => offered[place])) {
    if (each.file.size <= about.max_file_bytes) plan.files.push(each);
    else rejected.push({ id: each.path, reason: tooLarge(each.path, about) });
  }
  if (choices.from !== collection) choices = { from: collection, target: collection, units: "" };
  const oninput = () => (choices.target = target.value.trim());
  const target = h("input", { value: choices.target, autocapitalize: "off", oninput });
  const uploads = h("div", null, [...sending.values()]);

  async function start() {
    const { units, replace, parts } = choices;
    const job = await call("start_job", {
      collection: choices.target,
      options: { replace, parts, expected: plan.files.length },
    });
    [offered, choices] = [[], {}];
    send(job, plan, units).catch(toast);
    reload();
  }

  const choose = (name) => (value) => (choices[name] = value);
  const label = plan.files.length ? `Add ${counted(plan.files.length, "file")}` : "Add";
  const settings = h(
    "div",
    { class: "settings" },
    field("Collection, old or new", target),
    field("Units, if a file names none", select(UNITS, choices.units, choose("units"))),
    checkbox("Also index each body of an assembly or plate", choices.parts, choose("parts")),
    checkbox("Replace shapes that have the same id", choices.replace, choose("replace")),
    button(label, start, { kind: "primary", disabled: !plan.files.length }),
  );
  const title = heading(
    "Add files",
    "A file's id is its name, or its path from the folder you choose.",
  );
  const panel = h("div", { class: "panel adding" }, picker(plan, about), settings);
  fill(element, h("div", { class: "narrow" }, title, uploads, panel));
}

function picker({ files, rejected, skipped }, about) {
  const take = (chosen) =>
    offerForAdding(chosen.map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  const buttons = [
    button("Choose files", () => chooseFiles({ multiple: true }, take)),
    button("Choose a folder", () => chooseFiles({ webkitdirectory: true }, take)),
  ];
  if (!offered.length)
    return notice("upload", "Drop models or archives here", about.suffixes.join(" "), buttons);
  const names = files
    .slice(0, LISTED)
    .map(({ path }) => path)
    .join(", ");
  const unlisted = files.length > LISTED ? ` and ${whole(files.length - LISTED)} more` : "";
  const problem = ({ id, reason }) => [h("dt", null, id), h("dd", null, reason)];
  const leftOut = rejected.length + skipped;
  return [
    notice("cube", `${counted(files.length, "file")} chosen`, names + unlisted, buttons),
    leftOut > 0 &&
      h("p", { class: "banner warn" }, `${counted(leftOut, "file")} will be left out.`),
    h("dl", { class: "failures" }, rejected.slice(0, LISTED).map(problem)),
  ];
}

async function send(job, { files, rejected, skipped }, units) {
  const bar = h("progress", { value: 0, max: files.length });
  const text = `Uploading ${counted(files.length, "file")}. Keep this tab open.`;
  const warn = (event) => event.preventDefault();
  sending.set(job.id, h("label", { class: "banner info" }, text, bar));
  addEventListener("beforeunload", warn);
  try {
    for (const batch of batches(files)) {
      const entries = batch.map(({ path, file }) => ({
        id: path,
        name: file.name,
        content: file,
        units: units || null,
      }));
      await call("upload_files", { job: job.id, files: entries }).catch((error) => {
        if (error.status === 409) throw error; // the job was cancelled
        for (const { path } of batch)
          rejected.push({ id: path, reason: `not uploaded: ${error.message}` });
      });
      bar.value += batch.length;
    }
    await call("close_job", { job: job.id, rejected, skipped });
    if (currentRoute().view === "add") {
      go("jobs", { collection: job.collection });
    }
  } finally {
    removeEventListener("beforeunload", warn);
    sending.get(job.id).remove();
    sending.delete(job.id);
  }
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const each of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + each.file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(each);
    bytes += each.file.size;
  }
  yield batch;
}
