// Controls, and the empty, waiting and error states, that all views share.

import { fill, h, icon } from "./dom.js";
import { capitalised } from "./format.js";

export const UNITS = [["", "As saved"], "mm", "cm", "m", "in", "ft"];

/** A button that waits for what `action` returns, and reports its error. */
export function button(label, action, { symbol, kind = "", ...attributes } = {}) {
  async function onclick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error);
    } finally {
      element.ariaBusy = null;
    }
  }
  const all = { type: "button", class: `button ${kind}`, onclick, ...attributes };
  const element = h("button", all, symbol && icon(symbol), label && h("span", null, label));
  return element;
}

export function iconButton(symbol, title, action, attributes) {
  return button("", action, { symbol, kind: "quiet", title, "aria-label": title, ...attributes });
}

/** A button that only phones show. Until it is pressed, the styles fold away what is beside it. */
export function disclosure(label) {
  const toggle = () => (element.ariaExpanded = element.ariaExpanded !== "true");
  const element = button(label, toggle, { symbol: "next", kind: "quiet disclosure", "aria-expanded": false });
  return element;
}

export function link(label, href, { symbol, kind = "", ...attributes } = {}) {
  const all = { class: `button ${kind}`, href, ...attributes };
  return h("a", all, symbol && icon(symbol), label && h("span", null, label));
}

export function form(attributes, submitted, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    submitted();
  }
  return h("form", { ...attributes, onsubmit }, children);
}

/**
 * Each option is a value, [value, label], or [value, label, note]. A note stands above its option
 * in the open list. A `value` that is not among them is added.
 */
export function select(options, value, onchange, attributes) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  const all = { ...attributes, onchange: (event) => onchange?.(event.target.value) };
  const option = ([each, label]) => h("option", { value: each, selected: each === value }, label);
  const withNote = (each) =>
    each[2] ? h("optgroup", { label: each[2] }, option(each)) : option(each);
  return h("select", all, pairs.map(withNote));
}

export function field(label, control) {
  return h("label", { class: "field" }, h("span", null, label), control);
}

export function checkbox(label, checked, onchange, attributes) {
  const all = { ...attributes, checked, onchange: (event) => onchange(event.target.checked) };
  return h("label", { class: "checkbox" }, h("input", { type: "checkbox", ...all }), label);
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function heading(title, note, ...actions) {
  const words = h("div", null, h("h1", null, title), note && h("p", { class: "muted" }, note));
  return h("div", { class: "heading" }, words, h("div", { class: "row" }, actions));
}

export function facts(pairs) {
  const entry = ([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value));
  return h("dl", { class: "facts" }, pairs.filter(Boolean).map(entry));
}

export function warnings(sentences) {
  return sentences.map((each) => h("p", { class: "banner warn" }, `Warning: ${each}.`));
}

export function notice(symbol, title, text, ...actions) {
  const words = [h("h2", null, title), text && h("p", null, text)];
  return h("div", { class: "notice" }, icon(symbol), words, h("div", { class: "row" }, actions));
}

export function waiting(text) {
  const spinner = h("span", { class: "spinner" });
  return h("div", { class: "notice waiting", role: "status" }, spinner, h("p", null, text));
}

export function failure(title, error, retry) {
  const { mayPass = true } = error;
  const element = notice("alert", title, error.message, mayPass && button("Try again", retry));
  element.classList.add("failed");
  element.role = "alert";
  return element;
}

/** A dialogue whose button calls `action`. Gives true once that is done, or false if cancelled. */
export function ask({ title, label, kind = "primary" }, action, ...content) {
  const problem = h("p", { class: "bad", role: "alert" });
  async function submit() {
    try {
      await action();
      dialog.close("done");
    } catch (error) {
      fill(problem, capitalised(error.message));
    }
  }
  const buttons = [
    button("Cancel", () => dialog.close()),
    h("button", { class: `button ${kind}` }, label),
  ];
  const parts = [h("h2", null, title), content, problem, h("div", { class: "row" }, buttons)];
  const dialog = h("dialog", { class: "panel", "aria-label": title }, form({}, submit, parts));
  document.querySelector(".view").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

/** Fill `element` with what `produce` returns, showing the wait and any error in its place. */
export async function load(element, signal, [waitText, failTitle], produce) {
  if (waitText) fill(element, waiting(waitText));
  element.ariaBusy = "true";
  let content;
  try {
    content = await produce();
  } catch (error) {
    const retry = () => load(element, signal, [waitText, failTitle], produce);
    content = failure(failTitle, error, retry);
  }
  if (!signal.aborted) fill(element, content).ariaBusy = null;
}

/** A list that draws `step` of its items at a time. */
export function inSteps(list, items, step, draw) {
  let shown = 0;
  function extend() {
    const added = items.slice(shown, (shown += step)).map(draw);
    list.append(...added);
    more.hidden = shown >= items.length;
    return added[0];
  }
  const extendAndFocus = () => extend().querySelector("a")?.focus({ preventScroll: true });
  const more = h("div", { class: "pager" }, button("Show more", extendAndFocus));
  extend();
  return [list, more];
}

/** Redraw, and keep the keyboard on the control that has the same `name` as before. */
export function redrawWithFocus(element, redraw) {
  const name = element.contains(document.activeElement) && document.activeElement.name;
  redraw();
  if (name) element.querySelector(`[name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

export function toast(error) {
  if (error.name === "AbortError") return;
  const message = h("p", null, capitalised(error.message));
  fill(document.getElementById("toast"), message);
  setTimeout(() => message.remove(), 8000);
}
