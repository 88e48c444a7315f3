// Asks for the API key.

import { key } from "../api.js";
import { fill, h } from "../dom.js";
import { reload } from "../route.js";
import { form, notice } from "../widgets.js";

export function keyForm(element) {
  if (element.querySelector(".key")) return; // several calls are refused at once
  const wasRefused = Boolean(key.get());
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    placeholder: "API key",
    autocomplete: "current-password",
    "aria-label": "API key",
  });

  function submit() {
    key.set(input.value.trim());
    reload();
  }

  const text = wasRefused
    ? h("span", { class: "bad", role: "alert" }, "The server did not accept that key.")
    : "The key is kept until you close this tab.";
  const enter = h("button", { class: "button primary" }, "Continue");
  const entry = form({ class: "row key" }, submit, input, enter);
  fill(element, notice("key", "This server needs an API key", text, entry));
  input.focus();
}
