"""Placements to start ICP from, as (k, 4, 4) arrays. `hand` is 1, or -1 for a reflection."""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.kernels.vec3 import Floats, affine

# Two principal axes whose spreads are closer than this ratio can turn freely in their plane.
_AMBIGUOUS = 0.92
_MAX_CONGRUENT, _MAX_OUTLYING = 128, 2048
_FLIPS = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_ORDERS = np.array(list(itertools.permutations(range(3))))
_SWAPS = np.vstack([_FLIPS[:, order] for order in _ORDERS])
_OF_HAND = {hand: _SWAPS[np.linalg.det(_SWAPS) * hand > 0] for hand in (1, -1)}


def free_axes(first: Prepared, second: Prepared) -> list[int]:
    """The frame's axes about which the moments leave the turn undecided: none, one or both."""
    return [
        axis
        for axis, wide in ((0, 1), (2, 0))
        if any(part.spreads[wide + 1] > _AMBIGUOUS * part.spreads[wide] for part in (first, second))
    ]


def principal(hand: int, scale: float) -> Floats:
    """Each principal axis on its fellow, either way round."""
    return affine(_OF_HAND[hand][:4] * scale)


def congruent(first: Prepared, second: Prepared, hand: int, scale: float) -> Floats:
    """One of the first's largest triangles under each triangle of the second that is its like.

    Exact wherever the two came from one tessellation, however symmetric or altered the rest is.
    """
    found, tolerance = [np.empty((0, 4, 4))], 2e-5 * first.size
    ratio = (first.pose.scale / second.pose.scale / scale) ** 2
    # The largest in each third of the tree, so in three places.
    ends = np.linspace(0, len(first.areas), min(3, len(first.areas)) + 1, dtype=int).tolist()
    for start, stop in itertools.pairwise(ends):
        row = start + first.areas[start:stop].argmax()
        corners = first.tree.triangles[row, :9].reshape(3, 3)
        sides = _sides(corners)
        room = tolerance * sides.sum() / (second.pose.scale * scale) ** 2
        alike = np.flatnonzero(np.abs(second.areas - first.areas[row] * ratio) < room)
        others = second.tree.triangles[alike[: 16 * _MAX_CONGRUENT], :9].reshape(-1, 3, 3)
        fits = np.abs(_sides(others)[:, _ORDERS] * scale - sides).max(axis=2) < tolerance
        which, order = (index[:_MAX_CONGRUENT] for index in np.nonzero(fits))
        if len(which):
            others = others[which[:, None], _ORDERS[order]]
            frames = _triangle_frames(np.vstack([corners[None], others]))
            linear = scale * (frames[0].T * (1, 1, hand)) @ frames[1:]
            found.append(affine(linear, corners[0] - np.einsum("kij,kj->ki", linear, others[:, 0])))
    return np.vstack(found)


def _sides(corners: Floats) -> Floats:
    """(..., 3) the length of the side opposite each corner of (..., 3, 3) triangles."""
    return np.linalg.norm(corners[..., [1, 2, 0], :] - corners[..., [2, 0, 1], :], axis=-1)


