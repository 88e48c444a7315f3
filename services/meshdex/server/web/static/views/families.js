// Families of like shapes: all of them by their typical members, or the members of one.

import { call } from "../api.js";
import { card } from "../cards.js";
import { fill, h } from "../dom.js";
import { counted, moment, whole } from "../format.js";
import { amend, href } from "../route.js";
import { findings, findingsList, scopeOf, surveyProgress } from "../surveys.js";
import { badge, button, field, heading, inSteps, link, notice, select } from "../widgets.js";
import { whereControls } from "./filters.js";

const PAGE = 60;
const BREADTHS = [
  ["0.3", "Narrow"],
  ["", "Usual"],
  ["3", "Broad"],
];

export async function families(element, page) {
  const { collection, params, about, signal } = page;
  if (params.has("family")) return members(element, page);
  const asked = { where: params.getAll("where"), breadth: params.get("breadth") ?? "" };
  const [found, { progress, follow }] = await Promise.all([
    findings("families", { collection, limit: PAGE }, signal),
    surveyProgress("families", "Sorting into families", page),
  ]);
  const plan = { where: asked.where, breadth: Number(asked.breadth || 1) };
  const start = async () => follow(await call("start_families", { collection, plan }, signal));
  const breadths = select(BREADTHS, asked.breadth, (breadth) => amend({ breadth }));
  const controls = [field("Breadth", breadths), whereControls(asked.where, new Map(), amend)];
  fill(
    element,
    heading(
      "Families",
      "Groups of like shapes, each shown by its most typical member.",
      link("Suggest labels", href("suggestions")),
      about.may_write && button("Sort into families", start, { kind: "primary" }),
    ),
    about.may_write && h("div", { class: "filters" }, controls),
    progress,
    found ? overview(found, page) : notice("copies", "Not sorted yet", "Sorting changes no shape."),
  );
}

function overview(found, page) {
  const { job, plan, total } = found;
  const count = `${whole(total)} ${total === 1 ? "family" : "families"} ${scopeOf(plan.where)}`;
  const family = ({ ids, typical }, number) =>
    card(
      { id: typical },
      {
        to: href("families", { job: job.id, family: number + 1 }),
        footer: badge(ids.length > 1 ? counted(ids.length, "shape") : "on its own"),
      },
    );
  return [
    h("p", { class: "summary", role: "status" }, `${count.trim()}, as of ${moment(job.created)}`),
    findingsList("families", found, h("ul", { class: "grid" }), family, page),
  ];
}

async function members(element, { collection, params, signal }) {
  const [job, number] = [params.get("job") ?? "", Number(params.get("family"))];
  const asked = { collection, job, start: number - 1, limit: 1 };
  const [family] = (await call("list_families", asked, signal)).families;
  const back = link("All families", href("families"), { symbol: "back" });
  if (!family) return fill(element, notice("search", "There is no such family", "", back));
  const among = family.ids.map((id) => ({ id }));
  const member = (id) => card({ id }, { among, footer: id === family.typical && badge("typical") });
  const note = `${counted(family.ids.length, "shape")}, the most typical first.`;
  fill(
    element,
    heading(`Family ${number}`, note, back),
    inSteps(h("ul", { class: "grid" }), family.ids, PAGE, member),
  );
}
