// The box in the top bar, which searches by what the user types. Beside it is the way to draw.

import { h, icon } from "./dom.js";
import { go, href } from "./route.js";
import { form, link } from "./widgets.js";

export function searchBox({ params }) {
  const input = h("input", {
    type: "search",
    name: "text",
    value: params.get("text") ?? "",
    placeholder: "Describe a shape",
    "aria-label": "Search by words",
    enterkeyhint: "search",
  });
  const submit = () => input.value.trim() && go("search", { text: input.value.trim() });
  const label = "Search with a sketch";
  const draw = { symbol: "pencil", kind: "quiet", title: label, "aria-label": label };
  const attributes = { class: "searchbox", role: "search" };
  return form(attributes, submit, icon("search"), input, link("", href("draw"), draw));
}
