"""Draws the hole tables of made-up parts, in which a few screws and pitches abound.

A third have no hole, and a sixth have one axis only. The rest have one to three drilled faces, with
standard mounts, rectangles, rows, bolt circles, scattered holes and grids. Nearly half of the holes
are M3, and nearly all lengths are whole millimetres or multiples of five.
"""

import cmath
import math
from random import Random

import numpy as np
from scipy.spatial.transform import Rotation

from meshdex_shapes.features.records import RECORD, Records

# The diameters that each screw's holes are drawn at, and how common the screw is.
M2, M25, M3 = (1.6, 2.2, 2.4), (2.05, 2.75), (2.5, 3.0, 3.2, 3.4)
M4, M5, M6, M8 = (3.3, 4.3, 4.5), (4.2, 5.3, 5.5), (5.0, 6.6), (6.8, 9.0)
_SCREWS = {M2: 6, M25: 5, M3: 45, M4: 18, M5: 14, M6: 8, M8: 4}
_MOUNTS = {  # motors, fans, boards and screens
    (M3, 31, 31): 10,
    (M5, 47.14, 47.14): 3,
    (M3, 26, 26): 1,
    (M3, 32, 32): 3,
    (M3, 30.5, 30.5): 2,
    (M3, 20, 20): 4,
    (M25, 58, 49): 3,
    (M4, 75, 75): 1,
    (M4, 100, 100): 1,
}
_LAYOUTS = {"mount": 15, "rectangle": 22, "row": 35, "circle": 14, "scatter": 13, "grid": 1}
_PERFORATED = 0.005  # of the grids, which then have thousands of holes

Drilled = list[tuple[complex, float]]  # each hole's place on a face, and its diameter


def hole_table(random: Random) -> Records:
    """One part's holes, turned and moved at random."""
    kind = random.random()
    if kind < 1 / 3:
        return np.zeros(0, RECORD)
    if kind < 1 / 2:
        return on_faces([[(0, random.choice(_choose(random, _SCREWS)))]], random)
    return on_faces([_face(random) for _ in range(random.choice((1, 1, 1, 2, 2, 3)))], random)


def on_faces(faces: list[Drilled], random: Random) -> Records:
    """The records of holes on up to three faces that are at right angles."""
    turn = Rotation.from_quat([random.gauss(0, 1) for _ in range(4)]).as_matrix()
    records, start = np.zeros(sum(map(len, faces)), RECORD), 0
    for number, holes in enumerate(faces):
        frame, own = np.roll(turn, number, axis=0), records[start : start + len(holes)]
        shift = [random.uniform(-100, 100) for _ in range(3)]
        own["position"] = np.array([(p.real, p.imag, 0) for p, _ in holes]) @ frame + shift
        own["axis"], own["diameter"] = frame[2], [diameter for _, diameter in holes]
        start += len(holes)
    records["depth"], records["through"] = 5, True
    return records


def _choose(random: Random, weights: dict):
    return random.choices(list(weights), list(weights.values()))[0]


def _length(random: Random) -> float:
    step = random.choice((10, 10, 5, 5, 1, 0.5))
    return step * max(math.ceil(8 / step), round(random.lognormvariate(3.4, 0.6) / step))


def _face(random: Random) -> Drilled:
    holes: Drilled = []
    for group in range(random.choice((1, 1, 1, 2, 2, 3))):
        centre = complex(_length(random), random.choice((0, _length(random)))) if group else 0
        holes += [(centre + place, diameter) for place, diameter in _group(random)]
    return holes


def _group(random: Random) -> Drilled:
    layout, screw = _choose(random, _LAYOUTS), _choose(random, _SCREWS)
    width, height = _length(random), _length(random)
    if layout == "mount":
        screw, width, height = _choose(random, _MOUNTS)
    if layout in ("mount", "rectangle"):
        places = [complex(x * width, y * height) / 2 for x in (-1, 1) for y in (-1, 1)]
    elif layout == "row":
        places = [step * width for step in range(random.choice((2, 2, 2, 2, 3, 3, 4, 6)))]
    elif layout == "circle":
        count = random.choice((3, 4, 4, 6, 6, 8))
        places = [cmath.rect(width, math.tau * step / count) for step in range(count)]
    elif layout == "scatter":
        places = [complex(_length(random), _length(random)) for _ in range(random.randint(2, 6))]
    else:
        pitch, most = random.choice((8, 10, 20, 25)), 60 if random.random() < _PERFORATED else 12
        rows, columns = random.randint(2, most), random.randint(3, most)
        places = [complex(x, y) * pitch for x in range(rows) for y in range(columns)]
    diameter = random.choice(screw)
    holes = [(place, diameter) for place in places]
    if random.random() < 0.15:
        holes += [(place, round(1.8 * diameter, 1)) for place in places]  # counterbores
    if layout in ("mount", "circle") and random.random() < 0.6:
        holes.append((0, random.choice((8, 22, 22.5, 23))))
    return holes
