// What the tab remembers beside the URL: drafts, small files and where the user has been.
//
// What a screen is asked for belongs in the URL (see route.js), and all else that must outlast the
// screen belongs here. It lasts through Back, other screens and a reload, and goes with the tab.

const PREFIX = "meshdex ";

export function recall(name, otherwise) {
  return JSON.parse(sessionStorage.getItem(PREFIX + name)) ?? otherwise;
}

/** Keep any JSON value. Null forgets it. */
export function remember(name, value) {
  sessionStorage.removeItem(PREFIX + name); // so that a full storage keeps no stale value
  try {
    if (value != null) sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch (error) {
    console.warn(error);
  }
}