def outermost_turns(
    ours: np.ndarray,
    theirs: np.ndarray,
    scale: float,
    limit: float,
    hands: Iterable[int],
    most: int,
) -> Floats:
    """(k, 3, 3) scaled turns that take two of `theirs` to within `limit` of two outlying `ours`.

    Both are (n, 3) points about their centre. There are up to `most` turns of each hand.
    """
    squares, other_squares = (np.einsum("ij,ij->i", each, each) for each in (ours, theirs))
    tip = ours[squares.argmax()]
    side = ours[(squares - (ours @ (tip / np.linalg.norm(tip))) ** 2).argmax()]
    ends = np.array([[np.zeros(3), tip, side]])
    radii = np.linalg.norm(ends[0, 1:], axis=1).tolist()
    if np.linalg.norm(np.cross(*ends[0, 1:])) <= limit * radii[0]:
        return np.zeros((0, 3, 3))
    other_radii = np.sqrt(other_squares, out=other_squares)
    tips, sides = (_closest(np.abs(other_radii - r / scale), limit / scale) for r in radii)
    tips = tips[: most // 2]
    errors = np.abs(other_radii[tips, None] * scale - radii[0])
    errors = errors + np.abs(other_radii[sides] * scale - radii[1])
    spans = np.linalg.norm(theirs[tips, None] - theirs[sides], axis=2) * scale
    errors += np.abs(spans - math.dist(tip, side))
    rows, columns = np.unravel_index(_closest(errors.ravel(), 2 * limit)[:most], errors.shape)
    others = np.stack(
        [np.zeros((len(rows), 3)), theirs[tips[rows]], theirs[sides[columns]]], axis=1
    )
    frames = _triangle_frames(np.vstack([ends, others]))
    return scale * np.vstack([(frames[0].T * (1, 1, hand)) @ frames[1:] for hand in hands])


def _closest(errors: np.ndarray, limit: float) -> NDArray[np.intp]:
    """The places of the least errors under the limit, the least first."""
    places = np.flatnonzero(errors < limit)
    return places[errors[places].argsort()[:_MAX_OUTLYING]]


def _triangle_frames(corners: Floats) -> Floats:
    """(k, 3, 3) right-handed axes, one a row, that are fixed to (k, 3, 3) triangles."""
    along = corners[:, 1] - corners[:, 0]
    normal = np.cross(along, corners[:, 2] - corners[:, 0])
    frames = np.stack([along, np.cross(normal, along), normal], axis=1)
    return frames / np.linalg.norm(frames, axis=2, keepdims=True)


def widespread(axes: list[int], hand: int, scale: float) -> Floats:
    """The principal axes in any order, and every turn that the free axes leave open."""
    turns = [_OF_HAND[hand]]
    if len(axes) == 1:
        turns += [spins(np.eye(3)[axes[0]], 89) @ flip for flip in end_for_end(axes[0], hand)]
    elif axes:
        turns.append(_ANY_TURN * hand)
    return affine(np.vstack(turns) * scale)


def end_for_end(axis: int, hand: int) -> list[Floats]:
    """Two (3, 3) flips of that hand: one keeps the axis's direction and one reverses it."""
    flips = _OF_HAND[hand][:4]
    return [flips[flips[:, axis, axis] == sign][0] for sign in (1, -1)]


def spins(axis: Floats, count: int) -> Floats:
    """(count, 3, 3) evenly spaced rotations about a unit vector."""
    angles = np.arange(count)[:, None, None] * (2 * np.pi / count)
    skew = np.cross(np.eye(3), axis)
    return np.eye(3) + np.sin(angles) * skew + (1 - np.cos(angles)) * (skew @ skew)


def turn_onto(start: Floats, end: Floats) -> Floats:
    """A (3, 3) rotation that takes one unit vector to another: a half turn about their mean."""
    mean = start + end
    if mean @ mean < 1e-12:
        mean = np.cross(start, np.eye(3)[np.abs(start).argmin()])
    return 2 * np.outer(mean, mean) / (mean @ mean) - np.eye(3)


def _any_turn(directions: int, angles: int) -> Floats:
    """Spins about z, with z then taken to each point of a Fibonacci lattice on the sphere."""
    steps = np.arange(directions) + 0.5
    heights, around = 1 - 2 * steps / directions, steps * np.pi * (3 - np.sqrt(5))
    radii, up = np.sqrt(1 - heights**2), np.eye(3)[2]
    ends = np.column_stack([radii * np.cos(around), radii * np.sin(around), heights])
    return np.vstack([turn_onto(up, end) @ spins(up, angles) for end in ends])


_ANY_TURN = _any_turn(64, 14)
