"""Furniture and tableware. Each function draws one shape's solids, in millimetres."""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate.solids import box, lathe, pair, translate, tube
from meshdex_shapes.mesh import Mesh


def _four_legs(
    rng: Generator, depth: float, width: float, height: float, gauge: float
) -> list[Mesh]:
    is_round, splay = rng.random() < 0.5, rng.uniform(1.0, 1.2)
    legs = []
    for x in (gauge - depth / 2, depth / 2 - gauge):
        y = width / 2 - gauge
        if is_round:
            legs += pair(tube([(x * splay, y * splay, 0), (x, y, height)], [gauge / 3, gauge / 2]))
        else:
            legs += pair(box((gauge, gauge, height), (x, y, height / 2)))
    return legs


def chair(rng: Generator) -> list[Mesh]:
    width, depth, seat = rng.uniform(390, 520), rng.uniform(380, 490), rng.uniform(400, 490)
    gauge, back = rng.uniform(28, 48), rng.uniform(340, 580)
    rear, side = gauge / 2 - depth / 2, width / 2 - gauge / 2
    parts = [box((depth, width, rng.uniform(25, 65)), (0, 0, seat))]
    parts += _four_legs(rng, depth, width, seat, gauge)
    parts += pair(box((gauge, gauge, back), (rear, side, seat + back / 2)))
    style, slats = rng.integers(3), int(rng.integers(3, 6))
    top = rng.uniform(0.4, 0.85) * back if style == 0 else rng.uniform(45, 80)
    parts.append(box((gauge * 0.6, 2 * side, top), (rear, 0, seat + back - top / 2 - 5)))
    for step in np.arange(1, slats) / slats:
        if style == 1:
            parts.append(box((gauge * 0.5, 2 * side, 40), (rear, 0, seat + (back - 40) * step)))
        elif style == 2:
            parts.append(
                box((14, 30, back - 20), (rear, side * (2 * step - 1), seat + back / 2 - 10))
            )
    if rng.random() < 0.3:
        rest = rng.uniform(180, 240)
        parts += pair(box((depth * 0.9, gauge * 1.3, 24), (-depth * 0.04, side, seat + rest)))
        parts += pair(box((gauge * 0.8, gauge * 0.8, rest), (depth * 0.33, side, seat + rest / 2)))
    return parts


def table(rng: Generator) -> list[Mesh]:
    height, top = rng.uniform(520, 780), rng.uniform(22, 55)
    if rng.random() < 0.25:
        radius, stem = rng.uniform(420, 650), rng.uniform(35, 70)
        foot = radius * rng.uniform(0.4, 0.6)
        profile = [(foot, 0), (foot, 20), (stem, 70), (stem, height), (radius, height)]
        return [lathe([*profile, (radius, height + top)], 36)]
    length, width, gauge = rng.uniform(1100, 1900), rng.uniform(650, 950), rng.uniform(50, 90)
    parts = [box((length, width, top), (0, 0, height))]
    parts += _four_legs(rng, length, width, height, gauge)
    if rng.random() < 0.5:
        parts += pair(box((length - 2 * gauge, 20, 90), (0, width / 2 - gauge, height - 45)))
    if rng.random() < 0.25:
        parts.append(box((length - 2 * gauge, width - 2 * gauge, 20), (0, 0, height * 0.3)))
    return parts


def mug(rng: Generator) -> list[Mesh]:
    radius, height, wall = rng.uniform(35, 47), rng.uniform(72, 120), rng.uniform(2.5, 5)
    foot, belly = rng.uniform(0.7, 1.05), rng.uniform(0, 0.12)
    levels = np.linspace(0, 1, 7)
    radii = radius * (foot + (1 - foot) * levels + belly * np.sin(np.pi * levels))
    outside = np.column_stack([radii, height * levels])
    inside = np.column_stack([radii - wall, wall + (height - wall) * levels])
    span, reach = rng.uniform(0.24, 0.35), rng.uniform(24, 38)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 11)
    rises = 0.53 + span * np.sin(angles)
    out = np.interp(rises, levels, radii) - 0.3 * wall + reach * np.cos(angles) ** 0.7
    handle = tube(np.column_stack([out, 0 * out, height * rises]), rng.uniform(3.5, 6), 10)
    return [lathe(np.vstack([outside, inside[::-1]]), 32), handle]


def vase(rng: Generator) -> list[Mesh]:
    height = rng.uniform(160, 340)
    radius, widest = height * rng.uniform(0.24, 0.38), rng.uniform(0.25, 0.55)
    foot, neck, lip = rng.uniform(0.4, 0.65), rng.uniform(0.25, 0.5), rng.uniform(1.2, 1.9)
    levels = np.linspace(0, 1, 20)
    knots, widths = [0, widest - 0.1, widest + 0.1, 0.84, 1], [foot, 1, 1, neck, neck * lip]
    radii = np.interp(levels, knots, widths) * radius
    for _ in range(3):
        radii[1:-1] = (radii[:-2] + 2 * radii[1:-1] + radii[2:]) / 4
    outside = np.column_stack([radii, levels * height])
    return [lathe(np.vstack([outside, outside[:0:-1] - (3, 0)]), 28)]


def bottle(rng: Generator) -> list[Mesh]:
    radius, height, neck = rng.uniform(28, 44), rng.uniform(200, 330), rng.uniform(11, 16)
    body, shoulder = height * rng.uniform(0.5, 0.68), height * rng.uniform(0.1, 0.22)
    steps = np.linspace(0, 1, 8)
    radii = neck + (radius - neck) * (1 + np.cos(np.pi * steps)) / 2
    cap = height - rng.uniform(10, 20)
    profile = [(radius - 5, 0), (radius, 6), *zip(radii, body + shoulder * steps, strict=True)]
    return [lathe([*profile, (neck, cap), (neck + 2, cap), (neck + 2, height)], 28)]


def lamp(rng: Generator) -> list[Mesh]:
    height, foot, stem = rng.uniform(230, 420), rng.uniform(55, 95), rng.uniform(6, 14)
    rim, drop, swell = rng.uniform(105, 175), rng.uniform(130, 210), rng.uniform(0, 45)
    levels = np.linspace(0, 1, 10)
    radii = stem + swell * np.sin(np.pi * levels**0.7) ** 2
    column = zip(radii, 25 + (height + drop - 25) * levels * 0.6, strict=True)
    crown = rim * rng.uniform(0.35, 0.8)
    stand = lathe([(foot, 0), (foot, 15), *column, (stem, height + drop - 8)], 20)
    shade = lathe([(rim, 0), (crown, drop), (crown - 3, drop), (rim - 3, 0)], 32, loop=True)
    spoke = box((2 * crown, 6, 4), (0, 0, height + drop - 10))
    return [stand, translate(shade, (0, 0, height)), spoke]
