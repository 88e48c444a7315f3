"""Draws models with their features in colour, so that a person can judge them.

Round holes are red, hex pockets orange, slots purple and shafts green. Hidden holes show through.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.workspace import load
from meshdex_shapes.features.finding import feature_table, features_from
from meshdex_shapes.features.table import FeatureTable
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.shading import Camera, coverage_mask, shade

_GREY, _GREEN = (200, 205, 212), (90, 190, 110)
_HOLE_COLOURS = ((230, 40, 40), (250, 150, 20), (160, 70, 220))
_VIEW, _CAPTION, _COLUMNS = 300, 34, 3


def view(table: FeatureTable, elevation: float) -> Image.Image:
    mesh = table.surfaces.mesh
    camera = Camera.fit_to(mesh.vertices, _VIEW, elevation=elevation)
    depths = camera.depths(mesh)
    colours = np.full((*depths.shape, 3), _GREY, float)
    is_shaft, kinds = table.records["is_shaft"], table.records["kind"]
    layers = [(~is_shaft & (kinds == kind), each) for kind, each in enumerate(_HOLE_COLOURS)]
    for rows, colour in ((is_shaft, _GREEN), *layers):
        chosen = np.isin(table.face_features, np.flatnonzero(rows))
        own = camera.depths(Mesh(mesh.vertices, mesh.faces[chosen]))
        if colour != _GREEN:
            colours[coverage_mask(own)] = 0.7 * np.array(_GREY) + 0.3 * np.array(colour)
        colours[coverage_mask(own) & (own >= depths - 0.01)] = colour
    return shade(depths, colours.astype(np.uint8))


def caption(table: FeatureTable) -> str:
    features = features_from(table.records, None)
    holes = Counter(f"{hole.kind} {hole.diameter:.3g}" for hole in features.holes)
    patterns = Counter(f"{each.kind} of {len(each.holes)}" for each in features.patterns)
    return ", ".join(f"{count} {name}" for name, count in (*holes.items(), *patterns.items()))


def sheet(paths: list[Path]) -> Image.Image:
    rows = -(-len(paths) // _COLUMNS)
    picture = Image.new("RGB", (2 * _VIEW * _COLUMNS, rows * (_VIEW + _CAPTION)), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for number, path in enumerate(paths):
        table = feature_table(load(path))
        left, top = number % _COLUMNS * 2 * _VIEW, number // _COLUMNS * (_VIEW + _CAPTION)
        for column, elevation in enumerate((35, 215)):
            tile = view(table, elevation)
            picture.paste(tile, (left + column * _VIEW, top), tile)
        pen.text((left + 5, top + _VIEW), f"{path.name}\n{caption(table)[:95]}", "black", font)
    return picture


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    parser.add_argument("models", type=Path, nargs="+")
    given = parser.parse_args()
    sheet(given.models).save(given.picture)
