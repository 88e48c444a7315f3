"""The few numbers, kept for each shape, that tell it from its close variants without its mesh."""

from typing import NamedTuple


class Gauges(NamedTuple):
    """All are lengths in the mesh's units, so that they scale together.

    Attributes:
        spread_x, spread_y, spread_z: the standard deviation along each principal axis.
        radius: of the sphere about the centroid that encloses the surface.
        length, width, height: what calipers would give.
        root_area: the square root of the area.
        root_volume: the cube root of the volume, or 0 for an open surface.
        root_smooth_volume: the same, of the curved solid that the facets stand for.
        mean_sag, most_sag: of the facets.
        area_error: how much faceting may have changed the area, over `root_area`.
        rounding: how far writing the file may have moved a vertex.
    """

    spread_x: float
    spread_y: float
    spread_z: float
    radius: float
    length: float
    width: float
    height: float
    root_area: float
    root_volume: float
    root_smooth_volume: float
    mean_sag: float
    most_sag: float
    area_error: float
    rounding: float
