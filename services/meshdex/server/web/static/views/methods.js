// What each search method is for. One that is not listed here shows under its bare name.

const PURPOSES = {
  best: "copies, variants and shapes of a kind",
  deep: "those, and what a shape depicts",
  moments: "spread of the surface; the coarsest",
  d2: "distances between points; ignores detail",
  sphere: "the surface as seen from its centre",
  octree: "overlap in space; for close variants",
  sa: "three outlines, weighed alike",
  esa: "outlines, the larger counting a little more",
  "esa-ra": "outlines, weighed by their area",
  "esa-rc": "outlines, weighed by their width",
  dba: "six depth pictures, weighed alike",
  edba: "depth pictures, weighed by area and depth",
  "edba-ra": "depth pictures, weighed by their area",
  "edba-rd": "depth pictures, weighed by their depth",
};

/** Options for a `select`. The default method has no value, so it stays out of URLs. */
export function methodOptions(methods) {
  return methods.map((name) => [name === "best" ? "" : name, name, PURPOSES[name]]);
}
