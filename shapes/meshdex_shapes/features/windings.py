"""False walls: those of shells that enclose nothing, and those that are turned inside out.

A shell that passes through itself does that, as a carelessly lathed profile does to a collar or a
knob. The shell's winding number is 0 in the air of a true hole, and -1 in such a place.
"""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.borders import Borders
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Walls, face_of
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, length, minus, times
from meshdex_shapes.surfaces.faceted import NONE, Ints, put_row, row
from meshdex_shapes.surfaces.patches import Surfaces
from meshdex_shapes.surfaces.solids import CLOSED, HOLLOW


def keep_walls_of_solids(surfaces: Surfaces, borders: Borders, walls: Walls) -> None:
    shell_of = surfaces.edges.shells
    _drop_hollow(borders, walls, shell_of, surfaces.enclosures)
    if not surfaces.edges.is_closed:
        _drop_inverted_holes(borders, walls, shell_of, surfaces.enclosures == CLOSED)


@bare_kernel
def _drop_hollow(
    borders: Borders, walls: Walls, shell_of: Ints, enclosures: NDArray[np.int8]
) -> None:
    for number in range(len(walls)):
        wall = walls[number]
        if wall.leader == number and enclosures[shell_of[face_of(borders, wall)]] == HOLLOW:
            wall.leader = NONE


def _drop_inverted_holes(
    borders: Borders, walls: Walls, shell_of: Ints, is_closed: NDArray[np.bool_]
) -> None:
    """Test each hole of the shells that are about closed against its own shell."""
    holes = np.empty((len(is_closed), TUNING.most_tested_holes), np.int32)
    counts, probes = np.zeros(len(is_closed), np.int32), np.empty((len(walls), 3))
    _place_probes(borders, walls, shell_of, holes, counts, probes)
    counts[~is_closed | (counts > TUNING.most_tested_holes)] = 0
    windings = np.zeros(len(walls))
    _sum_windings(borders, shell_of, holes, counts, probes, windings)
    walls["leader"][windings < -0.5] = NONE


@bare_kernel
def _place_probes(
    borders: Borders, walls: Walls, shell_of: Ints, holes: Ints, counts: Ints, probes: Floats
) -> None:
    """List and count each shell's holes, and find a point just off the wall of each."""
    for number in range(len(walls)):
        if walls[number].leader == number and walls[number].is_concave:
            face = face_of(borders, walls[number])
            shell = shell_of[face]
            holes[shell, min(counts[shell], holes.shape[1] - 1)] = number
            counts[shell] += 1
            probe = times(row(borders.normals, face), TUNING.off_axis * walls[number].radius)
            for turn in range(3):
                probe = add_scaled(probe, row(borders.vertices, borders.faces[face, turn]), 1 / 3)
            put_row(probes, number, probe)


@bare_kernel
def _sum_windings(
    borders: Borders, shell_of: Ints, holes: Ints, counts: Ints, probes: Floats, windings: Floats
) -> None:
    for face in range(len(shell_of)):
        for place in range(counts[shell_of[face]]):
            hole = holes[shell_of[face], place]
            windings[hole] += _solid_angle(borders, face, row(probes, hole)) / (4 * math.pi)


@bare_kernel
def _solid_angle(borders: Borders, face: int, point: Vector) -> float:
    """By Van Oosterom and Strackee's formula. It is positive from behind the triangle."""
    a = minus(row(borders.vertices, borders.faces[face, 0]), point)
    b = minus(row(borders.vertices, borders.faces[face, 1]), point)
    c = minus(row(borders.vertices, borders.faces[face, 2]), point)
    below = length(a) * (length(b) * length(c) + dot(b, c))
    below += dot(a, b) * length(c) + dot(c, a) * length(b)
    angle = 2 * math.atan2(abs(dot(a, cross(b, c))), below)
    return math.copysign(angle, dot(a, row(borders.normals, face)))
