"""What a sandbox process sends back to be stored. It imports nothing, so those start fast."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """What is computed from one file or body. `descriptors` maps a name to (version, bytes)."""

    units: str | None
    size: float
    area: float
    extents: tuple[float, ...]
    triangles: int
    descriptors: Mapping[str, tuple[int, bytes]]
