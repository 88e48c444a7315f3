// Files that the user chooses, as {id, file}. The id is the path from the chosen folder's parent.

import { h } from "./dom.js";
import { splitId } from "./format.js";
import { toast } from "./widgets.js";

/** Open the browser's dialogue. `chosen` is called unless the user cancels. */
export function chooseFiles(attributes, chosen) {
  const named = (file) => ({ id: file.webkitRelativePath || file.name, file });
  const onchange = () => input.files.length && chosen([...input.files].map(named));
  const input = h("input", { type: "file", ...attributes, onchange });
  input.click();
}

/** Ask for one model, and give it to `take`. With `multiple`, it may be a .gltf and its buffers. */
export function chooseModel(multiple, take) {
  async function chosen(all) {
    const [first, ...others] = await joinBuffers(all);
    if (others.length) throw new Error("choose one file, or a .gltf file with its buffers");
    await take(first);
  }
  chooseFiles({ multiple }, (all) => chosen(all).catch(toast));
}

/** Each .gltf file gets as its `buffers` the files that it names, and those leave the list. */
export async function joinBuffers(chosen) {
  const byId = new Map(chosen.map((each) => [each.id.normalize(), each]));
  const [joined, used] = [[], new Set()];
  for (const each of chosen) {
    const buffers = [];
    for (const name of await bufferPaths(each.file)) {
      const buffer = byId.get((splitId(each.id).folder + name).normalize());
      if (!buffer) continue; // the server says which is missing
      buffers.push({ name, content: buffer.file });
      used.add(buffer.id);
    }
    joined.push({ ...each, buffers });
  }
  return joined.filter(({ id }) => !used.has(id));
}

async function bufferPaths(file) {
  if (!/\.gltf$/i.test(file.name)) return [];
  const pathOf = (uri) => decodeURIComponent(uri).replaceAll("\\", "/").replace(/^\.\//, "");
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
