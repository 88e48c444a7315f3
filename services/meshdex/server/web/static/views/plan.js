// Which files, archives and folders can go. Only `meshdex tidy` moves them, where they lie.

import { download } from "../api.js";
import { h } from "../dom.js";
import { capitalised, counted, inBytes, splitId } from "../format.js";
import { button, inSteps } from "../widgets.js";

const STEP = 10;

export function tidyPlan(plan, collection) {
  const moves = plan.steps.filter((step) => step.action === "move");
  const title = moves.length
    ? `${counted(moves.length, "item")} can go, which saves ${inBytes(plan.bytes_saved)}`
    : "Nothing can go";
  const save = () => download("get_plan_table", { plan });
  const options = `--to aside --server HOST:PORT --collection ${collection}`;
  const command = h("code", null, `meshdex tidy plan.csv ${options}`);
  const unseen =
    `The server may not look into the folders of ${counted(plan.unseen, "file")}, so those folders ` +
    "and their archives stay. For a full plan, start it with “--root FOLDER”, or run “meshdex " +
    "duplicates --plan plan.csv” where the files lie. Uploaded files cannot be moved.";
  return h(
    "section",
    { class: "panel plan" },
    h(
      "div",
      { class: "order row" },
      h("h2", null, title),
      button("Download the plan", save, { symbol: "download" }),
    ),
    plan.unseen > 0 && h("p", { class: "banner info" }, unseen),
    inSteps(h("ul", { class: "rows" }), moves, STEP, move),
    moves.length > 0 && h("p", { class: "muted" }, "To move them aside, run ", command),
  );
}

function move({ path, kind, bytes, keeper, verdict, reason }) {
  const place = (location) => {
    const { folder, name } = splitId(location);
    return [h("strong", null, name), h("small", null, folder)];
  };
  const why = h("small", null, `${capitalised(verdict)}: ${reason}.`);
  return h(
    "li",
    null,
    h("p", null, `${capitalised(kind)} `, place(path), h("small", null, inBytes(bytes))),
    h("p", null, keeper && ["Keep ", place(keeper)], why),
  );
}
