"""Tells which body became which, between two versions of a file.

A version is a list of `Body` values, of which the first is the whole file. Where the evidence fits
several bodies equally, none is paired: metadata must never land on another part.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.records import Body
from meshdex_shapes.descriptors.identity import CENTROID, LENGTHS, SKEW_EXPONENTS, SKEWS
from meshdex_shapes.units import UNITS

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# By how much of itself any length of a body may differ.
_ROUNDED = 1e-5  # the same triangles
_REMESHED = 0.01
_COARSELY_REMESHED = 0.05
_EDITED = 0.25  # only for a body that kept its name

_FLAT = 0.01  # of the root of its area: any thickness below this is noise
_CLEARLY_BETTER = 3  # how many times better one hand must fit than the other

_HALF_TURNS = ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))
_TURNED_SKEWS = np.prod(np.array(_HALF_TURNS)[:, None] ** SKEW_EXPONENTS, axis=2)
_UNIT_FACTORS = sorted({a / b for a, b in itertools.permutations(set(UNITS.values()), 2)})


def is_same_part(old: Body, new: Body, scale: float) -> bool:
    """Whether `new` is `old` exported again, at `scale` times its size."""
    gaps, _ = _gaps(_identities([old]), _identities([new]), scale)
    return bool(gaps[0, 0] < _REMESHED)


def pair_bodies(old: Sequence[Body], new: Sequence[Body], is_same_file: bool) -> dict[int, int]:
    """The number in `new` of each body of `old` that is found again, by its number there.

    With `is_same_file`, both are readings of the same bytes, so like bodies keep their order.
    """
    pairs: dict[int, int] = {}
    if len(old) < 2 or len(new) < 2:
        return pairs
    unpaired = np.ones((len(old) - 1, len(new) - 1), bool)
    for clue in _clues(old, new):
        fits = clue & unpaired
        in_row, in_column = fits.sum(axis=1, keepdims=True), fits.sum(axis=0)
        if is_same_file:
            chosen = (in_row == in_column) & (fits.cumsum(axis=0) == fits.cumsum(axis=1))
        else:
            chosen = (in_row == 1) & (in_column == 1)
        for row, column in np.argwhere(fits & chosen).tolist():
            if unpaired[row, column]:
                pairs[row + 1] = column + 1
                unpaired[row] = unpaired[:, column] = False
    return pairs


def _clues(old: Sequence[Body], new: Sequence[Body]) -> Iterator[Mask]:
    """Which old and new bodies fit together, on the strongest evidence first.

    Measures come before names, since programs number their bodies anew when one is deleted.
    """
    before, after = _identities(old), _identities(new)
    growth = after[0, 0] / before[0, 0]
    before, after = before[1:], after[1:]
    scale = _likeliest_scale(before, after, growth)
    gaps, same_hand = _gaps(before, after, scale)
    names = [np.array([body.name for body in bodies[1:]]) for bodies in (old, new)]
    same_name = (names[0][:, None] == names[1]) & (names[1] != "")
    renamed = ~same_name & (names[0][:, None] != "") & (names[1] != "")
    shifts = _distances(scale * before[:, CENTROID], after[:, CENTROID])
    same_place = shifts < _COARSELY_REMESHED * after[:, 1]

    unchanged, alike = gaps < _ROUNDED, gaps < _COARSELY_REMESHED
    # Under another name and in another place, a body of nearly the same size is another part.
    alike &= ~renamed | same_place | (gaps < _REMESHED)
    yield from (unchanged & same_name, unchanged & same_place, unchanged)
    yield from (alike & same_name, alike & same_hand & same_place, alike & same_hand)
    yield from (alike & same_place, gaps < _REMESHED, alike)
    yield (gaps < _EDITED) & same_name


def _identities(bodies: Sequence[Body]) -> Floats:
    """(n, 18), with NaN for what a release that stored no identity did not know."""
    table = np.full((len(bodies), SKEWS.stop), np.nan)
    for row, body in zip(table, bodies, strict=True):
        row[: len(body.identity)] = body.identity
    return table


def _likeliest_scale(before: Floats, after: Floats, growth: float) -> float:
    """The factor under which most bodies are found: 1, that of the whole file, or a unit's."""
    rows, columns = np.nonzero(_length_gaps(before, after, None) < _COARSELY_REMESHED)
    ratios = after[columns, 0] / before[rows, 0]

    def found(scale: float) -> int:
        fits = abs(ratios / scale - 1) < _REMESHED
        return min(len(np.unique(rows[fits])), len(np.unique(columns[fits])))

    return max([1.0, *_UNIT_FACTORS, growth], key=found)  # the first of equals


def _gaps(before: Floats, after: Floats, scale: float) -> tuple[Floats, Mask]:
    """How far the lengths of each two bodies differ, and which two seem to be of one hand.

    Both are (n, m). The gap is infinite for two that are clearly mirror images.
    """
    gaps = _length_gaps(before, after, scale)
    skews, others = _standard_skews(before), _standard_skews(after)
    turned, mirrored = (
        np.minimum.reduce([_distances(hand * turn * skews, others) for turn in _TURNED_SKEWS])
        for hand in (1, -1)
    )
    noise = _ROUNDED + gaps / 4  # a new tessellation skews even a symmetric body a little
    gaps[turned > _CLEARLY_BETTER * mirrored + noise] = np.inf
    return gaps, mirrored > _CLEARLY_BETTER * turned + _ROUNDED


def _length_gaps(before: Floats, after: Floats, scale: float | None) -> Floats:
    """(n, m): the largest relative difference of a length. With no scale, that of a proportion."""
    ours, theirs = (np.log(each[:, LENGTHS] / each[:, :1] + _FLAT) for each in (before, after))
    ours[:, 0], theirs[:, 0] = np.log(before[:, 0] * (scale or np.nan)), np.log(after[:, 0])
    gaps = np.full((len(before), len(after)), np.nan if scale else 0.0)
    for column, other in zip(ours.T, theirs.T, strict=True):
        np.fmax(gaps, abs(column[:, None] - other), out=gaps)
    return gaps


def _standard_skews(identities: Floats) -> Floats:
    """In units of the spread along each axis, so that the thinnest axis counts as much as any.

    They are NaN for a body with two equal spreads, whose principal axes are arbitrary.
    """
    size, spreads = np.hsplit(identities[:, LENGTHS][:, 1:], [1])
    has_axes = np.all(spreads[:, 1:] < (1 - _REMESHED) * spreads[:, :-1], axis=1, keepdims=True)
    units = np.prod((2 * spreads / size + _FLAT)[:, None] ** SKEW_EXPONENTS, axis=2)
    return np.where(has_axes, identities[:, SKEWS] / units, np.nan)


def _distances(rows: Floats, others: Floats) -> Floats:
    squares = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T
    return np.sqrt(abs(squares))
