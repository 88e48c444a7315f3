"""Refines placements by point-to-plane ICP (iterative closest points).

`Probing` fits the meshes, and is quick enough to try many starts. `fit_true_surfaces` takes one of
its results and fits the surfaces that the meshes stand for. Both pair the points of each shape
with the other, since one way alone would be content with a part of a shape.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.pairing import Placed
from meshdex_shapes.comparison.prepared import Prepared, Probes
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    scale_of,
    times,
    transform_direction,
    transform_point,
    transform_points,
    unit,
    untransform_direction,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL, Tree
from meshdex_shapes.registration.bvh_queries import FAR, nearest
from meshdex_shapes.registration.point_to_plane import PlanePairs, apply_step, best_step

_ORIGIN = (0.0, 0.0, 0.0)
_EXACT = 1e-7  # of the size: what single precision can tell
_LEAST_PROGRESS, _ROUNDS, _DAMPING = TUNING.least_progress, TUNING.icp_rounds, TUNING.damping


class _Shapes(NamedTuple):
    """Two trees, and (2n, 3) probes: one of the second's and one of the first's in turn."""

    first: Tree
    second: Tree
    probes: Floats
    size: float


@dataclass(frozen=True, eq=False)
class Probing:
    """Two shapes, and the probes of each by which ICP fits them.

    A placement's misfit is the mean distance of the probes from the other mesh. Misfits within
    `resolution` of each other, as a share of the size, count as equally good.
    """

    first: Prepared
    second: Prepared
    ours: Probes
    theirs: Probes
    rescale: bool
    resolution: float = TUNING.least_misfit

    @classmethod
    def of(cls, first: Prepared, second: Prepared, rescale: bool) -> Probing:
        return cls(first, second, first.probes, second.probes, rescale)

    def best(self, starts: Floats, screening_probes: int = TUNING.screening_probes) -> list[Floats]:
        """The placements that ICP reaches from the likeliest of (k, 4, 4) starts, the best first.

        Those that fit clearly worse than the best are left out.
        """
        likeliest = self._promising(starts, self.misfits(starts, screening_probes), 2.0)
        misfits = _refine(self._shapes(3 * screening_probes), likeliest, self.rescale)
        return list(self._promising(likeliest, misfits, TUNING.like_misfits))

    def misfits(self, placements: Floats, count: int) -> Floats:
        """(k,) by `count` probes of each. It is FAR for those twice as bad as an earlier one."""
        return _screen(self._shapes(count), placements, self.resolution * self.first.size)

    def _promising(self, placements: Floats, misfits: Floats, factor: float) -> Floats:
        """The few that are within a factor of the best, less any that is next to a better one."""
        order, margin = misfits.argsort(kind="stable"), self.resolution * self.first.size
        left = placements[order[misfits[order] <= factor * misfits.min() + margin]]
        chosen: list[Floats] = []
        while len(left) and len(chosen) < TUNING.starts:
            chosen.append(left[0])
            turns = np.abs(left[:, :3, :3] - left[0, :3, :3]).max(axis=(1, 2)) / scale_of(left[0])
            left = left[turns > 2 * np.pi / TUNING.spins]
        return np.array(chosen)

    def _shapes(self, count: int) -> _Shapes:
        probes = np.hstack([self.theirs.points[:count], self.ours.points[:count]]).reshape(-1, 3)
        return _Shapes(self.first.tree, self.second.tree, probes, self.first.size)

    def fit_true_surfaces(self, placement: Floats, is_rough: bool = True) -> Placed:
        """The placement near this one at which the most probes agree exactly.

        Fitting the meshes is not enough, since a coarse arc lies inside a fine one and pulls the
        flat faces apart. A placement that is not rough keeps to the probes that agree already.
        """
        placed = Placed(self.first, self.second, placement)
        for _ in range(_ROUNDS // 2):
            pairs, tolerances = self._plane_pairs(placed)
            placement, before = placed.placement.copy(), pairs.gaps.copy()
            blur = float(np.abs(before).sum()) / (len(before) + 1) * is_rough
            _fit_robustly(pairs, tolerances, blur, self.first.size, self.rescale, placement)
            placed = replace(placed, placement=placement)
            if np.all(np.abs(pairs.gaps - before) < tolerances):
                break
        return placed

    def _plane_pairs(self, placed: Placed) -> tuple[PlanePairs, Floats]:
        """The probes that have a fellow, in the first's frame, and the tolerance of each."""
        ours, theirs = placed.ways[0].agreement(self.ours), placed.ways[1].agreement(self.theirs)
        # To bring the second's surface to a point of the first, it must move the other way.
        ours["normal"] = ours["normal"] @ placed.placement[:3, :3].T / -placed.scale
        ours["gap"] *= placed.scale
        ours["tolerance"] *= placed.scale
        points = [self.ours.points, transform_points(placed.placement, self.theirs.points)]
        normals, gaps, tolerances, fellows = (
            np.concatenate([ours[name], theirs[name]])
            for name in ("normal", "gap", "tolerance", "fellow")
        )
        kept = fellows >= 0
        pairs = PlanePairs(np.vstack(points)[kept], normals[kept], gaps[kept], np.ones(kept.sum()))
        return pairs, tolerances[kept]


