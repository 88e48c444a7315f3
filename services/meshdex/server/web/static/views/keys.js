// For an operator: API keys, this collection's limits, and the record of writes.

import { call, key } from "../api.js";
import { fill, h } from "../dom.js";
import { moment, whole } from "../format.js";
import { href, reload } from "../route.js";
import { ask, button, checkbox, field, form, heading, link, toast } from "../widgets.js";

const PAGE = 50;
const MEGABYTE = 1e6;

export async function keys(element, page) {
  const { collection, params, signal } = page;
  const before = Number(params.get("before"));
  const [listed, usage, writes] = await Promise.all([
    call("list_keys", {}, signal),
    call("get_usage", { collection }, signal),
    call("list_writes", { before, limit: PAGE }, signal),
  ]);
  const making = button("Make a key", () => makeKey(page), { symbol: "plus" });
  const older = writes.length === PAGE && href("keys", { before: writes.at(-1).number });
  fill(
    element,
    heading("Keys", "Once a database has a key, its servers require one.", making),
    h("ul", { class: "rows" }, listed.map(keyRow)),
    h("h2", null, `Limits of ${collection}`),
    limitsForm(collection, usage),
    h("h2", null, "Writes in the last 90 days"),
    h("ul", { class: "rows" }, writes.map(writeRow)),
    older && link("Older", older),
  );
}

function keyRow({ name, read_only: readOnly, collections, expires }) {
  async function withdraw() {
    const question = { title: `Withdraw the key ${name}?`, label: "Withdraw it", kind: "danger" };
    const effect = h("p", null, "Whatever uses it is refused from now on.");
    if (await ask(question, () => call("remove_key", { name }), effect)) reload();
  }
  const reach = `${readOnly ? "reads" : "writes"} ${collections.join(", ") || "every collection"}`;
  const about = ` ${reach}${expires && `, until ${moment(expires)}`}`;
  const text = h("p", null, h("strong", null, name), h("span", { class: "muted" }, about));
  return h("li", null, text, button("Withdraw", withdraw));
}

async function makeKey({ about }) {
  const input = (more) => h("input", { autocapitalize: "off", ...more });
  const name = input({ required: true });
  const reach = input({ placeholder: "All" });
  const expires = input({ type: "date" });
  let [readOnly, made] = [false, null];

  async function make() {
    const collections = reach.value.split(",").map((each) => each.trim());
    const asked = { name: name.value.trim(), collections: collections.filter(Boolean) };
    if (!about.has_keys && (readOnly || asked.collections.length))
      throw new Error("the first key must write to every collection, or this page is locked out");
    made = await call("add_key", { key: { ...asked, read_only: readOnly, expires: expires.value } });
    if (!about.has_keys) key.set(made.secret);
  }

  const fields = [
    field("Name", name),
    field("Collections, separated by commas", reach),
    field("Expires", expires),
    checkbox("It may only read", false, (on) => (readOnly = on)),
  ];
  if (!(await ask({ title: "A new key", label: "Make it" }, make, fields))) return;
  const secret = input({ readonly: true, value: made.secret, "aria-label": "The key" });
  const once = h("p", null, "Copy it now. It cannot be shown again.");
  await ask({ title: `The key ${made.name}`, label: "Done" }, () => {}, once, secret);
  reload();
}

function limitsForm(collection, usage) {
  const number = (value, step) =>
    h("input", { type: "number", min: 0, step, placeholder: "No limit", value: value || "" });
  const shapes = number(usage.max_shapes, 1);
  const megabytes = number(usage.max_bytes / MEGABYTE, "any");
  const save = () =>
    call("set_limits", {
      collection,
      max_shapes: Number(shapes.value),
      max_bytes: Math.round(megabytes.value * MEGABYTE),
    }).then(reload, toast);
  return form(
    { class: "filters" },
    save,
    field(`Shapes, now ${whole(usage.shapes)}`, shapes),
    field(`Megabytes, now ${whole(Math.ceil(usage.bytes / MEGABYTE))}`, megabytes),
    h("button", { class: "button" }, "Save"),
  );
}

function writeRow({ time, who, action, collection, ids }) {
  const some = ids.slice(0, 3).join(", ") + (ids.length > 3 ? ` and ${ids.length - 3} more` : "");
  const place = ` ${collection && `in ${collection}, `}${moment(time)}`;
  const text = [h("strong", null, who), ` ${action} ${some}`, h("span", { class: "muted" }, place)];
  return h("li", null, h("p", null, text));
}
