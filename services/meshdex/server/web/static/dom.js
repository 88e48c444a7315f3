// Builds elements. Strings only ever become text nodes, so nothing that users wrote is markup.

export function h(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children. Lists are flattened; false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("aria-")) value == null || element.setAttribute(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const ICONS = {
  alert: "M12 8v5m0 3.5v.01M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z",
  back: "M15 6l-6 6 6 6",
  bad: "M7 14V4H3v10zm0 0 4 7a3 3 0 0 0 3-3v-3h4.5a2 2 0 0 0 2-2.3l-1.2-7A2 2 0 0 0 17.3 4H7",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zm9 2a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M7 7l10 10M17 7 7 17",
  compare: "M4 8h15m-4-4 4 4-4 4m5 4H5m4-4-4 4 4 4",
  copies: "M9 9h11v11H9zM5 15H4V4h11v1",
  cube: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  good: "M7 10v10H3V10zm0 0 4-7a3 3 0 0 1 3 3v3h4.5a2 2 0 0 1 2 2.3l-1.2 7a2 2 0 0 1-2 1.7H7",
  holes: "M4 4h16v16H4zM8.5 8a.5.5 0 1 0 .01 0m7 0a.5.5 0 1 0 .01 0m0 7a.5.5 0 1 0 .01 0m-7 0a.5.5 0 1 0 .01 0",
  key: "M8 11a4 4 0 1 0 0 8 4 4 0 0 0 0-8zm3 1 8-8m-3 3 3 3",
  next: "M9 6l6 6-6 6",
  pencil: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  plus: "M12 5v14M5 12h14",
  region: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  reset: "M4 5v5h5M4.5 10a8 8 0 1 1 .5 5.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zm5 11.5L20 20",
  theme: "M20 14A8 8 0 0 1 10 4a8.2 8.2 0 1 0 10 10z",
  trend: "M4 4v16h16M8 15l4-5 3 3 5-6",
  upload: "M12 16V5M7.5 9.5 12 5l4.5 4.5M5 20h14",
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}
