"""A motor, and plates that do and do not take it."""

import meshdex
from meshdex_shapes.generate.solids import circle, extrude
from meshdex_shapes.geometry.writing import stl_bytes
from tests.shapes.known_solids import ball, moved


def square(side, diameter):
    return [(x * side / 2, y * side / 2, diameter) for x in (-1, 1) for y in (-1, 1)]


def plate(holes, width=60, length=90, thickness=4):
    """Each hole is (x, y, diameter)."""
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    outline = [(x * length / 2, y * width / 2) for x, y in corners]
    return extrude(outline, thickness, [circle(d / 2, centre=(x, y)) for x, y, d in holes])


MOTOR = plate([*square(31, 2.5), (0, 0, 6.8)], 42, 42, 38)
BRACKET = plate([*square(31, 3.4), (0, 0, 22), (36, 20, 5.5), (36, -12, 5.5)])
PARTS = {
    "motor": MOTOR,
    "bracket": moved(BRACKET, 1),
    "three of four": moved(plate([*square(31, 3.2)[:3], (30, 3, 8)]), 2),
    "wider": moved(plate(square(33, 3.2)), 3),
    "for M5": moved(plate(square(31, 5.5)), 4),
    "washer": extrude(circle(4, 48), 1, [circle(1.6)]),
    "pebble": ball(3, 2, 1),
}


def file_of(name):
    return meshdex.ModelFile(f"{name}.stl", stl_bytes(PARTS[name]), "mm")


def add_parts(collection):
    for name in PARTS:
        collection.add(file_of(name), id=name)
    return collection
