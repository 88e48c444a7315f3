"""What the gauges of two shapes say of their verdict, before any alignment.

`compare` calls no shapes the same that fail `could_coincide`. So whoever picks candidates by it,
as `duplicates` does, misses none.
"""

from typing import Any

import numpy as np

from meshdex_shapes.comparison.tolerances import MAX_SLACK, RESOLUTION
from meshdex_shapes.geometry.gauges import Gauges


def spread(gauges: Gauges) -> Any:
    """The root mean square distance of the surface from its centroid."""
    return (gauges.spread_x**2 + gauges.spread_y**2 + gauges.spread_z**2) ** 0.5


def could_coincide(first: Gauges, second: Gauges, scale: Any = 1.0) -> Any:
    """Whether rounding and faceting can explain how the first and the scaled second differ."""
    second = Gauges(*(value * scale for value in second))
    radius = np.maximum(first.radius, second.radius)
    tolerance = 2 * (2 * RESOLUTION * radius + first.rounding + second.rounding)
    sag = _faceting_gap(first.mean_sag, second.mean_sag)
    # Faceting takes more area from some places than from others, which shifts all moments.
    root_area = np.minimum(first.root_area, second.root_area)
    drift = _faceting_gap(first.area_slack, second.area_slack) / root_area
    overhang = np.minimum(4 * np.maximum(first.most_sag, second.most_sag), 2 * MAX_SLACK * radius)
    passes = abs(first.radius - second.radius) <= tolerance + overhang + drift * radius
    for ours, theirs in zip(first[:3], second[:3], strict=True):
        passes &= abs(ours - theirs) <= tolerance + sag + drift * np.maximum(ours, theirs)
    return passes


def _faceting_gap(ours: Any, theirs: Any) -> Any:
    """Facets shrink two equally coarse meshes alike: it is the difference that tells."""
    coarser = np.maximum(ours, theirs)
    return np.minimum(4 * abs(ours - theirs) + coarser / 10, 2 * coarser)
