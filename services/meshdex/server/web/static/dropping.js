// Files dropped or pasted on the page: one is searched with, and several are offered for adding.

import { loneModel } from "./choosing.js";
import { fill, h, icon } from "./dom.js";
import { searchWithFile } from "./queries.js";
import { currentRoute } from "./route.js";
import { selfContained } from "./uploads.js";
import { offerForAdding } from "./views/add.js";
import { toast } from "./widgets.js";

const SEARCHING = { text: "Drop a model or a picture to search", take: searchWithFile };
const curtain = document.getElementById("drop");
const isAdding = () => currentRoute().view === "add";
const hasFiles = (event) => event.dataTransfer.types.includes("Files");

/** `ownDrop` gives the present view's `page.drop`, if it has one. */
export function acceptDrops(ownDrop) {
  const drop = () => ownDrop() ?? SEARCHING;
  addEventListener("dragenter", (event) => {
    if (!hasFiles(event) || !curtain.hidden) return;
    const text = isAdding() ? "Drop files or folders to add" : drop().text;
    fill(curtain, h("p", null, icon("upload"), text)).hidden = false;
  });
  curtain.addEventListener("dragleave", () => (curtain.hidden = true));
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("paste", (event) => {
    const [file] = event.clipboardData.files;
    // Office programs copy text together with a picture of it.
    const isTyped = event.target.closest?.("input") && event.clipboardData.getData("text");
    if (file && !isTyped && !isAdding()) drop().take(file);
  });
  addEventListener("drop", (event) => {
    curtain.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    take(event.dataTransfer, drop()).catch(toast);
  });
}

async function take(transfer, drop) {
  // All must be read from the transfer before the first await, which empties it.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found = [];
  for (const { entry, file } of dropped) {
    if (entry?.isDirectory) await walk(entry, found);
    else found.push({ id: file.name, file });
  }
  const mayBeQuery = !isAdding() && !dropped.some(({ entry }) => entry?.isDirectory);
  const model = mayBeQuery && (await loneModel(found));
  if (model) drop.take(await selfContained(model));
  else offerForAdding(found);
}

async function walk(folder, found) {
  const reader = folder.createReader();
  for (let entries; (entries = await new Promise(reader.readEntries.bind(reader))).length;) {
    for (const entry of entries) {
      const id = entry.fullPath.slice(1);
      if (entry.isDirectory) await walk(entry, found);
      else found.push({ id, file: await new Promise(entry.file.bind(entry)) });
    }
  }
}
