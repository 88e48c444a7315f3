"""Units of length."""

from meshdex_shapes.errors import InputError

_UNIT_NAMES = {
    0.001: "um µm micron microns micrometre micrometres micrometer micrometers",
    1.0: "mm millimetre millimetres millimeter millimeters",
    10.0: "cm centimetre centimetres centimeter centimeters",
    1000.0: "m metre metres meter meters",
    25.4: "in inch inches",
    304.8: "ft foot feet",
}
UNITS: dict[str, float] = {  # name -> millimetres
    name: length for length, names in _UNIT_NAMES.items() for name in names.split()
}

# The millimetres to each unit in which a file may be without saying so. KiCad's VRML is in tenths
# of an inch. Two files of one shape at its real size differ by one of these factors, or by none.
UNIT_FACTORS = tuple(sorted({*UNITS.values(), 2.54} - {1.0}))


def millimetres_per(units: str | None) -> float | None:
    """The length of a named unit; None for no unit."""
    if not units:
        return None
    length = UNITS.get(str(units).strip().lower())
    if length is None:
        raise InputError(f"unknown units {units!r}: use mm, cm, m, in, ft or um")
    return length