@fast_kernel
def _fit_robustly(
    pairs: PlanePairs,
    tolerances: Floats,
    blur: float,
    size: float,
    rescale: bool,
    placement: Floats,
) -> None:
    """Move `placement` so that as many gaps as possible are within tolerance, and update them.

    `blur` is the gap at which a pair starts to lose weight, and each round halves it. So the fit
    begins as least squares, and ends by ignoring whatever was changed.
    """
    points, normals, gaps, weights = pairs
    for _ in range(_ROUNDS):
        for pair in range(len(gaps)):
            weights[pair] = size**2 / (tolerances[pair] ** 2 + gaps[pair] ** 2 + blur**2)
        step = best_step(pairs, _ORIGIN, size, float(len(gaps) + 1), rescale)
        apply_step(placement, step)
        for pair in range(len(gaps)):
            point = vector(points, pair, 0)
            motion = add_scaled(cross(step.turn, point), point, step.growth)
            gaps[pair] += dot(vector(normals, pair, 0), add_scaled(motion, step.shift, 1.0))
        blur /= 2


@fast_kernel
def _room(count: int) -> tuple[NDArray[np.int64], PlanePairs]:
    """The arrays that `_pair_up` fills."""
    points, normals = np.empty((count, 3)), np.empty((count, 3))
    return np.zeros(count, np.int64), PlanePairs(points, normals, np.empty(count), np.empty(count))


@fast_kernel
def _screen(shapes: _Shapes, placements: Floats, margin: float) -> Floats:
    (rows, pairs), misfits, limit = _room(len(shapes.probes)), np.empty(len(placements)), FAR
    for index in range(len(placements)):
        misfits[index] = _pair_up(shapes, placements[index], limit, rows, pairs)
        limit = min(limit, 2 * misfits[index] + margin)
    return misfits


@fast_kernel
def _refine(shapes: _Shapes, placements: Floats, rescale: bool) -> Floats:
    """Move each of (k, 4, 4) placements until its misfit stops falling, and return the misfits."""
    (rows, pairs), misfits = _room(len(shapes.probes)), np.empty(len(placements))
    for index in range(len(placements)):
        misfit = FAR
        for done in range(_ROUNDS + 1):
            last, misfit = misfit, _pair_up(shapes, placements[index], FAR, rows, pairs)
            has_stalled = abs(misfit - last) < _LEAST_PROGRESS * misfit
            if misfit < _EXACT * shapes.size or has_stalled or done == _ROUNDS:
                break
            for pair in range(len(rows)):  # Cauchy's weights discount an added feature
                pairs.weights[pair] = 1 / (1 + (pairs.gaps[pair] / (2 * misfit)) ** 2)
            damping = _DAMPING * len(rows) * (_EXACT + misfit / shapes.size)
            apply_step(placements[index], best_step(pairs, _ORIGIN, shapes.size, damping, rescale))
        misfits[index] = misfit
    return misfits


@bare_kernel
def _pair_up(
    shapes: _Shapes, placement: Floats, limit: float, rows: NDArray[np.int64], pairs: PlanePairs
) -> float:
    """Pair each probe with the nearest point of the other mesh, starting from the triangle `rows`.

    Returns the misfit, or FAR as soon as it is sure to be over `limit`.
    """
    first, second, probes, size = shapes
    scale, misfit, enough = length(vector(placement, 0, 0)), 0.0, _EXACT * size
    shift = placement[0, 3], placement[1, 3], placement[2, 3]
    for pair in range(len(probes)):
        point = vector(probes, pair, 0)
        if pair & 1:  # one of the first's
            back = times(untransform_direction(placement, minus(point, shift)), scale**-2)
            rows[pair], offset = nearest(second, back, rows[pair], enough / scale, FAR)
            offset = transform_direction(placement, times(offset, -1.0))
            point = add_scaled(point, offset, 1.0)
            normal = transform_direction(placement, vector(second.triangles, rows[pair], NORMAL))
        else:
            point = transform_point(placement, point)
            rows[pair], offset = nearest(first, point, rows[pair], enough, FAR)
            normal = vector(first.triangles, rows[pair], NORMAL)
        misfit += length(offset) / len(probes)
        if misfit > limit:
            return FAR
        normal = unit(offset if length(offset) > enough else normal)
        pairs.points[pair, 0], pairs.points[pair, 1], pairs.points[pair, 2] = point
        pairs.normals[pair, 0], pairs.normals[pair, 1], pairs.normals[pair, 2] = normal
        pairs.gaps[pair] = dot(offset, normal)
    return misfit
