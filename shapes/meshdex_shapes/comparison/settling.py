"""The last step of aligning two meshings: a placement that keeps every point within its allowance.

ICP weighs all points alike, so a coarse arc, which lies inside a fine one, drags flat faces apart.
Here each distance counts against what is allowed at its place, and the worst share is minimised.
"""

import numpy as np

from meshdex_shapes.comparison import icp
from meshdex_shapes.comparison.pairing import Direction, both_ways
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.kernels.vec3 import Floats, transform_points

_ROUNDS, _REWEIGHTINGS, _NEW_FAULTS = 8, 30, 48
_COMFORTABLE, _STANDSTILL = 0.9, 0.3  # shares of the allowance
# Holds still whatever is free: a step of 1% of the size costs as much as a fault.
_DAMPING = np.eye(7) * 1e4


def settle(first: Prepared, second: Prepared, placement: Floats, rescale: bool) -> Floats | None:
    """A nearby placement under which no vertex or face centre is at fault, if there is one."""
    points = [first.check_sample, second.check_sample]
    for attempt in range(_ROUNDS):
        ways = both_ways(first, second, placement)
        system = np.vstack([_equations(ways[side], points[side], side) for side in range(2)])
        if np.abs(system[:, 7]).max() <= 1:
            faults = [way.first_faults(_NEW_FAULTS) for way in ways]
            if not any(map(len, faults)):
                return placement
            points = [np.vstack(both) for both in zip(points, faults, strict=True)]
            system = np.vstack([system, *map(_equations, ways, faults, range(2))])
        system[:, 6] *= rescale
        step = _minimax(system) if attempt else None
        if step is None:
            # Allowances shift with the placement, and so do the points' nearest triangles.
            step = _robust_step(system)
            if attempt and np.abs(system[:, :7] @ step).max() < _STANDSTILL:
                return None
        icp.apply_step(placement := placement.copy(), step, first.size)
    return None


def _equations(way: Direction, points: Floats, side: int) -> Floats:
    """(n, 8) for points of the first (`side` 0) or the second shape: how the distance at each
    changes with a turn, shift and growth of the second, and the distance, over its allowance."""
    found = way.deviations(points)
    if side == 0:
        normals = found[:, :3] @ way.to_target[:3, :3] * -way.unit
    else:
        normals, points = found[:, :3], transform_points(way.to_target, points)
    size = way.size * way.unit
    levers = points / size
    growth = np.einsum("ij,ij->i", levers, normals)
    columns = [np.cross(levers, normals), normals, growth, found[:, 3] * way.unit / size]
    return np.column_stack(columns) * (size / (found[:, 4:] * way.unit))


def _least_squares(system: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The (7,) step, and the (n,) shares of their allowances that it leaves the points at."""
    moments = (system[:, :7].T * (weights / weights.sum())) @ system
    step = -np.linalg.solve(moments[:, :7] + _DAMPING, moments[:, 7])
    return step, np.abs(system[:, :7] @ step + system[:, 7])


def _robust_step(system: Floats) -> Floats:
    """Lessens the sum of the faults. The points within their allowance hold back only gently."""
    shares = np.abs(system[:, 7])
    for _ in range(6):
        pulls = np.clip(2 * shares - 1, 0.02, 1)
        step, shares = _least_squares(system, pulls / np.maximum(shares, 0.5))
    return step


def _minimax(system: Floats) -> Floats | None:
    """A step that leaves no point past its allowance, if Lawson's reweighting finds one."""
    weights, best, worst = np.ones(len(system)), None, 1.0
    for _ in range(_REWEIGHTINGS):
        step, shares = _least_squares(system, weights)
        if shares.max() < worst:
            best, worst = step, shares.max()
        # No step has a worst share under this mean.
        if worst < _COMFORTABLE or np.average(shares**2, weights=weights) > 1:
            break
        weights *= np.maximum(shares, 0.5) ** 2
    return best
