// The query that a URL names: a stored shape by id, words, or a file that this tab was given.

import { ApiError } from "./api.js";
import { chooseModel, tooLarge } from "./choosing.js";
import { hasSuffix } from "./format.js";
import { recall, remember } from "./memory.js";
import { currentRoute, go, reload } from "./route.js";
import { selfContained } from "./uploads.js";
import { fromBase64 } from "./viewer/painter.js";
import { UNITS, button, field, notice, select } from "./widgets.js";

const KEPT_FILES = 20;
const REMEMBERED_BYTES = 3e6; // in base64, most of what a browser lets a tab remember
const files = new Map();

/** Hold a file, and give the token by which URLs name it. */
export function keep(file, token = newToken()) {
  files.set(token, file);
  if (files.size > KEPT_FILES) files.delete(files.keys().next().value);
  rememberFile(file, token).catch(console.warn); // the search says if it cannot be read
  return token;
}

export const newToken = () => Math.random().toString(36).slice(2, 10);

/** The latest small files last through a reload. Of the others, only the name and size do. */
async function rememberFile(file, token) {
  const { name, size } = file;
  const base64 = size <= REMEMBERED_BYTES && (await toBase64(file));
  const others = recall("files", []).filter((each) => each.token !== token);
  const latest = [{ token, name, size, base64 }, ...others].slice(0, KEPT_FILES);
  let room = REMEMBERED_BYTES;
  for (const each of latest) if (each.base64 && (room -= each.size) < 0) each.base64 = false;
  remember("files", latest);
}

function toBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

const remembered = (token) => recall("files", []).find((each) => each.token === token) ?? {};

function fileOf(token) {
  const { name, base64 } = !files.has(token) && remembered(token);
  if (base64) files.set(token, new File([fromBase64(base64)], name));
  return files.get(token);
}

/** The URL's own file, if it was lost, gets its units, filters and marks back. No other does. */
export function searchWithFile(file, options = {}) {
  const token = currentRoute().params.get("file");
  const lost = token && !fileOf(token) && remembered(token);
  if (lost?.name !== file.name || lost.size !== file.size)
    return go("search", { file: keep(file), ...options });
  keep(file, token);
  reload();
}

/** Ask for one file, or a model with its side files, and give it to `take`. */
export function chooseQuery(take = searchWithFile) {
  chooseModel(true, async (model) => take(await selfContained(model)));
}

export function unitsField(units, changed) {
  return field("Units, if the file names none", select(UNITS, units, changed));
}

export function lostFile() {
  const choose = button("Choose a file", () => chooseQuery(), {
    symbol: "upload",
    kind: "primary",
  });
  const { name } = remembered(currentRoute().params.get("file"));
  const text = name
    ? `This tab could not keep ${name}. Choose it again to go on, or another file to start afresh.`
    : "This link was made in another tab, and a file to search with is never stored.";
  return notice("upload", "The file of this search is gone", text, choose);
}

/**
 * {name, ref, link, isLook}: `ref` names the query to the server, and `link` in a URL. A look is
 * words or a picture, and no shape. Null if the file is lost.
 */
export function queryOf(params, about) {
  const [id, token, units] = ["id", "file", "units"].map((name) => params.get(name) ?? "");
  if (id) return { name: id, ref: { id }, link: { id } };
  const text = params.get("text");
  if (text) return { name: text, ref: { text }, link: { text }, isLook: true };
  const content = fileOf(token);
  if (!content) return null;
  if (content.size > about.max_file_bytes) throw new ApiError(tooLarge(content.name, about));
  const { name } = content;
  const isLook = hasSuffix(name, about.picture_suffixes);
  const box = params.get("box") ?? "";
  const ref = { file: { name, content, units }, ...(box && { box: box.split(",").map(Number) }) };
  return { name, ref, link: { file: token, units, box }, isLook };
}
