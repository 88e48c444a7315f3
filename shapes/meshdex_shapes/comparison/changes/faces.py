"""Faces that were moved, and curves that were given another radius."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from meshdex_shapes.comparison.changes.revision import Revision, on_shared_surfaces
from meshdex_shapes.comparison.changes.wording import NOWHERE, Edit
from meshdex_shapes.comparison.prepared import Rows
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, affine
from meshdex_shapes.surfaces.patches import CONE, FREE_FORM, PLANE, TORUS, Patch


def face_edits(old: Revision, new: Revision) -> Iterator[Edit]:
    """Tries to explain each new region of the old shape by what became of its largest patch.

    An edit must account for a fair share of the region. Otherwise the strokes of a changed label
    would each pass for a moved face. What it leaves over is tried in turn.
    """
    pending = old.new_regions()
    while pending:
        region = pending.pop()
        areas = np.bincount(old.labels[region], old.shape.areas[region])
        if (label := int(areas.argmax())) == FREE_FORM:
            continue
        for fellow in _fellows(old, new, label):
            if edit := _edit(old, new, region, label, fellow):
                yield edit
                pending += old.regions(region[old.is_new[region]])
                break


def _fellows(old: Revision, new: Revision, label: int) -> list[int]:
    """The nearest few of the new shape's new patches that are like this one of the old."""
    patch, labels = old.patches[label], np.unique(new.labels[new.is_new])
    others = new.patches[labels]
    cosines = others["axis"] @ patch["axis"]
    is_alike = (others["kind"] == patch["kind"]) & (others["is_concave"] == patch["is_concave"])
    is_alike &= (cosines if patch["kind"] == PLANE else np.abs(cosines)) > TUNING.parallel
    areas = np.minimum(others["area"], patch["area"]), np.maximum(others["area"], patch["area"])
    is_alike &= areas[0] > TUNING.moved_share * areas[1]
    distances = np.linalg.norm(others["origin"] - patch["origin"], axis=1)
    return labels[is_alike][distances[is_alike].argsort()[:3]].tolist()


def _edit(old: Revision, new: Revision, region: Rows, label: int, fellow: int) -> Edit | None:
    """What takes the old shape's patch `label` to the new shape's `fellow`, if anything does."""
    patch, other, tolerance = old.patches[label], new.patches[fellow], old.placed.tolerance
    regions = region, next(each for each in new.new_regions() if fellow in new.labels[each])
    before, after = float(_radius(patch)), float(_radius(other))
    if abs(after - before) > tolerance:
        rows = [
            each[np.abs(_radius(own.patches[own.labels[each]]) - radius) <= tolerance]
            for own, each, radius in zip((old, new), regions, (before, after), strict=True)
        ]
        if math.dist(old.centroid(rows[0]), new.centroid(rows[1])) > max(before, after):
            return None  # it is another curve, somewhere else
        radii, is_faint = (before, after), abs(after - before) < 2 * TUNING.kernel_noise
        edit = Edit("radius changed", "curve", ": R{} → R{}", radii, NOWHERE, *radii, is_faint)
    else:
        # A plane may have moved only along its normal, or with a whole feature in any direction.
        step = new.centroid(new.labels == fellow) - old.centroid(old.labels == label)
        rise = float(step @ patch["axis"])
        shifts = [rise * patch["axis"], step] if patch["kind"] == PLANE else [step]
        moved = [_moved_rows(old, new, regions, shift) for shift in shifts]
        best = int(np.argmax([old.area(each[0]) for each in moved]))
        rows, distance = moved[best], float(np.linalg.norm(shifts[best]))
        noun, words = "feature", " moved {}{unit}"
        if patch["kind"] == PLANE and distance - abs(rise) <= tolerance:
            noun, words = "face", words + (" outwards" if rise > 0 else " inwards")
        edit = Edit(f"{noun} moved", noun, words, (distance,), NOWHERE, 0.0, distance)
    share = TUNING.nearly_all if edit.noun == "feature" else TUNING.moved_share
    if any(own.area(rows[own.side]) < share * own.area(regions[own.side]) for own in (old, new)):
        return None
    return replace(edit, points=np.vstack([old.explain(rows[0]), new.explain(rows[1])]))


def _radius(patches: Patch) -> Floats:
    """The radius of a cylinder, a sphere or a torus's tube, and 0 for other kinds."""
    is_round = (patches["kind"] > PLANE) & (patches["kind"] != CONE)
    return np.where(patches["kind"] == TORUS, patches["tube_radius"], patches["radius"]) * is_round


def _moved_rows(
    old: Revision, new: Revision, regions: tuple[Rows, Rows], shift: Floats
) -> list[Rows]:
    """The rows of each region whose surface the other shape has too, once the shift is undone."""
    placed = old.placed
    back = affine(np.eye(3), placed.first.to_frame[:3, :3] @ -shift)
    ways, moved = replace(placed, placement=back @ placed.placement).ways, []
    for own, way, rows in zip((old, new), ways, regions, strict=True):
        agrees = on_shared_surfaces(way, rows, way.agreement(own.shape.centres.take(rows)))
        labels = own.labels[rows]
        moved.append(rows[agrees | np.isin(labels, labels[agrees & (labels != FREE_FORM)])])
    return moved
