// The shape that a URL names: a stored one by id, or a file that this tab was given.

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

/** {name, ref, link}: `ref` names the shape to the server, and `link` in a URL. Null if lost. */
export function queryOf(params, about) {
  const [id, token, units] = ["id", "file", "units"].map((name) => params.get(name) ?? "");
  if (id) return { name: id, ref: { id }, link: { id } };
  const content = files.get(token);
  if (!content) return null;
  if (content.size > about.max_file_bytes) throw new ApiError(tooLarge(content.name, about));
  const { name } = content;
  return { name, ref: { file: { name, content, units } }, link: { file: token, units } };
}
