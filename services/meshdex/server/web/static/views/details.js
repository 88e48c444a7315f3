// What is known of a stored shape, and what can be done with it.

import { call, download } from "../api.js";
import { ownName } from "../cards.js";
import { h } from "../dom.js";
import { length, plain, rounded, splitId, whole } from "../format.js";
import { go, href, leaveRemoved, reload } from "../route.js";
import { uploadVersions } from "../uploads.js";
import { ask, button, facts, link, warnings } from "../widgets.js";
import { earlierVersions } from "./kept.js";
import { editMetadata } from "./metadata.js";
import { partsLink } from "./parts.js";
import { chooseVersion } from "./problems.js";

export function storedDetails(shape, { collection, about, params, signal }) {
  const { folder, name } = splitId(shape.id);
  const { id } = shape;
  const holder = h("a", { href: href("search", { id: shape.file }) }, shape.file);
  const metadata = Object.entries(shape.metadata).map(([key, value]) => [key, plain(value)]);
  const save = () => download("get_file", { collection, id });
  const saveBody = () => download("extract_shape", { collection, shape: { id } }, signal);
  return h(
    "div",
    { class: "about" },
    h("div", null, h("h1", null, ownName(shape) ?? name), folder && h("p", { class: "muted" }, folder)),
    shape.body && h("p", null, `Body ${shape.body} of `, holder),
    h(
      "div",
      { class: "actions" },
      button("Download the original", save, { symbol: "download" }),
      link("Compare…", href("compare", { id })),
      !shape.body && partsLink({ id }),
      shape.body && button("Download this body", saveBody, { symbol: "download" }),
    ),
    about.may_write && h("div", { class: "actions edits" }, edits(shape, collection, about)),
    warnings(shape.warnings),
    h(
      "details",
      { open: params.get("match") !== "holes" && !matchMedia("(max-width: 860px)").matches },
      h("summary", null, "Details"),
      metadata.length > 0 && facts(metadata),
      measurements(shape),
    ),
    !shape.body && earlierVersions(shape, { collection, about, signal }),
  );
}

function measurements(shape) {
  const { units } = shape;
  const [long, middle, short] = shape.extents.toSorted((a, b) => b - a);
  return facts([
    shape.body && ["Quantity", whole(shape.quantity)],
    ["Dimensions", `${rounded(long)} × ${rounded(middle)} × ${length(short, units)}`],
    ["Area", length(shape.area, units && `${units}²`)],
    shape.volume && ["Volume", length(shape.volume, units && `${units}³`)],
    ["Triangles", whole(shape.triangles)],
    shape.source && ["Source", shape.source],
  ]);
}

function edits(shape, collection, about) {
  const { id, body, parts } = shape;

  async function remove() {
    const lost = `Its metadata${parts ? ", its bodies" : ""} and its stored files go too.`;
    const act = () => call("remove_shapes", { collection, ids: [id] });
    const question = { title: `Remove ${id}?`, label: "Remove the shape", kind: "danger" };
    if (await ask(question, act, h("p", null, `${lost} This cannot be undone.`))) leaveRemoved(id);
  }

  async function replaceWith(chosen) {
    const question = { title: `Replace ${id} with ${chosen.file.name}?`, label: "Replace" };
    const kept = "Its metadata and units stay. The present file can be brought back for 30 days.";
    if (await ask(question, () => uploadVersions(collection, [chosen]), h("p", null, kept)))
      go("add");
  }

  const replace = () => chooseVersion(id, about, replaceWith);
  const edit = async () => (await editMetadata(shape, collection)) && reload();
  return [
    button("Edit metadata", edit),
    !body && [button("New version", replace), button("Remove", remove)], // a body has no file
  ];
}
