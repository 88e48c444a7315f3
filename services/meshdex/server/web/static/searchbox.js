// The one box for every query: a name, words or holes to type, a file to choose, or a sketch to draw.

import { chooseFiles } from "./choosing.js";
import { h, icon } from "./dom.js";
import { chooseQuery, searchWithFile } from "./queries.js";
import { currentRoute, go, href } from "./route.js";
import { button, form, link } from "./widgets.js";

const HOLES = "4 M3 on a 31 square";

/** Without `hasLooks`, the collection cannot be searched by words, pictures or sketches. */
export function searchBox({ params, hasLooks }) {
  const input = h("input", {
    type: "search",
    name: "text",
    value: params.get("text") ?? params.get("words"),
    placeholder: hasLooks ? "A name, words or a file" : "A name or a file",
    "aria-label": "Search by name or words",
    enterkeyhint: "search",
  });

  const ask = (view, values) => go(view, { ...values, where: currentRoute().params.getAll("where") });
  const findHoles = () => ask("search", { text: input.value.trim() || HOLES, match: "holes" });

  function submit() {
    const typed = input.value.trim();
    if (typed && params.get("text") && params.get("match") === "holes") findHoles();
    else if (typed && hasLooks) ask("search", { text: typed });
    else ask("shapes", { words: typed });
  }

  const kinds = hasLooks ? "A model, a scan or a picture" : "A model or a scan";
  const tool = (symbol, title, label) => ({ symbol, kind: "quiet", title, "aria-label": label });
  const hasCamera = hasLooks && matchMedia("(pointer: coarse)").matches;
  return form(
    { class: "searchbox", role: "search" },
    submit,
    icon("search"),
    input,
    button("File", () => chooseQuery(), tool("upload", kinds, "Search with a file")),
    button("Holes", findHoles, tool("holes", `Typed holes: ${HOLES}`, "Search with typed holes")),
    hasCamera && button("Photo", takePhoto, tool("camera", "Take a photo", "Search with a photo")),
    hasLooks && link("Sketch", href("draw"), tool("pencil", "Draw it", "Search with a sketch")),
  );
}

function takePhoto() {
  chooseFiles({ accept: "image/*", capture: "environment" }, ([{ file }]) => searchWithFile(file));
}
