// Files that the user chooses, as {id, file}. The id is the path from the chosen folder's parent.

import { call } from "./api.js";
import { h } from "./dom.js";
import { splitId } from "./format.js";
import { toast } from "./widgets.js";

const USD_LAYER = /\.usd[ac]?$/i;
const usdFiles = new WeakMap(); // a chosen layer -> the files that it names

/** Open the browser's dialogue. `chosen` is called unless the user cancels. */
export function chooseFiles(attributes, chosen) {
  const named = (file) => ({ id: file.webkitRelativePath || file.name, file });
  const onchange = () => input.files.length && chosen([...input.files].map(named));
  const input = h("input", { type: "file", ...attributes, onchange });
  input.click();
}

/** Ask for one model, and give it to `take`. With `multiple`, it may come with its side files. */
export function chooseModel(multiple, take) {
  async function chosen(all) {
    const model = await loneModel(all);
    if (!model) throw new Error("choose one file, or a glTF or USD file with those that it needs");
    await take(model);
  }
  chooseFiles({ multiple }, (all) => chosen(all).catch(toast));
}

/** The one of the files that needs all the others, if there is one. */
export async function loneModel(chosen) {
  return (await joinSideFiles(chosen)).find(({ buffers }) => buffers.length === chosen.length - 1);
}

/**
 * Each model gets as its `buffers` the side files that it needs. A .gltf file's leave the list. A
 * USD file's stay, since they are models too.
 */
export async function joinSideFiles(chosen) {
  const byId = new Map(chosen.map((each) => [each.id.normalize(), each]));
  const [joined, used] = [[], new Set()];
  for (const each of chosen) {
    const top = splitId(each.id.normalize()).folder;
    const needed = new Set([each]);
    // This loop also visits what is added to the set. The server says which files are missing.
    for (const { id, file } of chosen.length > 1 ? needed : [])
      for (const path of await namedFiles(file))
        for (const folder of [splitId(id).folder, top]) {
          const found = plainPath(folder + path);
          if (found.startsWith(top) && byId.has(found)) needed.add(byId.get(found));
        }
    needed.delete(each);
    const named = ({ id, file }) => ({ name: id.normalize().slice(top.length), content: file });
    joined.push({ ...each, buffers: [...needed].map(named) });
    if (!USD_LAYER.test(each.id)) for (const { id } of needed) used.add(id);
  }
  return joined.filter(({ id }) => !used.has(id));
}

/** The path without `.` and `..`. */
function plainPath(path) {
  const parts = [];
  for (const part of path.normalize().split("/"))
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(part);
  return parts.join("/");
}

/** The paths, from its folder, of the side files that a file names. */
async function namedFiles(file) {
  if (!USD_LAYER.test(file.name)) return bufferPaths(file);
  const asked = { file: { name: file.name, content: file } };
  if (!usdFiles.has(file)) usdFiles.set(file, await call("list_usd_files", asked));
  return usdFiles.get(file);
}

async function bufferPaths(file) {
  if (!/\.gltf$/i.test(file.name)) return [];
  const pathOf = (uri) => decodeURIComponent(uri).replaceAll("\\", "/");
  try {
    const uris = JSON.parse(await file.text()).buffers.map(({ uri }) => uri);
    return uris.filter((uri) => uri && !uri.startsWith("data:")).map(pathOf);
  } catch {
    return []; // the server says what is wrong with it
  }
}

export function tooLarge(name, about) {
  return `${name} is too large: the limit is ${about.max_file_bytes / 1e9} GB`;
}
