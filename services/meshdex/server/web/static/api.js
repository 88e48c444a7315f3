// Calls to the server. The key stays in this tab, and travels only in a header.

const KEY = "meshdex-key";
export const NOT_FOUND = 404;
const BUSY = 429;
const BUSY_TRIES = 5;

export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  /** Whether the same call may succeed later. */
  get mayPass() {
    return !this.status || this.status >= BUSY;
  }
}

export const key = {
  get: () => sessionStorage.getItem(KEY) ?? "",
  set: (value) => sessionStorage.setItem(KEY, value),
};

/** A call's JSON answer. `content` in the values may be a File. */
export async function call(name, values = {}, signal = null) {
  const response = await post(name, values, signal);
  return JSON.parse(await response.text(), keepLongNumbers);
}

/** A call's answer as a File. */
export async function fetchFile(name, values, signal) {
  const response = await post(name, values, signal);
  const [, encodedName] = response.headers.get("content-disposition").split("''");
  return new File([await response.blob()], decodeURIComponent(encodedName));
}

/** Save a call's answer as a file. */
export async function download(name, values, signal) {
  const file = await fetchFile(name, values, signal).catch((error) => {
    throw signal?.aborted ? new ApiError("the download stopped when you left its screen") : error;
  });
  save(file);
}

export function save(file) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = file.name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A call that outlives the page. Nobody is left to hear its answer. */
export function callOnLeaving(name, values) {
  send(name, { method: "POST", body: JSON.stringify(values), keepalive: true }).catch(() => {});
}

export async function picture(query, signal) {
  return (await send(`thumbnail?${new URLSearchParams(query)}`, { signal })).blob();
}

/** The picture that a call draws, or null if it draws none. */
export async function fetchDrawing(name, values, signal) {
  const blob = await (await post(name, values, signal)).blob();
  return blob.type === "image/png" ? blob : null;
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

function post(name, values, signal) {
  const form = new FormData();
  const paths = new Map();
  const json = JSON.stringify(values, function (field, value) {
    const parent = paths.get(this) ?? [];
    if (value instanceof Blob) return form.append(parent.join("."), value);
    if (typeof value === "object") paths.set(value, field ? [...parent, field] : parent);
    return value;
  });
  const hasFiles = !form.keys().next().done;
  form.append("arguments", json);
  return send(name, { method: "POST", body: hasFiles ? form : json, signal });
}

async function send(path, request) {
  const headers = key.get() ? { authorization: `Bearer ${key.get()}` } : {};
  for (let tries = 1; ; tries++) {
    const response = await fetch(`api/${path}`, { ...request, headers }).catch((error) => {
      if (error.name === "AbortError") throw error;
      const orFile = request.body instanceof FormData ? ", or the file cannot be read" : "";
      throw new ApiError(`the server cannot be reached${orFile}`);
    });
    if (response.ok) return response;
    if (response.status === BUSY && tries < BUSY_TRIES) {
      await pause(200 * 2 ** tries * (0.5 + Math.random()));
      continue;
    }
    if (response.status === 401) dispatchEvent(new Event("keyrefused"));
    const { message } = await response.json().catch(() => ({}));
    throw new ApiError(message ?? `the server answered ${response.status}`, response.status);
  }
}

// A part number in metadata may have more digits than a JavaScript number holds.
function keepLongNumbers(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? context.source : value;
}
