"""Machine parts. Each function draws one shape's solids, in millimetres."""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate.solids import (
    circle,
    extrude,
    lathe,
    loft,
    pair,
    rotate,
    translate,
    tube_rings,
)
from meshdex_shapes.mesh import Mesh


def gear(rng: Generator) -> list[Mesh]:
    teeth, module = int(rng.integers(10, 37)), rng.uniform(1, 3)
    radius = teeth * module / 2
    width, bore = radius * rng.uniform(0.15, 0.5), radius * rng.uniform(0.12, 0.25)
    angles = (np.arange(teeth)[:, None] + (0, 0.2, 0.45, 0.65)).ravel() * (2 * np.pi / teeth)
    radii = radius + module * np.tile([-1.25, 1, 1, -1.25], teeth)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    holes = [circle(bore, 20)]
    if teeth > 17 and rng.random() < 0.6:
        centres = circle(radius * 0.61, int(rng.integers(3, 7)))
        holes += [circle(radius * 0.17, 16, centre) for centre in centres]
    parts = [extrude(outline, width, holes)]
    if rng.random() < 0.5:
        hub = extrude(circle(bore * 1.6, 20), width * rng.uniform(0.5, 1.1), holes[:1])
        parts.append(translate(hub, (0, 0, width * 0.9)))
    return parts


def _hexagon(across_flats: float, sides: int) -> np.ndarray:
    """The distance to a hexagon's edge in each of `sides` directions."""
    angles = np.arange(sides) * (2 * np.pi / sides)
    return across_flats / 2 / np.cos(angles % (np.pi / 3) - np.pi / 6)


def _stack(sections: list[tuple[np.ndarray | float, float]], *, loop: bool = False) -> Mesh:
    """Skin 24-sided sections, each a radius (or 24 of them) and a height."""
    rings = np.empty((len(sections), 24, 3))
    for ring, (radii, height) in zip(rings, sections, strict=True):
        ring[:, :2], ring[:, 2] = circle(radii, 24), height
    return loft(rings, loop=loop)


def nut(rng: Generator) -> list[Mesh]:
    bore = rng.uniform(2, 12)
    flats, height = bore * rng.uniform(2.9, 3.8), bore * rng.uniform(1.0, 2.4)
    chamfer, hexagon = bore * rng.uniform(0.1, 0.22), _hexagon(flats, 24)
    foot: list[tuple[np.ndarray | float, float]] = [(flats * 0.47, 0), (hexagon, chamfer)]
    if rng.random() < 0.3:
        flange = flats * rng.uniform(0.66, 0.8)
        foot = [(flange, 0), (flange, height * 0.12), (hexagon, height * 0.3)]
    top: list[tuple[np.ndarray | float, float]]
    top = [(hexagon, height - chamfer), (flats * 0.47, height), (bore + chamfer, height)]
    return [_stack([*foot, *top, (bore, height - chamfer), (bore, 0)], loop=True)]


def bolt(rng: Generator) -> list[Mesh]:
    radius = rng.uniform(2, 10)
    length, head = radius * rng.uniform(5, 13), radius * rng.uniform(1.2, 1.9)
    crests = 2 * int(rng.integers(7, 14))
    heights = np.linspace(0, length * rng.uniform(0.5, 0.92), crests)
    thread = zip(radius * np.tile([0.8, 1], crests // 2), heights, strict=True)
    shank, top = lathe([*thread, (radius, length + head / 4)], 16), length + head
    if rng.random() < 0.6:
        hexagon = _hexagon(radius * rng.uniform(3, 3.6), 24)
        return [shank, _stack([(hexagon, length), (hexagon, top - head / 8), (radius * 1.4, top)])]
    outer, socket = radius * rng.uniform(1.5, 1.8), _hexagon(radius * 1.6, 24)
    return [shank, _stack([(outer, length), (outer, top), (socket, top), (socket, top - head / 2)])]


def bracket(rng: Generator) -> list[Mesh]:
    width, gauge = rng.uniform(22, 55), rng.uniform(2, 5)
    lengths, bore = rng.uniform(40, 90, 2), rng.uniform(2, 3.6)
    plates = []
    for length in lengths:
        cut, side = rng.uniform(1, 7), width / 2
        half = [(0, -side), (length - cut, -side), (length, cut - side)]
        outline = [*half, *((x, -y) for x, y in reversed(half))]
        places = np.linspace(length - 10, 16, rng.integers(1, 3 if length < 60 else 4))
        across = rng.uniform(-0.2, 0.2) * width
        plates.append(extrude(outline, gauge, [circle(bore, 14, (x, across)) for x in places]))
    parts = [plates[0], translate(rotate(plates[1], "y", -90), (gauge * 0.9, 0, gauge * 0.1))]
    if rng.random() < 0.5:
        reach = lengths.min() * rng.uniform(0.4, 0.75)
        rib = rotate(extrude([(1, 1), (reach, 1), (1, reach)], gauge * 0.7), "x", 90)
        parts += pair(translate(rib, (0, width / 2 - 0.5, 0)))
    return parts


def pipe(rng: Generator) -> list[Mesh]:
    """An elbow with a collar or a flange at each end."""
    radius = rng.uniform(10, 40)
    bend, bore = radius * rng.uniform(1.6, 3), radius * rng.uniform(0.75, 0.9)
    degrees, legs = rng.uniform(60, 105), radius * rng.uniform(0.8, 2.2, 2)
    angles = np.radians(np.linspace(0, degrees, 9))
    arc = bend * np.column_stack([1 - np.cos(angles), 0 * angles, np.sin(angles)])
    end = arc[-1] + legs[1] * np.array([np.sin(angles[-1]), 0, np.cos(angles[-1])])
    path = np.vstack([(0, 0, -legs[0]), arc, end])
    walls = np.vstack([tube_rings(path, radius, 20), tube_rings(path, bore, 20)[::-1]])
    holes = [circle((radius + bore) / 2, 20)]
    if rng.random() < 0.5:
        rim, depth = radius * rng.uniform(1.65, 2), radius * rng.uniform(0.2, 0.35)
        centres = circle((rim + radius) / 2, int(rng.choice([4, 6])))
        holes += [circle(radius * 0.14, 10, centre) for centre in centres]
    else:
        rim, depth = radius * rng.uniform(1.15, 1.3), radius * rng.uniform(0.5, 0.8)
    collar = translate(extrude(circle(rim, 24), depth, holes), (0, 0, -depth / 2))
    return [
        loft(walls, loop=True),
        translate(collar, path[0]),
        translate(rotate(collar, "y", degrees), end),
    ]
