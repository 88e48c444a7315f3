// Groups of copies. Finding them is costly, so it waits for a click and its result is kept.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, moment } from "../format.js";
import { go } from "../route.js";
import { badge, button, checkbox, heading, inSteps, load, notice } from "../widgets.js";
import { toneOf } from "./compare.js";
import { compareLink } from "./hits.js";

const KINDS = { rescaled: "Rescaled", mirrored: "Mirrored", "near variant": "Near variants" };
const found = new Map();

export function duplicates(element, page) {
  const results = h("div");
  const boxes = h("div", { class: "row", role: "group", "aria-label": "Also group" });
  let include, finding;
  const request = () => ({ collection: page.collection, include });

  function find() {
    finding?.abort();
    finding = new AbortController();
    const [asked, signal] = [request(), AbortSignal.any([page.signal, finding.signal])];
    const texts = ["Comparing shapes. A large collection takes minutes.", "The search failed"];
    load(results, signal, texts, async () => {
      const result = { groups: await call("find_duplicates", asked, signal), at: Date.now() };
      found.set(JSON.stringify(asked), result);
      return groupList(result);
    });
  }

  page.update = (params) => {
    finding?.abort();
    include = Object.keys(KINDS).filter((kind) => params.getAll("include").includes(kind));
    for (const box of boxes.querySelectorAll("input")) box.checked = include.includes(box.name);
    const kept = found.get(JSON.stringify(request()));
    const text =
      "Identical files and same shapes are always grouped, however they are turned or meshed.";
    fill(
      results,
      kept ? groupList(kept) : notice("copies", "Find the copies in this collection", text),
    );
    results.ariaBusy = null;
    return true;
  };

  const choose = () =>
    go("duplicates", { include: [...boxes.querySelectorAll(":checked")].map((box) => box.name) });
  const box = ([name, label]) => checkbox(label, false, choose, { name });
  fill(boxes, Object.entries(KINDS).map(box));
  const start = button("Find duplicates", find, { kind: "primary" });
  fill(element, heading("Duplicates", "Nothing is ever deleted here.", boxes, start), results);
  page.update(page.params);
}

function groupList({ groups, at }) {
  if (!groups.length)
    return notice("check", "No duplicates", "Each shape is the only one of its kind.");
  const copies = groups.reduce((sum, group) => sum + group.ids.length - 1, 0);
  const summary = `${counted(groups.length, "group")}, with ${counted(copies, "extra shape")}`;
  return [
    h("p", { class: "summary", role: "status" }, `${summary}, as of ${moment(at)}`),
    inSteps(h("div", { class: "groups" }), groups, 24, group),
  ];
}

function group({ ids, verdicts }) {
  const members = ids.map((id, place) => ({ id, verdict: verdicts[place] }));
  const member = ({ id, verdict }) =>
    card(
      { id },
      {
        footer: verdict
          ? [badge(verdict, toneOf(verdict)), compareLink({ id: ids[0], with: id })]
          : badge("reference"),
      },
    );
  const title = h("h2", null, counted(ids.length, "shape"));
  return h(
    "section",
    { class: "group" },
    title,
    inSteps(h("ul", { class: "grid" }), members, 12, member),
  );
}
