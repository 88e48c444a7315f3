"""Placements to start ICP from, as (k, 4, 4) arrays."""

import itertools
from typing import NamedTuple

import numpy as np

from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, affine

_FLIPS = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_ORDERS = np.array(list(itertools.permutations(range(3))))
_SWAPS = np.vstack([_FLIPS[:, order] for order in _ORDERS])
_RIGHT_ANGLES = _SWAPS[np.linalg.det(_SWAPS) > 0]  # the first four keep each axis on its line


class Reading(NamedTuple):
    """What a placement may do besides turning and shifting. `hand` is -1 for a reflection."""

    hand: int
    rescale: bool

    def scale(self, first: Prepared, second: Prepared) -> float:
        """The factor by which to enlarge the second shape at the start."""
        return first.spread / second.spread if self.rescale else 1.0


REAL = Reading(1, False)
# The plainest comes first, so that a symmetric part is never "mirrored".
READINGS = (REAL, Reading(1, True), Reading(-1, False), Reading(-1, True))


def every_start(first: Prepared, second: Prepared, reading: Reading) -> Floats:
    """The starts from congruent triangles, and those from the principal axes."""
    scale = reading.scale(first, second)
    turns = _principal_turns(first, second) * reading.hand * scale
    return np.vstack([_congruent(first, second, reading.hand, scale), affine(turns)])


def principal(factor: float) -> Floats:
    """Each principal axis on its fellow, either way round. A negative factor also reflects."""
    return affine(_RIGHT_ANGLES[:4] * factor)


def round_axes(first: Prepared, second: Prepared) -> list[bool]:
    """Whether either shape spreads alike all round its frame's z axis, and all round its x axis."""
    ratios = [each.spreads[1:] / (each.spreads[:2] + 1e-150) for each in (first, second)]
    return (np.maximum(*ratios) > 1 - TUNING.like_spreads).tolist()


def _principal_turns(first: Prepared, second: Prepared) -> Floats:
    """(k, 3, 3) turns that put the principal axes on each other, in any order.

    Where two spreads are alike, as in a gear, the turn about the third axis is free, and spins
    about it are added. Where all three are, turns in every direction are.
    """
    is_round_about_z, is_round_about_x = round_axes(first, second)
    if is_round_about_x and is_round_about_z:
        return np.vstack([_RIGHT_ANGLES, _ANY_TURN])
    if is_round_about_x or is_round_about_z:
        around = spins(np.eye(3)[2 * is_round_about_z])
        return np.vstack([_RIGHT_ANGLES, around, around @ np.diag([-1.0, 1, -1])])
    return _RIGHT_ANGLES


def _congruent(first: Prepared, second: Prepared, hand: int, scale: float) -> Floats:
    """Placements that put a triangle of the second on a congruent, large one of the first.

    One is exact wherever the two came from one tessellation, however the rest was altered.
    """
    found, tolerance = [np.empty((0, 4, 4))], 4 * TUNING.resolution * first.size
    # The largest in each third of the tree, so in three places.
    ends = np.linspace(0, len(first.areas), min(3, len(first.areas)) + 1, dtype=int).tolist()
    for start, stop in itertools.pairwise(ends):
        row = start + first.areas[start:stop].argmax()
        corners = first.tree.triangles[row, :9].reshape(3, 3)
        sides = _sides(corners)
        is_alike = np.abs(second.areas * scale**2 - first.areas[row]) < tolerance * sides.sum()
        rows = np.flatnonzero(is_alike)[: TUNING.samples]
        others = second.tree.triangles[rows, :9].reshape(-1, 3, 3)
        fits = np.abs(_sides(others)[:, _ORDERS] * scale - sides).max(axis=2) < tolerance
        which, order = (index[: TUNING.spins] for index in np.nonzero(fits))
        if len(which):
            others = others[which[:, None], _ORDERS[order]]
            linear = scale * turns_onto_triangle(corners, others, hand)
            found.append(affine(linear, corners[0] - np.einsum("kij,kj->ki", linear, others[:, 0])))
    return np.vstack(found)


def _sides(corners: Floats) -> Floats:
    """(..., 3) the length of the side opposite each corner of (..., 3, 3) triangles."""
    return np.linalg.norm(corners[..., [1, 2, 0], :] - corners[..., [2, 0, 1], :], axis=-1)


def turns_onto_triangle(target: Floats, others: Floats, hand: int) -> Floats:
    """(k, 3, 3) turns of that hand that lay each of (k, 3, 3) triangles like the (3, 3) target."""
    corners = np.vstack([target[None], others])
    along = corners[:, 1] - corners[:, 0]
    normal = np.cross(along, corners[:, 2] - corners[:, 0])
    frames = np.stack([along, np.cross(normal, along), normal], axis=1)
    frames /= np.linalg.norm(frames, axis=2, keepdims=True)
    return (frames[0].T * (1, 1, hand)) @ frames[1:]


def spins(axis: Floats, count: int = TUNING.spins) -> Floats:
    """(count, 3, 3) evenly spaced rotations about a direction."""
    angles = np.arange(count)[:, None, None] * (2 * np.pi / count)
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


def _any_turn(directions: int, angles: int) -> Floats:
    """Spins about z, with z then taken to each point of a Fibonacci lattice on the sphere."""
    steps = np.arange(directions) + 0.5
    heights, around = 1 - 2 * steps / directions, steps * np.pi * (3 - np.sqrt(5))
    radii, up = np.sqrt(1 - heights**2), np.eye(3)[2]
    ends = np.column_stack([radii * np.cos(around), radii * np.sin(around), heights])
    return np.vstack([turn_onto(up, end) @ spins(up, angles) for end in ends])


_ANY_TURN = _any_turn(64, 14)  # about 25° apart, from where ICP finds its way
