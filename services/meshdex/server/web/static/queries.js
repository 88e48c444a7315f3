// The query that a URL names: a stored shape by id, words, or a file that this tab was given.

import { ApiError } from "./api.js";
import { chooseFiles, tooLarge } from "./choosing.js";
import { go } from "./route.js";

const KEPT_FILES = 20;
const files = new Map();

export function searchWithFile(file, options = {}) {
  const token = Math.random().toString(36).slice(2, 10);
  files.set(token, file);
  if (files.size > KEPT_FILES) files.delete(files.keys().next().value);
  go("search", { file: token, ...options });
}

export function chooseQueryFile() {
  chooseFiles({}, ([{ file }]) => searchWithFile(file));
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
  const isLook = about.picture_suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
  return { name, ref: { file: { name, content, units } }, link: { file: token, units }, isLook };
}
