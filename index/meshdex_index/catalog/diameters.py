"""Sums up a shape's stored features in the columns that filters and listings read."""

import json
from typing import Any

from meshdex_index.catalog.geometry import Arrays
from meshdex_shapes.features.values import HEX, KINDS, ROUND

_UNKNOWN = {"holes": None, "hole_diameters": "[]", "shaft_diameters": "[]"}


def columns_of(arrays: Arrays) -> dict[str, Any]:
    """The values of `holes`, `hole_diameters` and `shaft_diameters`, from a shape's descriptors."""
    if "features" not in arrays:
        return _UNKNOWN
    if not (stored := arrays["features"][1]):
        return {**_UNKNOWN, "holes": 0}
    import numpy as np  # commands that only read the catalog start without it

    from meshdex_shapes.features.records import RECORD

    records = np.frombuffer(stored, RECORD)
    is_shaft, is_round = records["is_shaft"], records["kind"] == KINDS.index(ROUND)
    # OpenSCAD gives a small round hole six sides.
    is_bore = is_round | (records["kind"] == KINDS.index(HEX)) & records["through"]

    def listed(among: np.ndarray) -> str:
        distinct = {float(f"{each:.5g}") for each in records["diameter"][among].tolist()}
        return json.dumps(sorted(distinct))

    return {
        "holes": int(np.count_nonzero(~is_shaft)),
        "hole_diameters": listed(is_bore & ~is_shaft),
        "shaft_diameters": listed(is_round & is_shaft),
    }
