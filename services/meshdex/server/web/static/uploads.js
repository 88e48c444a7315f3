// Sends files to jobs. An upload goes on in every view, and shows in a banner above them all.

import { ApiError, NOT_FOUND, call, callOnLeaving, fetchFile } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, whole } from "./format.js";
import { recall, remember } from "./memory.js";
import { href } from "./route.js";
import { button, iconButton, link } from "./widgets.js";

const BATCH_FILES = 64;
const BATCH_BYTES = 32 << 20;
const REFUSED_FILES = [400, 413, 422];
const CONFLICT = 409;
const JOB_HAS_ENDED = [NOT_FOUND, CONFLICT];
const banners = document.getElementById("uploads");
const reminders = new Map(); // a banner about an upload that has ended unfinished -> its collection

/** This tab's uploads by the ids of their jobs, oldest first. */
export const uploads = new Map();

/**
 * Start a job, and send it `files` in the background. Each is {id, file, buffers, units}.
 * `rejected` and `skipped` tell the job what was left out.
 */
export async function upload(collection, files, { rejected = [], skipped = 0, ...options }) {
  const expected = files.length;
  const job = await call("start_job", { collection, options: { ...options, expected } });
  for (const [banner, its] of reminders) if (its === collection) banner.remove();
  for (const earlier of uploads.values()) earlier.giveWayTo(collection, files);
  uploads.set(job.id, new Upload(job, files, rejected, skipped));
  uploads.get(job.id).send();
  return job;
}

/** Store files over the shapes that have their ids. Each keeps its units, unless given others. */
export function uploadVersions(collection, files) {
  return upload(collection, files, { replace: true });
}

class Upload {
  #banner = h("div", { role: "status" });
  #rejected;
  #skipped;
  #sent = 0;
  #isWaiting = false;
  isOpen = true;

  constructor(job, files, rejected, skipped) {
    [this.job, this.files, this.#rejected, this.#skipped] = [job, files, [...rejected], skipped];
    banners.append(this.#banner);
  }

  get missing() {
    return this.files.length - this.#sent;
  }

  /** Sends what is missing. If the server or the key is lost, it waits for the user to go on. */
  async send() {
    const job = this.job.id;
    this.#isWaiting = false;
    const bar = h("progress", { value: this.#sent, max: this.files.length });
    const text = `Uploading ${counted(this.files.length, "file")}. Keep this tab open.`;
    const sending = new AbortController();
    const stop = () => call("cancel_job", { job }).then(() => sending.abort());
    this.#show("info", h("label", null, text, bar), button("Stop", stop));
    try {
      while (this.missing) {
        const batch = nextBatch(this.files, this.#sent);
        this.#rejected.push(...(await sendBatch(job, batch, this.#sent, sending.signal)));
        if (sending.signal.aborted) throw new ApiError("it was cancelled", CONFLICT);
        bar.value = this.#sent += batch.length;
      }
      await call("close_job", { job, rejected: this.#rejected, skipped: this.#skipped });
      this.isOpen = false;
      this.#banner.remove();
    } catch (error) {
      const cause = error.status === NOT_FOUND ? "its collection was dropped" : error.message;
      this.#isWaiting = this.isOpen = !JOB_HAS_ENDED.includes(error.status);
      const goOn = button("Go on", () => this.send(), { kind: "primary" });
      if (this.isOpen) this.#show("warn", stoppage(cause, this.missing, this.files.length), goOn);
      else remind(this.#banner, this.job.collection, cause, this.missing, this.files.length);
    }
  }

  /** End, if it waits to send only what a new upload sends. */
  giveWayTo(collection, files) {
    if (!this.#isWaiting || collection !== this.job.collection) return;
    const ids = new Set(files.map(({ id }) => id));
    if (!this.files.slice(this.#sent).every(({ id }) => ids.has(id))) return;
    this.#isWaiting = this.isOpen = false;
    this.#banner.remove();
    callOnLeaving("close_job", { job: this.job.id, interrupted: true });
  }

  #show(tone, ...content) {
    fill(this.#banner, content).className = `banner ${tone} row`;
  }
}

function nextBatch(files, start) {
  const batch = files.slice(start, start + BATCH_FILES);
  let bytes = 0;
  return batch.filter(({ file }, place) => (bytes += file.size) <= BATCH_BYTES || place === 0);
}

/**
 * The files of the batch that cannot be stored, each with its reason.
 * The batch is named by its `start`, so that it counts once however often it is sent.
 */
async function sendBatch(job, batch, start, signal) {
  const [files, rejected] = [[], []];
  const reject = (entries, error) => {
    if (!(error instanceof DOMException || REFUSED_FILES.includes(error.status))) throw error;
    rejected.push(...entries.map(({ id }) => ({ id, reason: `not uploaded: ${error.message}` })));
  };
  for (const each of batch) {
    try {
      const content = await selfContained(each);
      files.push({ id: each.id, name: content.name, content, units: each.units || null });
    } catch (error) {
      reject([each], error);
    }
  }
  const values = { job, files, batch: String(start) };
  await call("upload_files", values, signal).catch((error) => reject(files, error));
  return rejected;
}

/** The file, packed with its buffers if it has any. Throws if one was moved since it was chosen. */
export async function selfContained({ file, buffers = [] }) {
  const parts = [{ name: file.name, content: file }, ...buffers];
  // To `fetch`, a file that cannot be read is the same as a server that cannot be reached.
  for (const { content } of parts) await content.slice(0, 1).arrayBuffer();
  return buffers.length ? fetchFile("pack_model", { file: parts[0], buffers }) : file;
}

function stoppage(cause, missing, total, advice = "") {
  const count = `${whole(missing)} of ${counted(total, "file")} ${missing === 1 ? "is" : "are"}`;
  return h("p", null, `The upload stopped: ${cause}. ${count} missing. ${advice}`);
}

/** Say in `banner` how to finish an upload, until the next one to its collection begins. */
function remind(banner, collection, cause, missing, total) {
  const again = link("Add files", href("add", { collection }));
  const dismissal = iconButton("close", "Dismiss", () => banner.remove());
  fill(banner, stoppage(cause, missing, total, HOW_TO_FINISH), again, dismissal);
  banner.className = "banner warn row";
  reminders.set(banner, collection);
}

/** A reload loses the files, so ask before it, and afterwards say what is missing. */
export function guardUploads() {
  const open = () => [...uploads.values()].filter((each) => each.isOpen);
  addEventListener("beforeunload", (event) => open().length && event.preventDefault());
  addEventListener("pagehide", () => {
    for (const { job } of open()) callOnLeaving("close_job", { job: job.id, interrupted: true });
    const lost = open().map(({ job, missing, files }) => [job.collection, missing, files.length]);
    remember("cut short", lost);
  });
  for (const [collection, missing, total] of recall("cut short", [])) {
    const banner = banners.appendChild(h("div", { role: "status" }));
    remind(banner, collection, "the page was left", missing, total);
  }
}

export const HOW_TO_FINISH = "Add the same files again: those that arrived are not stored twice.";
