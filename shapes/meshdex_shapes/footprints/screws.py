"""Metric screws, and the holes that take them. Lengths are millimetres."""

from typing import NamedTuple

from meshdex_shapes.errors import InputError

Span = tuple[float, float]

# A hole that takes no screw fits only its own size, give or take this share.
_OWN_SIZE = 0.02
_ERROR, _ERROR_SHARE = 0.01, 0.003  # of a measured diameter: the lesser of the two


class Screw(NamedTuple):
    """`clearance` is the diameter of a loose hole for it."""

    diameter: float
    pitch: float
    clearance: float

    @property
    def minor_diameter(self) -> float:
        """A little under the tap drill. Some CAD programs draw a threaded hole at this size."""
        return round(self.diameter - 1.0825 * self.pitch - 0.005, 2)

    @property
    def holes(self) -> Span:
        return self.minor_diameter, self.clearance

    @property
    def shafts(self) -> Span:
        return self.minor_diameter, self.diameter


SCREWS = {
    f"M{screw.diameter:g}": screw
    for screw in (
        Screw(1, 0.25, 1.3),
        Screw(1.2, 0.25, 1.5),
        Screw(1.6, 0.35, 2.0),
        Screw(2, 0.4, 2.6),
        Screw(2.5, 0.45, 3.1),
        Screw(3, 0.5, 3.6),
        Screw(4, 0.7, 4.8),
        Screw(5, 0.8, 5.8),
        Screw(6, 1, 7),
        Screw(8, 1.25, 10),
        Screw(10, 1.5, 12),
        Screw(12, 1.75, 14.5),
        Screw(14, 2, 16.5),
        Screw(16, 2, 18.5),
        Screw(20, 2.5, 24),
        Screw(24, 3, 28),
        Screw(30, 3.5, 35),
        Screw(36, 4, 42),
    )
}


def screw_named(name: str) -> Screw | None:
    """The screw of a name such as "M3". None if the text does not start with an M."""
    name = name.upper().replace(" ", "")
    if name.startswith("M") and name not in SCREWS:
        raise InputError(f"{name[:100]} is no screw that meshdex knows: {', '.join(SCREWS)}")
    return SCREWS.get(name)


def with_error(span: Span) -> Span:
    """Widened by the error of a measured diameter, so that a hole of 3.6004 is one of 3.6."""
    least, most = (min(_ERROR, _ERROR_SHARE * abs(end)) for end in span)
    return span[0] - least, span[1] + most


_HOLES = [with_error(screw.holes) for screw in SCREWS.values()]


def fitting_diameters(diameter: float) -> Span:
    """The least and the greatest hole that takes one of the screws that this hole takes."""
    spans = [(least, most) for least, most in _HOLES if least <= diameter <= most]
    if not spans:
        return diameter * (1 - _OWN_SIZE), diameter * (1 + _OWN_SIZE)
    return spans[0][0], spans[-1][1]
