// A collection, a page at a time. Pages start at an id, so that the last is as quick as the first.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h, icon } from "../dom.js";
import { counted } from "../format.js";
import { go, href } from "../route.js";
import { form, heading, link, notice } from "../widgets.js";

const PAGE = 60;
const cameFrom = new Map(); // a page's link -> the link of the page before it

export async function shapes(element, { collection, collections, params, about, signal }) {
  const [after, from] = [params.get("after") ?? "", params.get("from") ?? ""];
  const ask = (name, values) => call(name, { collection, ...values }, signal);
  const [count, page, named] = await Promise.all([
    ask("count_shapes"),
    ask("list_shapes", { after: from || after, limit: PAGE }),
    from && ask("get_shape", { id: from }).catch(() => null),
  ]);
  const addOptions = { symbol: "plus", kind: count ? "" : "primary" };
  const adding = about.may_write && link("Add files", href("add"), addOptions);
  if (!count) {
    const others = collections.filter((name) => name !== collection).slice(0, 5);
    const open = (name) => link(`Open ${name}`, href("shapes", { collection: name }));
    const text = [
      "Models that are added here, or with ",
      h("code", null, "meshdex add"),
      ", appear on this page.",
    ];
    return fill(element, notice("cube", "No shapes yet", text, adding, others.map(open)));
  }
  const found = [named, ...page.shapes].filter(Boolean);
  const hint = "Click a shape, or drop a file anywhere, to find its like.";
  fill(
    element,
    heading(counted(count, "shape"), hint, jumpForm(from), adding),
    found.length
      ? h(
          "ul",
          { class: "grid" },
          found.map((shape) => card(shape)),
        )
      : notice("search", "Nothing here", `No id comes at or after “${from || after}”.`),
    pager(after, from, page.next),
  );
}

function jumpForm(from) {
  const label = "Jump to an id";
  const input = h("input", {
    type: "search",
    value: from,
    placeholder: label,
    "aria-label": label,
  });
  const jump = () => go("shapes", { from: input.value.trim() });
  return form({ class: "jump", role: "search" }, jump, icon("search"), input);
}

function pager(after, from, next) {
  const [here, following] = [href("shapes", { after, from }), href("shapes", { after: next })];
  if (next) cameFrom.set(following, here);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    (after || from) && link("First", href("shapes")),
    cameFrom.has(here) && link("Previous", cameFrom.get(here), { symbol: "back" }),
    next && link("Next", following, { symbol: "next", kind: "reversed" }),
  );
}
