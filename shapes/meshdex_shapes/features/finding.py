"""From a mesh to its features."""

import numpy as np

from meshdex_shapes.features.borders import find_borders
from meshdex_shapes.features.ends import measure_ends
from meshdex_shapes.features.outlines import recognise_outlines
from meshdex_shapes.features.patterns import find_patterns
from meshdex_shapes.features.polygons import add_polygon_sides
from meshdex_shapes.features.records import Records, holes_in, shafts_in
from meshdex_shapes.features.table import FeatureTable, tabulate
from meshdex_shapes.features.values import Features
from meshdex_shapes.features.walls import WALL, add_cylinders, join_walls, sort_by_axis
from meshdex_shapes.features.windings import keep_walls_of_solids
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.surfaces.faceted import NONE
from meshdex_shapes.surfaces.patches import Surfaces
from meshdex_shapes.surfaces.recovery import recover_surfaces

FEATURES_VERSION = 1  # raised whenever the records of some mesh change


def find_features(mesh: Mesh | Surface, surfaces: Surfaces | None = None) -> Features:
    """A mesh's holes, shafts and patterns. Pass its `surfaces` if they are known already."""
    table = feature_table(mesh, surfaces)
    return features_from(table.records, table.surfaces.mesh.units)


def features_from(records: Records, units: str | None) -> Features:
    """The values that the records stand for, and the patterns that their holes form."""
    holes = holes_in(records)
    return Features(holes, shafts_in(records), find_patterns(holes), units)


def feature_table(mesh: Mesh | Surface, surfaces: Surfaces | None = None) -> FeatureTable:
    """A mesh's holes and shafts as arrays, with no work in Python for each."""
    surfaces = surfaces or recover_surfaces(mesh, walls_only=True)
    borders = find_borders(surfaces)
    walls = np.zeros(len(surfaces.patches), WALL)
    count = add_cylinders(borders, walls)
    walls = walls[: add_polygon_sides(borders, walls, count)]
    if not len(walls):
        return tabulate(surfaces, borders, walls, np.full(len(surfaces.labels), NONE, np.int32))
    walls, stops = sort_by_axis(walls)
    join_walls(borders, walls, stops)
    recognise_outlines(borders, walls)
    keep_walls_of_solids(surfaces, borders, walls)
    chamfers = measure_ends(borders, walls, stops)
    return tabulate(surfaces, borders, walls, chamfers)
