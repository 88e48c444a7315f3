// Edits a shape's metadata. Only what the user changed is written.

import { call } from "../api.js";
import { h } from "../dom.js";
import { plain } from "../format.js";
import { ask, button, iconButton } from "../widgets.js";

/** Whether the user saved. */
export function editMetadata({ id, metadata }, collection) {
  const list = h("div", { class: "metadata" });
  const rows = new Set();

  function addRow(oldKey = "", oldValue = undefined) {
    const input = (label, value) =>
      h("input", { value, placeholder: label, "aria-label": label, autocapitalize: "off" });
    const [key, text] = [input("Key", oldKey), input("Value", plain(oldValue))];
    const row = { key, text, oldKey, oldValue, oldText: text.value };
    const remove = () => rows.delete(row) && element.remove();
    const element = h("div", null, key, text, iconButton("close", `Delete ${oldKey}`, remove));
    rows.add(row);
    list.append(element);
    return key;
  }

  for (const [key, value] of Object.entries(metadata)) addRow(key, value);
  if (!rows.size) addRow();
  const more = button("Add a key", () => addRow().focus(), { symbol: "plus", kind: "quiet" });
  const save = () => call("update_shape", { collection, id, metadata: patchOf(rows, metadata) });
  return ask({ title: `Metadata of ${id}`, label: "Save" }, save, list, h("div", null, more));
}

/** Each key that was changed, with null for those that were deleted. */
function patchOf(rows, before) {
  const patch = new Map(Object.keys(before).map((key) => [key, null]));
  const seen = new Set();
  for (const { key, text, oldKey, oldValue, oldText } of rows) {
    const name = key.value === oldKey ? oldKey : key.value.trim();
    if (!name && !text.value) continue;
    if (!name) throw new Error(`the value “${text.value}” has no key`);
    if (seen.has(name)) throw new Error(`the key “${name}” is given twice`);
    seen.add(name);
    if (text.value !== oldText) patch.set(name, valueOf(text.value.trim(), oldValue));
    else if (name === oldKey) patch.delete(name);
    else patch.set(name, oldValue ?? "");
  }
  return Object.fromEntries(patch);
}

/** Text stays text. Otherwise it is read as JSON, unless that would respell it, as with 1.10. */
function valueOf(text, oldValue) {
  if (typeof oldValue === "string") return text;
  try {
    const value = JSON.parse(text);
    const isFaithful = typeof value !== "number" || String(value) === text;
    const wasNumber = typeof oldValue === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    return value !== null && (isFaithful || wasNumber) ? value : text;
  } catch {
    return text;
  }
}
