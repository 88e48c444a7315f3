// Numbers, dates and names as people read them.

export const whole = (number) => number.toLocaleString("en");
export const rounded = (number) =>
  number.toLocaleString("en", { maximumSignificantDigits: number < 1000 ? 3 : 4 });
export const length = (number, units) => `${rounded(number)}${units ? ` ${units}` : ""}`;
/** A length that must not stand as a bare number, though its file may name no units. */
export const distance = (number, units) => length(number, units || "file units");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const wholePercent = (share) => `${Math.floor(100 * share)}%`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function inBytes(size) {
  const power = Math.min(4, Math.floor((String(size).length - 1) / 3));
  return power ? `${(size / 1000 ** power).toFixed(1)} ${" kMGT"[power]}B` : `${size} bytes`;
}

export function moment(iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function hasSuffix(name, suffixes) {
  return suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
}

export function splitId(id) {
  const cut = id.lastIndexOf("/", id.length - 2) + 1;
  return { folder: id.slice(0, cut), name: id.slice(cut) };
}
