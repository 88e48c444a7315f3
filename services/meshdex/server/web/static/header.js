// The bar at the top: the search box, sections, collection, theme and key.

import { key } from "./api.js";
import { fill, h } from "./dom.js";
import { go, href, reload } from "./route.js";
import { searchBox } from "./searchbox.js";
import { iconButton, redrawWithFocus, select } from "./widgets.js";

const THEME = "meshdex-theme";
const SECTIONS = [
  ["shapes", "Shapes", "search", "draw", "parts", "add"],
  ["compare", "Compare"],
  ["families", "Families", "suggestions"],
  ["duplicates", "Duplicates"],
  ["jobs", "Jobs", "keys"],
  ["quality", "Quality"],
];
const root = document.documentElement;
const bar = document.getElementById("top");

root.style.colorScheme = localStorage.getItem(THEME) ?? "";

function switchTheme() {
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches
    ? ["dark", "light"]
    : ["light", "dark"];
  root.style.colorScheme = (root.style.colorScheme || system) === system ? other : "";
  localStorage.setItem(THEME, root.style.colorScheme);
}

function forgetKey() {
  key.set("");
  reload();
}

/** Without a `page`, the bar has only what needs no server. */
export function drawHeader(page) {
  const logo = h("img", { src: "logo.svg", alt: "" });
  const brand = h("a", { class: "brand", href: href("shapes") }, logo, h("span", null, "meshdex"));
  const tools = h(
    "div",
    { class: "tools" },
    iconButton("theme", "Switch between light and dark", switchTheme),
    page?.about.has_keys && iconButton("key", "Forget the API key", forgetKey),
  );
  redrawWithFocus(bar, () => fill(bar, brand, page && [searchBox(page), navigation(page)], tools));
}

function navigation({ view, collection, collections }) {
  const [current] = SECTIONS.find((section) => section.includes(view)) ?? SECTIONS[0];
  const tab = ([name, label]) =>
    h("a", { href: href(name), "aria-current": name === current ? "page" : null }, label);
  const choose = (chosen) => go(current, { collection: chosen });
  return [
    h("nav", { "aria-label": "Sections" }, SECTIONS.map(tab)),
    select(collections, collection, choose, { name: "collection", "aria-label": "Collection" }),
  ];
}
