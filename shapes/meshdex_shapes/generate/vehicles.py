"""Aeroplanes and cars, nose towards +x. Each function draws one shape's solids, in millimetres."""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate.solids import circle, lathe, loft, pair, rotate, translate, tube
from meshdex_shapes.mesh import Mesh


def _wing(chord: float, span: float, sweep: float, taper: float) -> Mesh:
    """An aerofoil that reaches along +y."""
    section = circle(0.5, 10) * (chord, -0.12 * chord)
    root = np.insert(section, 1, 0, axis=1)
    return loft(np.array([root, root * taper + (-sweep * span, span, 0)]))


def aeroplane(rng: Generator) -> list[Mesh]:
    length = rng.uniform(9000, 45000)
    radius, span = length * rng.uniform(0.04, 0.07), length * rng.uniform(0.36, 0.62)
    sweep, chord = rng.uniform(0, 0.65), length * rng.uniform(0.14, 0.24)
    stations = np.array([-0.5, -0.35, -0.18, 0.3, 0.38, 0.45, 0.49, 0.5]) * length
    radii = np.array([0.2, 0.65, 1, 1, 0.9, 0.6, 0.25, 0.05]) * radius
    parts = [tube([(x, 0, 0) for x in stations], radii, 16)]
    root = np.array([length * rng.uniform(0.02, 0.14), 0, radius * rng.choice([-0.45, 0.7])])
    wing = rotate(_wing(chord, span, sweep, rng.uniform(0.25, 0.7)), "x", rng.uniform(0, 5))
    parts += pair(translate(wing, root))
    tail = _wing(chord * 0.55, span * rng.uniform(0.3, 0.4), sweep, 0.5)
    parts += pair(translate(tail, (-0.42 * length, 0, 0)))
    fin = _wing(chord * 0.7, length * rng.uniform(0.14, 0.22), 0.25 + sweep / 2, 0.45)
    parts.append(translate(rotate(fin, "x", 90), (-0.4 * length, 0, 0)))
    for out in span * np.array([0.3, 0.55])[: rng.integers(3)]:
        pod = tube(
            [(0, 0, 0), (chord * 0.3, 0, 0), (chord * 0.6, 0, 0)],
            radius * np.array([0.25, 0.45, 0.4]),
        )
        parts += pair(translate(pod, np.add(root, (-sweep * out, out, -0.25 * radius))))
    return parts


def car(rng: Generator) -> list[Mesh]:
    length, width, wheel = rng.uniform(3500, 5100), rng.uniform(1600, 1950), rng.uniform(290, 400)
    waist = wheel + rng.uniform(450, 640)
    roof, floor = waist + rng.uniform(380, 640), wheel * 0.65
    screen, boot = rng.uniform(0.16, 0.3), rng.uniform(-0.47, -0.28)
    stations = [
        (-0.5, 0.88, waist - 120, 0),
        (-0.48, 1, waist - 20, 0),
        (boot, 1, waist, 0),
        (boot + rng.uniform(0.04, 0.14), 1, waist, roof - waist),
        (screen - rng.uniform(0.1, 0.17), 1, waist, roof - waist),
        (screen, 1, waist, 0),
        (0.46, 0.97, waist - rng.uniform(60, 180), 0),
        (0.5, 0.8, waist - 300, 0),
    ]
    rings = []
    for place, fullness, sill, cabin in stations:
        side = fullness * width / 2
        half = [
            (side * 0.94, floor),
            (side, sill - 100),
            (side * 0.95, sill),
            (side * 0.75, sill + cabin + 30),
        ]
        section = [*half, *((-y, z) for y, z in reversed(half))]
        rings.append([(place * length, y, z) for y, z in section])
    profile = np.array([(0.6, -0.2), (0.66, -0.36), (0.92, -0.36), (1, -0.26), (1, 0.3)]) * wheel
    tyre, axle = rotate(lathe(profile, 20), "x", 90), length * rng.uniform(0.28, 0.33)
    wheels = [pair(translate(tyre, (x, width / 2 - 30, wheel))) for x in (-axle, axle)]
    return [loft(np.array(rings)), *wheels[0], *wheels[1]]
