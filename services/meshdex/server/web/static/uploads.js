// Sends files to jobs. An upload goes on in every view, and shows in a banner above them all.

import { ApiError, NOT_FOUND, call, callOnLeaving, fetchFile } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, whole } from "./format.js";
import { href } from "./route.js";
import { button, iconButton, link } from "./widgets.js";

const BATCH_FILES = 64;
const BATCH_BYTES = 32 << 20;
const REFUSED_FILES = [400, 413, 422];
const CONFLICT = 409;
const JOB_HAS_ENDED = [NOT_FOUND, CONFLICT];
const CUT_SHORT = "meshdex-cut-short";
const banners = document.getElementById("uploads");
const reminders = new Map(); // a banner about an upload that a reload cut short -> its collection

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
      this.isOpen = !JOB_HAS_ENDED.includes(error.status);
      const goOn = button("Go on", () => this.send(), { kind: "primary" });
      const words = h("p", null, stoppage(error.message, this.missing, this.files.length));
      this.#show("warn", words, this.isOpen ? goOn : dismissal(this.#banner));
    }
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

function stoppage(cause, missing, total) {
  const count = `${whole(missing)} of ${counted(total, "file")} ${missing === 1 ? "is" : "are"}`;
  return `The upload stopped: ${cause}. ${count} missing.`;
}

function dismissal(banner) {
  return iconButton("close", "Dismiss", () => banner.remove());
}

/** A reload loses the files, so ask before it, and afterwards say what is missing. */
export function guardUploads() {
  const open = () => [...uploads.values()].filter((each) => each.isOpen);
  addEventListener("beforeunload", (event) => open().length && event.preventDefault());
  addEventListener("pagehide", () => {
    for (const { job } of open()) callOnLeaving("close_job", { job: job.id, interrupted: true });
    const lost = open().map(({ job, missing, files }) => [job.collection, missing, files.length]);
    sessionStorage.setItem(CUT_SHORT, JSON.stringify(lost));
  });
  for (const [collection, missing, total] of JSON.parse(sessionStorage.getItem(CUT_SHORT)) ?? []) {
    const banner = h("div", { class: "banner warn row", role: "status" });
    const words = h("p", null, stoppage("the page was left", missing, total), " ", HOW_TO_FINISH);
    const again = link("Add files", href("add", { collection }));
    reminders.set(banner, collection);
    banners.append(fill(banner, words, again, dismissal(banner)));
  }
}

export const HOW_TO_FINISH = "Add the same files again: those that arrived are not stored twice.";
