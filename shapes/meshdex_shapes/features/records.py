"""Features as one array, which kernels fill and the catalog can store."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.values import KINDS, OUTLINES, Hole, Shaft

Records = NDArray[np.void]

# The fields mean what those of `Hole` do. `kind` and `outline` are places in `KINDS` and
# `OUTLINES`. For a shaft, `depth` is its length.
RECORD = np.dtype(
    [
        ("position", "<f8", 3),
        ("axis", "<f8", 3),
        ("direction", "<f8", 3),
        ("diameter", "<f8"),
        ("depth", "<f8"),
        ("length", "<f8"),
        ("countersink", "<f8"),
        ("countersink_angle", "<f8"),
        ("sides", "<u2"),
        ("kind", "u1"),
        ("outline", "u1"),
        ("is_shaft", "?"),
        ("through", "?"),
        ("counterbore", "?"),
        ("boss", "?"),
    ]
)


def holes_in(records: Records) -> tuple[Hole, ...]:
    """The holes among the records, in their order."""
    return tuple(
        Hole(
            kind=KINDS[record["kind"]],
            diameter=float(record["diameter"]),
            depth=float(record["depth"]),
            through=bool(record["through"]),
            position=tuple(record["position"].tolist()),
            axis=tuple(record["axis"].tolist()),
            outline=OUTLINES[record["outline"]],
            sides=int(record["sides"]),
            length=float(record["length"]),
            direction=tuple(record["direction"].tolist()),
            counterbore=bool(record["counterbore"]),
            countersink=float(record["countersink"]),
            countersink_angle=float(record["countersink_angle"]),
        )
        for record in records[~records["is_shaft"]]
    )


def shafts_in(records: Records) -> tuple[Shaft, ...]:
    """The shafts and bosses among the records, in their order."""
    return tuple(
        Shaft(
            kind=KINDS[record["kind"]],
            diameter=float(record["diameter"]),
            length=float(record["depth"]),
            position=tuple(record["position"].tolist()),
            axis=tuple(record["axis"].tolist()),
            boss=bool(record["boss"]),
            outline=OUTLINES[record["outline"]],
            sides=int(record["sides"]),
        )
        for record in records[records["is_shaft"]]
    )
