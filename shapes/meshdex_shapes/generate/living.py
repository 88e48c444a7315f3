"""Animals, people and trees. Each function draws one shape's solids, in millimetres."""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate.solids import Points, ellipsoid, lathe, pair, rotate, translate, tube
from meshdex_shapes.mesh import Mesh


def _limb(root: Points, steps: list[tuple[float, float]], towards: int) -> Points:
    """(k + 1, 3) joints. A step is a length and its degrees from straight down to an axis."""
    joints = np.tile(root, (len(steps) + 1, 1))
    for index, (length, degrees) in enumerate(steps, start=1):
        joints[index:, towards] += length * np.sin(np.radians(degrees))
        joints[index:, 2] -= length * np.cos(np.radians(degrees))
    return joints


def animal(rng: Generator) -> list[Mesh]:
    half = rng.uniform(250, 900)
    girth, legs = half * rng.uniform(0.3, 0.48), half * rng.uniform(0.75, 1.35)
    parts = [ellipsoid((half, girth * 0.9, girth), (0, 0, legs))]
    gauge = girth * rng.uniform(0.3, 0.42) * np.array([1.2, 0.65, 0.5])
    for x, y in ((0.58, 0.4), (0.58, -0.4), (-0.58, 0.4), (-0.58, -0.4)):
        stride = rng.uniform(-14, 14)
        steps = [(legs * 0.55, stride + 6), (legs * 0.5, stride - 8)]
        parts.append(tube(_limb(np.array([x * half, y * girth, legs]), steps, 0), gauge, 10))
    reach = [(half * rng.uniform(0.5, 1.1), rng.uniform(110, 160))]
    neck = _limb(np.array([0.65 * half, 0, legs]), reach, 0)
    parts.append(tube(neck, [girth * 0.62, girth * 0.33]))
    skull = girth * rng.uniform(0.4, 0.55)
    head = ellipsoid((skull * rng.uniform(1.4, 2), skull * 0.85, skull), (skull * 0.6, 0, 0))
    parts.append(translate(rotate(head, "y", rng.uniform(5, 35)), neck[1]))
    ear = [(0, skull * 0.4, 0), (-skull * 0.3, skull * 0.9, skull * rng.uniform(1.4, 2.3))]
    parts += pair(tube(neck[1] + ear, [skull * 0.4, skull * 0.08], 8))
    lift, tail = rng.uniform(-130, -45), half * rng.uniform(0.2, 0.45)
    joints = _limb(
        np.array([-0.9 * half, 0, legs + girth * 0.2]), [(tail, lift), (tail, lift + 25)], 0
    )
    return [*parts, tube(joints, girth * np.array([0.15, 0.12, 0.05]), 8)]


def figure(rng: Generator) -> list[Mesh]:
    unit = rng.uniform(1450, 1950) / 8
    build, hips = unit * rng.uniform(0.85, 1.25), unit * rng.uniform(3.8, 4.3)
    shoulders, skull = hips + 2.4 * unit, unit * rng.uniform(0.5, 0.62)
    spine = [(0, 0, z) for z in hips + unit * np.array([-0.3, 0.2, 1, 2, 2.5, 2.7, 3.1])]
    torso = tube(spine, build * np.array([0.6, 0.75, 0.62, 0.85, 0.8, 0.28, 0.25]), 16)
    parts = [Mesh(torso.vertices * (0.62, 1, 1), torso.faces)]
    parts.append(ellipsoid((skull * 0.9, skull * 0.8, skull), (0, 0, shoulders + unit * 0.95)))
    raised, stance = rng.uniform(15, 85), rng.uniform(2, 13)
    for side in (1, -1):
        upper = raised + rng.uniform(-8, 8)
        steps = [(1.5 * unit, side * upper), (1.5 * unit, side * (upper + rng.uniform(-12, 40)))]
        arm = _limb(np.array([0, side * build * 0.68, shoulders - 0.1 * unit]), steps, 1)
        steps = [(hips / 2, side * stance), (hips / 2, side * stance / 2)]
        leg = _limb(np.array([0, side * build * 0.36, hips]), steps, 1)
        parts += [
            tube(arm, build * np.array([0.28, 0.21, 0.14]), 10),
            tube(leg, build * np.array([0.4, 0.28, 0.17]), 10),
            ellipsoid(np.array([0.2, 0.2, 0.24]) * unit, arm[-1]),
            ellipsoid(np.array([0.55, 0.22, 0.18]) * unit, np.add(leg[-1], (0.25 * unit, 0, 0))),
        ]
    return parts


def tree(rng: Generator) -> list[Mesh]:
    height = rng.uniform(3000, 14000)
    trunk, crown = height * rng.uniform(0.025, 0.045), height * rng.uniform(0.2, 0.32)
    parts = [lathe([(trunk * 1.5, 0), (trunk, height * 0.07), (trunk * 0.6, height * 0.65)], 12)]
    if rng.random() < 0.5:
        tiers, bare = int(rng.integers(3, 7)), height * rng.uniform(0.14, 0.28)
        rise = (height - bare) / (tiers + 0.7)
        for tier in range(tiers):
            radius, base = crown * (1 - 0.8 * tier / tiers), bare + tier * rise
            parts.append(lathe([(radius, base), (radius * 0.03, base + 1.7 * rise)], 18))
        return parts
    parts.append(ellipsoid((crown * 0.85, crown * 0.85, height * 0.22), (0, 0, height * 0.78)))
    boughs = int(rng.integers(4, 8))
    for angle in (np.arange(boughs) + rng.uniform(-0.3, 0.3, boughs)) * (2 * np.pi / boughs):
        tip = (
            0.75 * crown * np.cos(angle),
            0.75 * crown * np.sin(angle),
            height * rng.uniform(0.55, 0.74),
        )
        parts.append(tube([(0, 0, height * 0.35), tip], [trunk * 0.5, trunk * 0.3], 6))
        parts.append(ellipsoid(crown * rng.uniform(0.45, 0.65, 3), tip))
    return parts
