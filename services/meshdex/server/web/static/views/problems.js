// A job's failures and warnings, each failure with the way to mend it.

import { call } from "../api.js";
import { chooseModel } from "../choosing.js";
import { fill, h } from "../dom.js";
import { counted, hasSuffix, splitId } from "../format.js";
import { uploadVersions, uploads } from "../uploads.js";
import { button } from "../widgets.js";

const PAGE = 100;
// The server's advice where an id is taken. Here a button does what it says.
const CLASH = /: (choose another id or prefix, or )?pass replace to .*/s;
const WITH_SIDE_FILES = [".gltf", ".usd", ".usda", ".usdc"]; // these are downloaded as a zip

export function warningList(job, open, page) {
  return problems(job, "warnings", counted(job.warnings, "warning"), open, page, reasonRow);
}

function reasonRow({ id, reason }) {
  const prefix = `${splitId(id).name}: `;
  const words = reason.startsWith(prefix) ? reason.slice(prefix.length) : reason;
  return [h("dt", null, id), h("dd", null, words)];
}

/** `changed` is called when a new version has been sent, and `retry` when "Retry" is pressed. */
export function failureList(job, open, page, { changed, retry }) {
  const { may_write: mayWrite } = page.about;
  const held = new Map(uploads.get(job.id)?.files.map((each) => [each.id, each]));
  const places = new Map(); // a listed id that is taken -> where its button is
  const sent = new Set();
  const isWaiting = (id) => held.has(id) && !sent.has(id);
  const offerAll = () => (storeAll.hidden = [...places.keys()].filter(isWaiting).length < 2);

  async function store(files) {
    await uploadVersions(job.collection, files);
    for (const { id } of files) sent.add(id);
    for (const [id, place] of places) fill(place, clashAction(id));
    offerAll();
    await changed();
  }

  /** Also those that are not listed yet. */
  async function storeEach() {
    const ids = new Set();
    let after = 0;
    do {
      const { failures, next } = await call("list_failures", { job: job.id, after }, page.signal);
      for (const { id, reason } of failures) if (CLASH.test(reason) && isWaiting(id)) ids.add(id);
      after = next;
    } while (after);
    await store([...ids].map((id) => held.get(id)));
  }

  function clashAction(id) {
    if (sent.has(id)) return h("span", { class: "good" }, "Sent as a new version.");
    if (held.has(id)) return button("Store the new version", () => store([held.get(id)]));
    const choose = () => chooseVersion(id, page.about, (chosen) => store([chosen]));
    return button("Choose the new version", choose);
  }

  function clashRow(id, reason) {
    const place = h("span", null, clashAction(id));
    places.set(id, place);
    offerAll();
    const cause = reason.startsWith(id) ? reason.replace(CLASH, "") : "another version is stored";
    return [h("dt", null, id), h("dd", { class: "row" }, cause, mayWrite && place)];
  }

  function row({ id, reason, unsupported }) {
    if (CLASH.test(reason)) return clashRow(id, reason);
    if (!unsupported && !reason.startsWith("not uploaded")) retryAll.hidden = false;
    return reasonRow({ id, reason });
  }

  const retryAll = button("Retry", retry, { hidden: true });
  const storeAll = button("Store all these new versions", storeEach, { hidden: true });
  const actions = mayWrite && [storeAll, retryAll];
  return problems(job, "failures", "What went wrong", open, page, row, actions);
}

/** Ask for the file to store under `id`. A model may be chosen together with its side files. */
export function chooseVersion(id, { suffixes }, chosen) {
  chooseModel(hasSuffix(id, WITH_SIDE_FILES), (model) => {
    const { name } = model.file;
    // The server would store an archive's members as new shapes under this id.
    if (!hasSuffix(name, [...suffixes, ...WITH_SIDE_FILES.map((each) => `${each}.zip`)])) {
      const advice = "To store an archive's new versions, add it with “Replace” ticked.";
      throw new Error(`choose one model: ${name} is none. ${advice}`);
    }
    return chosen({ ...model, id });
  });
}

function problems(job, kind, title, open, { signal }, row, actions) {
  const list = h("dl", { class: "failures" });
  let after = 0;

  async function extend() {
    const page = await call(`list_${kind}`, { job: job.id, after, limit: PAGE }, signal);
    list.append(...page[kind].flatMap(row));
    after = page.next;
    more.hidden = !after;
  }

  const more = button("Show more", extend);
  const ontoggle = () => list.firstChild || more.click();
  const buttons = h("div", { class: "row" }, more, actions);
  return h("details", { open, ontoggle }, h("summary", null, title), list, buttons);
}
