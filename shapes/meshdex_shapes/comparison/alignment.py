"""Searches for the placement of one shape on another.

`coinciding` looks for one under which the surfaces are the same. `closest` is for shapes that
differ, and looks for the one under which the most has stayed the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from meshdex_shapes.comparison import starts
from meshdex_shapes.comparison.bounds import could_coincide, spreads_allow
from meshdex_shapes.comparison.faceting import Records, moved_patches
from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.pairing import Direction, Placed
from meshdex_shapes.comparison.prepared import Prepared, Probes
from meshdex_shapes.comparison.starts import Reading
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.registration.bvh import NORMAL
from meshdex_shapes.surfaces.patches import PLANE


def coinciding(first: Prepared, second: Prepared, reading: Reading) -> Placed | None:
    """A placement of that reading under which the true surfaces agree, if one is found.

    A small feature, such as a gear's keyway, is too small to steer the search. So after a failure
    the points at fault lead the probes, and suggest the next starts.
    """
    scale = reading.scale(first, second)
    if not spreads_allow(first.spreads, second.spreads * scale):
        return None
    if not could_coincide(first.gauges, np.multiply(second.gauges, scale))[0]:
        return None
    probing = Probing.of(first, second, reading.rescale)
    placements = probing.best(starts.every_start(first, second, reading))
    # ICP lines up the corners of two coarse polygons, even if that puts their holes out of line.
    unrefined = list(starts.principal(reading.hand * scale))
    for _ in range(3):
        placed = _best_of(probing, placements)
        if placed is None or placed.is_exact or placed.coincides:
            return placed
        ours, theirs = map(_farthest_faults, placed.ways)
        if not (len(starts.free_axes(first, second)) and len(ours.rows) and len(theirs.rows)):
            return None  # no other turn could bring the faults of one onto those of the other
        probing = replace(probing, ours=ours.join(probing.ours), theirs=theirs.join(probing.theirs))
        turns = np.array([placed.placement, *_turns_between(placed.placement, ours, theirs)])
        placements, unrefined = probing.best(turns) + unrefined, []
    return None


def _best_of(probing: Probing, placements: list[Floats]) -> Placed | None:
    """The first that coincides once it is fitted, or else the one with the fewest far probes."""
    failures = []
    for placement in placements:
        placed = Placed(probing.first, probing.second, placement)
        if placed.is_exact:
            return placed
        if _least_share_within(placed, placed.usual_gap) >= 0.5:
            failures.append(placed := probing.fit_true_surfaces(placement))
            if placed.coincides:
                return placed
    return min(failures, key=lambda each: each.far_probes, default=None)


def _least_share_within(placed: Placed, distance: float) -> float:
    """The smaller of the two surfaces' shares that lie within a distance of the other, roughly."""
    return min(
        float(np.mean(way.distances(way.source.probes.points[: TUNING.probes // 2 : 2]) <= limit))
        for way, limit in zip(placed.ways, (distance / placed.scale, distance), strict=True)
    )


def _farthest_faults(way: Direction) -> Probes:
    """A few of the source's points that faceting cannot explain, from among the farthest."""
    probes, found = way.source.weighted_centres[0], way.sampled
    if not found["is_far"].any():
        probes, found = way.source.check_points, way.checked
    distances = np.linalg.norm(found["offset"], axis=1) * found["is_far"]
    worst = probes.take(distances > distances.max() / 2)
    return worst.thin(TUNING.starts * bool(len(worst.rows)))


def _turns_between(placement: Floats, ours: Probes, theirs: Probes) -> Floats:
    """(k, 4, 4) turns of the placement that bring a fault of the second to one of the first."""
    target = ours.points[np.linalg.norm(ours.points, axis=1).argmax()]
    spins, points = starts.spins(target), transform_points(placement, theirs.points)
    turns = np.vstack([spins @ starts.turn_onto(each, target) for each in points])
    return affine(turns) @ placement


def closest(
    first: Prepared,
    second: Prepared,
    reading: Reading,
    hints: Sequence[Floats] = (),
    near: float | None = None,
) -> tuple[Placed, bool]:
    """The placement of that reading that keeps the most, and whether the shapes are related.

    Shapes are unrelated if a glance finds little of them within about `near` of each other, and
    then get only that rough placement. Each of the `hints`, such as the way that the files lie
    already, wins unless another placement is better.
    """

    def are_related(placed: Placed) -> bool:
        distance = 2 * (near or TUNING.near_size * first.size)
        return _least_share_within(placed, distance) >= TUNING.related_share

    probing = Probing.of(first, second, reading.rescale)
    placements = np.array([*hints, *starts.every_start(first, second, reading)])
    glance = Placed(first, second, probing.best(placements, TUNING.screening_probes // 3)[0])
    if not are_related(glance):
        return glance, False
    hinted = [each for hint in hints if are_related(each := Placed(first, second, hint))]
    probing = replace(probing, resolution=TUNING.edit_misfit)
    # Small features settle a disc's turn, but a changed one drags the fit. So try with and without.
    count, fitted = TUNING.probes, list[Placed]()
    plain = replace(probing, ours=first.samples.thin(count), theirs=second.samples.thin(count))
    for fitter, also in ((plain, [each.placement for each in hinted]), (probing, [])):
        rough = fitter.best(np.array([glance.placement, *placements]))
        fitted += map(fitter.fit_true_surfaces, [*also, *rough[: TUNING.starts // 2]])
    by_turn: dict[tuple[float, ...], list[Placed]] = {}
    for placed in (*hinted, *fitted):
        by_turn.setdefault(tuple(placed.placement[:3, :3].round().flat), []).append(placed)
    best = _keeping_most([_shifted(_keeping_most(alike)) for alike in by_turn.values()])
    return best if best in hinted else probing.fit_true_surfaces(best.placement, False), True


def _keeping_most(candidates: list[Placed]) -> Placed:
    """The candidate under which the most agrees. The earlier wins a tie."""
    most = max(each.kept for each in candidates)
    return next(each for each in candidates if each.kept * (1 + TUNING.least_misfit) >= most)


def _shifted(placed: Placed) -> Placed:
    """The placement, or a shift of it under which more agrees.

    ICP settles on whichever end of a lengthened part it meets first. So the shifts that would mend
    the largest planes at fault are tried, one for each axis at most.
    """
    for _ in range(3):
        others = [replace(placed, placement=shift @ placed.placement) for shift in _shifts(placed)]
        if (best := _keeping_most([placed, *others])) is placed:
            break
        placed = best
    return placed


def _shifts(placed: Placed) -> Iterator[Floats]:
    """(4, 4) small motions that each lay a large plane of the second on one of the first.

    Only planes at fault are taken, and only if they could outweigh what the motion loses.
    """
    ours, theirs = (_planes_at_fault(way) for way in placed.ways)
    probes, weights = placed.first.weighted_centres
    normals = placed.first.tree.triangles[probes.rows, NORMAL:]
    is_fault = placed.ways[0].sampled["is_fault"]
    for plane in moved_patches(theirs, placed.placement):
        normal = plane["axis"] / placed.scale
        parallel = ours[ours["axis"] @ normal > np.cos(TUNING.like_angle)]
        facing = weights * np.abs(normals @ normal)  # what a shift along the normal would move
        if len(parallel) and facing @ is_fault > facing @ ~is_fault / 2:
            fellow = parallel[np.abs(parallel["area"] - plane["area"]).argmin()]
            # Two half turns make the least rotation.
            turn = starts.turn_onto(normal, fellow["axis"]) @ starts.turn_onto(normal, normal)
            rise = (fellow["origin"] - plane["origin"]) @ fellow["axis"] * fellow["axis"]
            yield affine(turn, plane["origin"] + rise - turn @ plane["origin"])


def _planes_at_fault(way: Direction) -> Records:
    """The source's few planes with the most weight at fault."""
    faceting, (probes, weights) = way.source.faceting, way.source.weighted_centres
    labels, patches = faceting.triangles["patch"][probes.rows], faceting.patches
    faults = np.bincount(labels, weights * way.sampled["is_fault"], len(patches))
    faults *= patches["kind"] == PLANE
    return patches[np.argsort(-faults)[: min(TUNING.starts, np.count_nonzero(faults))]]
