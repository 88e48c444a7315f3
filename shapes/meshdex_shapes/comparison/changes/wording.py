"""Puts edits into words, and counts those that are alike as one change."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from meshdex_shapes.comparison.result import Box, Change
from meshdex_shapes.kernels.vec3 import Floats

NOWHERE = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Edit:
    """What was done in one place, to the (n, 3) `points` of either shape.

    Its text is "a" or a count, then the `noun`, then `words`. Each {} in those stands for one of
    the `lengths`, and {unit} for their unit. It `is_faint` if a careless export could explain it.
    """

    kind: str
    noun: str
    words: str
    lengths: tuple[float, ...]
    points: Floats
    before: float | None = None
    after: float | None = None
    is_faint: bool = False

    @property
    def amount(self) -> float:
        """By how much its dimension changed, or infinity if that is not all that it did."""
        if self.before is None or self.after is None:
            return math.inf
        return abs(self.after - self.before) or math.inf


def as_changes(edits: Iterable[Edit], size: float, units: str | None) -> tuple[Change, ...]:
    """The edits of a shape of that size, in their order."""
    decimals = max(3, 4 - math.floor(math.log10(size)))
    alike: dict[tuple[str, str], list[Edit]] = {}
    for edit in edits:
        numbers = (_number(length, decimals, "Ø" in edit.words) for length in edit.lengths)
        words = edit.words.format(*numbers, unit=" mm" if units else "")
        alike.setdefault((edit.noun, words), []).append(edit)
    return tuple(_change(words, same) for (_, words), same in alike.items())


def _change(words: str, edits: list[Edit]) -> Change:
    first, count = edits[0], len(edits)
    if first.noun:
        text = f"a {first.noun}{words}" if count == 1 else f"{count} {_plural(first.noun)}{words}"
    else:
        text = words if count == 1 else f"{words}, in {count} places"
    corners = [(edit.points.min(axis=0), edit.points.max(axis=0)) for edit in edits]
    places = tuple(Box(tuple(low.tolist()), tuple(high.tolist())) for low, high in corners)
    position = tuple(np.mean(corners[0], axis=0).tolist())
    return Change(first.kind, text, first.before, first.after, count, position, places)


def _plural(noun: str) -> str:
    return {"body": "bodies", "cavity": "cavities", "boss": "bosses"}.get(noun, noun + "s")


def _number(length: float, decimals: int, keeps_a_decimal: bool) -> str:
    """Without trailing zeros, but for the one in a hole's "Ø3.0", as drawings have it."""
    text = f"{length:.{decimals}f}".rstrip("0")
    return text + "0" if keeps_a_decimal and text.endswith(".") else text.rstrip(".")
