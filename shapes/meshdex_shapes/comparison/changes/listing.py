"""Lists the changes between two aligned shapes, body by body."""

from collections.abc import Iterator

import numpy as np

from meshdex_shapes.comparison.alignment import closest
from meshdex_shapes.comparison.changes.faces import face_edits
from meshdex_shapes.comparison.changes.holes import cheapest_pairs, hole_edits
from meshdex_shapes.comparison.changes.material import added_and_removed, extents, material_edits
from meshdex_shapes.comparison.changes.revision import Revision, revisions
from meshdex_shapes.comparison.changes.wording import Edit, as_changes
from meshdex_shapes.comparison.pairing import Placed
from meshdex_shapes.comparison.prepared import Prepared, Rows, prepare
from meshdex_shapes.comparison.result import Change
from meshdex_shapes.comparison.starts import REAL
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.kernels.vec3 import affine, transform_points

_MOST_PAIRS = 4_000_000  # of bodies, whose costs are all worked out


def list_changes(placed: Placed) -> tuple[Change, ...]:
    """What makes the second shape of the first. They must be placed at real size."""
    old, new = revisions(placed)
    ours, theirs = (own.regions(own.shape.centres.rows) for own in (old, new))
    changed = sum(
        own.is_fault[rows].any() for own, bodies in ((old, ours), (new, theirs)) for rows in bodies
    )
    if 1 < len(ours) * len(theirs) <= _MOST_PAIRS and changed <= TUNING.most_bodies:
        edits = list(_edits_by_body(old, new, ours, theirs)) or _edits(old, new)
    else:
        edits = _edits(old, new)
    # Beside real changes, a micron that a sketch was off by is of no interest.
    least = min(TUNING.kernel_noise, TUNING.least_misfit * placed.first.size)
    edits = [edit for edit in edits if edit.amount > least and not edit.is_faint] or edits
    return as_changes(edits, placed.first.size, placed.first.mesh.units or placed.second.mesh.units)


def _edits(old: Revision, new: Revision) -> list[Edit]:
    """The edits to one body. Each step explains some of the new triangles, the most exact first."""
    edits = [*hole_edits(old, new), *face_edits(old, new)]
    places = [edit.points for edit in edits]
    places += [own.corners(rows).reshape(-1, 3) for own in (old, new) for rows in own.new_regions()]
    # A face that grew or shrank does so beside a new one. Any that did not counts as new itself.
    for own in (old, new):
        rows, points = own.faults.rows, transform_points(own.to_first, own.faults.points)
        for place in places:  # keep the faults that are outside the box of each
            beyond = np.maximum(place.min(axis=0) - points, points - place.max(axis=0)).max(axis=1)
            is_outside = beyond > own.shape.faceting.reaches[rows] + own.placed.tolerance
            rows, points = rows[is_outside], points[is_outside]
        own.is_new[rows] = True
    return [*edits, *material_edits(old, new)]


def _edits_by_body(
    old: Revision, new: Revision, ours: list[Rows], theirs: list[Rows]
) -> Iterator[Edit]:
    """Pairs the bodies by their area and place, and aligns each changed pair on its own."""
    (areas, centres), (other_areas, other_centres) = (
        (np.array([own.area(rows) for rows in bodies]), np.array([*map(own.centroid, bodies)]))
        for own, bodies in ((old, ours), (new, theirs))
    )
    costs = np.linalg.norm(centres[:, None] - other_centres, axis=2) / old.shape.size
    costs += np.abs(np.log(areas[:, None] / other_areas))
    nearest = np.argsort(costs, axis=1)[:, : TUNING.most_bodies].tolist()
    pairs = cheapest_pairs([(costs[a, b], a, b) for a, row in enumerate(nearest) for b in row])
    for before, after in list(pairs.items()):
        if old.is_fault[ours[before]].any() or new.is_fault[theirs[after]].any():
            pair = _body(old, ours[before]), _body(new, theirs[after])
            if (edits := _edits_to_body(*pair, old.placed)) is None:
                del pairs[before]
            yield from edits or ()
    for own, bodies, paired in ((old, ours, {*pairs}), (new, theirs, {*pairs.values()})):
        for number, rows in enumerate(bodies):
            if number not in paired and own.is_fault[rows].any():
                yield _whole_body(own, rows)


def _body(own: Revision, rows: Rows) -> Prepared:
    mesh = own.shape.mesh
    return prepare(compact(mesh.vertices, mesh.faces[own.shape.tree.faces[rows]], mesh.units))


def _edits_to_body(first: Prepared, second: Prepared, whole: Placed) -> list[Edit] | None:
    """How a body moved against the rest, and what was done to it. None if it is another body."""
    unmoved = Placed.by_transform(first, second, whole.transform).placement
    placed, are_related = closest(first, second, REAL, [unmoved, affine(unmoved[:3, :3])])
    if not are_related:
        return None
    motion = whole.transform @ np.linalg.inv(placed.transform)
    points, centroid = first.mesh.vertices, first.pose.centroid
    moved = transform_points(motion, points)
    has_moved = np.abs(moved - points).max() > 2 * whole.tolerance
    # It gets the whole's tolerance, since the whole's size sets how well it could be placed.
    extra = max(whole.tolerance - placed.tolerance, whole.extra)
    old, new = revisions(Placed(first, second, placed.placement if has_moved else unmoved, extra))
    if not has_moved:
        return _edits(old, new)
    distance = float(np.linalg.norm(transform_points(motion, centroid) - centroid))
    degrees = round(np.degrees(np.arccos(np.clip((np.trace(motion[:3, :3]) - 1) / 2, -1, 1))), 1)
    words = " moved {}{unit}" + (f" and turned {degrees:g}°" if degrees else "")
    points = np.vstack([points, moved])
    return [
        Edit("body moved", "body", words, (distance,), points, 0.0, distance),
        *_edits(old, new),
    ]


def _whole_body(own: Revision, rows: Rows) -> Edit:
    """A body that only one shape has. One that lies within the other's material is a cavity."""
    added, removed = added_and_removed(own, rows)
    noun = "cavity" if (removed > added) == own.side else "body"
    verb, points = "added" if own.side else "removed", own.explain(rows)
    return Edit(
        f"{noun} {verb}", noun, f" {verb}, " + "{} × {} × {}{unit}", extents(points), points
    )
