"""Placements to start ICP from, as (k, 4, 4) arrays."""

import itertools
from typing import NamedTuple

import numpy as np

from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, affine

_FLIPS = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_SWAPS = np.vstack([_FLIPS[:, order] for order in itertools.permutations(range(3))])
_RIGHT_ANGLES = _SWAPS[np.linalg.det(_SWAPS) > 0]  # the first four keep each axis on its line


class Reading(NamedTuple):
    """One way to read the second shape: as it is, rescaled, reflected (`hand` -1), or both."""

    hand: int
    rescale: bool

    def scale(self, first: Prepared, second: Prepared) -> float:
        """The factor by which to enlarge the second shape at the start."""
        return first.spread / second.spread if self.rescale else 1.0


REAL = Reading(1, False)
# The plainest comes first, so that a symmetric part is never "mirrored".
READINGS = (REAL, Reading(1, True), Reading(-1, False), Reading(-1, True))


def every_start(first: Prepared, second: Prepared, reading: Reading) -> Floats:
    """Placements that put the principal axes on each other, in any order.

    Where two spreads are alike, as in a gear, the turn about the third axis is free, and spins
    about it are added.
    """
    turns, axes = [_RIGHT_ANGLES], free_axes(first, second)
    for axis in axes:
        turns += [spins(axis), spins(axis) @ np.diag([-1.0, 1, -1])]
    if len(axes) == 2:  # as in a cube: Euler angles about 30° apart, from where ICP finds its way
        z, x = (spins(axis)[::7] for axis in axes)
        turns.append((z[:, None, None] @ x[: len(x) // 2 + 1, None] @ z).reshape(-1, 3, 3))
    return affine(np.vstack(turns) * reading.hand * reading.scale(first, second))


def principal(factor: float) -> Floats:
    """Each principal axis on its fellow, either way round. A negative factor also reflects."""
    return affine(_RIGHT_ANGLES[:4] * factor)


def free_axes(first: Prepared, second: Prepared) -> Floats:
    """(k, 3) those of the frame's z and x axes about which either shape spreads alike all round."""
    ratios = [each.spreads[1:] / (each.spreads[:2] + 1e-150) for each in (first, second)]
    return np.eye(3)[[2, 0]][np.maximum(*ratios) > 1 - TUNING.like_spreads]


def spins(axis: Floats) -> Floats:
    """(k, 3, 3) evenly spaced rotations about a direction."""
    angles = np.arange(TUNING.spins)[:, None, None] * (2 * np.pi / TUNING.spins)
    skew = np.cross(np.eye(3), _unit(axis))
    return np.eye(3) + np.sin(angles) * skew + (1 - np.cos(angles)) * (skew @ skew)


def turn_onto(start: Floats, end: Floats) -> Floats:
    """A (3, 3) rotation that takes one direction to another: a half turn about their mean."""
    mean = _unit(start) + _unit(end)
    if mean @ mean < 1e-12:
        mean = np.cross(_unit(start), np.eye(3)[np.abs(start).argmin()])
    return 2 * np.outer(mean, mean) / (mean @ mean) - np.eye(3)


def _unit(direction: Floats) -> Floats:
    return direction / np.linalg.norm(direction) if direction.any() else np.eye(3)[0]
