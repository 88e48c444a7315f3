"""What a sandbox process sends back to be stored. It imports nothing, so those start fast."""

from collections.abc import Mapping
from dataclasses import dataclass

Arrays = Mapping[str, tuple[int, bytes]]  # by descriptor: its version, and its data


@dataclass(frozen=True)
class Geometry:
    """What is computed from one file or body."""

    units: str | None
    size: float
    area: float
    extents: tuple[float, ...]
    triangles: int
    descriptors: Arrays
    body_name: str = ""
    quantity: int = 1
    warnings: tuple[str, ...] = ()
    volume: float | None = None
    closed: bool | None = None
