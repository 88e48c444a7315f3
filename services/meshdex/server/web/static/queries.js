// The query that a URL names: a stored shape by id, words, or a file that this tab was given.

import { ApiError } from "./api.js";
import { chooseModel, tooLarge } from "./choosing.js";
import { hasSuffix } from "./format.js";
import { currentRoute, go, reload } from "./route.js";
import { selfContained } from "./uploads.js";
import { button, notice } from "./widgets.js";

const KEPT_FILES = 20;
const files = new Map();

/** Hold a file, and give the token by which URLs name it. */
export function keep(file, token = Math.random().toString(36).slice(2, 10)) {
  files.set(token, file);
  if (files.size > KEPT_FILES) files.delete(files.keys().next().value);
  return token;
}

/** If the URL's own file is lost, this takes its place, so that its filters and marks stay. */
export function searchWithFile(file, options = {}) {
  const token = currentRoute().params.get("file");
  if (!token || files.has(token)) return go("search", { file: keep(file), ...options });
  keep(file, token);
  reload();
}

/** Ask for one file, or a model with its side files, and give it to `take`. */
export function chooseQuery(take = searchWithFile) {
  chooseModel(true, async (model) => take(await selfContained(model)));
}

export function lostFile() {
  const choose = button("Choose a file", () => chooseQuery(), {
    symbol: "upload",
    kind: "primary",
  });
  const text = "A file to search with is never stored. Your filters and marks are kept for it.";
  return notice("upload", "Choose the file again", text, choose);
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
  const content = files.get(token);
  if (!content) return null;
  if (content.size > about.max_file_bytes) throw new ApiError(tooLarge(content.name, about));
  const { name } = content;
  const isLook = hasSuffix(name, about.picture_suffixes);
  const box = params.get("box") ?? "";
  const ref = { file: { name, content, units }, ...(box && { box: box.split(",").map(Number) }) };
  return { name, ref, link: { file: token, units, box }, isLook };
}
