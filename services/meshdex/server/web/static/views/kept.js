// What is kept for 30 days: a shape's earlier versions, and the metadata of removed shapes.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { moment, plain } from "../format.js";
import { go, href, reload } from "../route.js";
import { ask, button, facts, heading, link, notice } from "../widgets.js";

const PAGE = 100;

/** An element that fills itself, if the shape has earlier versions. */
export function earlierVersions({ id }, { collection, about, signal }) {
  const revert = (key) => call("revert_shape", { collection, id, key }).then(() => go("add"));
  const row = ({ name, removed, key }) =>
    h(
      "li",
      null,
      h("p", null, name, h("span", { class: "muted" }, `, replaced ${moment(removed)}`)),
      about.may_write && [
        button("Bring back", () => revert(key)),
        button("Delete", () => purge(collection, { ids: [key] }, `this version of ${id}`)),
      ],
    );
  const section = h("details", { hidden: true });
  call("list_versions", { collection, id }, signal).then((versions) => {
    const title = h("summary", null, `Earlier versions (${versions.length})`);
    fill(section, title, h("ul", { class: "rows" }, versions.map(row))).hidden = !versions.length;
  }, console.warn);
  return section;
}

export async function removed(element, { collection, params, about, signal }) {
  const asked = { collection, after: params.get("after") ?? "", limit: PAGE };
  const { shapes, next } = await call("list_removed", asked, signal);
  const row = ({ id, name, metadata, removed, key }) => {
    const values = Object.entries(metadata).map(([each, value]) => [each, plain(value)]);
    return h(
      "li",
      null,
      h("p", null, h("strong", null, id), h("span", { class: "muted" }, ` ${moment(removed)}`)),
      about.may_write && button("Delete", () => purge(collection, { ids: [key] }, id)),
      facts([name && ["Name", name], ...values]),
    );
  };
  const kept = "all of this, all earlier versions, and the files that failed";
  const all = () => purge(collection, { everything: true }, kept);
  const note = "Metadata is kept for 30 days, and returns with its file or body.";
  fill(
    element,
    heading("Removed", note, about.may_write && button("Delete all", all)),
    shapes.length ? h("ul", { class: "rows" }, shapes.map(row)) : notice("check", "Nothing is kept"),
    next && link("Next", href("removed", { after: next }), { symbol: "next", kind: "reversed" }),
  );
}

async function purge(collection, which, what) {
  const question = { title: `Delete ${what}?`, label: "Delete for good", kind: "danger" };
  const act = () => call("purge_shapes", { collection, ...which });
  if (await ask(question, act, h("p", null, "This cannot be undone."))) reload();
}
