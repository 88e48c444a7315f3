"""Which shells of a mesh enclose material. Only there does a wall have an inside and an outside.

A tube that is wound inside out looks just like a hole, and models made for rendering are full of
them. Counting open edges would not tell them from a part with a few cracks, so the divergence
theorem is used: over a closed surface, ∮ n dA is 0 and ∮ n xᵀ dA is the volume times the identity.
"""

import math

import numpy as np

from meshdex_shapes.features.borders import NONE, Borders, Indices
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Walls
from meshdex_shapes.geometry.specks import _shells
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, minus, times, vector
from meshdex_shapes.surfaces.patches import Surfaces

# Integrals over a shell. Points are measured from `origin`, which is one of its own.
_SHELL = np.dtype(
    [
        ("is_wanted", np.bool_),
        ("origin", np.float64, 3),
        ("normals", np.float64, 3),
        ("moments", np.float64, (3, 3)),
    ],
    align=True,
)


def keep_walls_of_solids(surfaces: Surfaces, borders: Borders, walls: Walls) -> None:
    """Drop the walls of shells that are open, or that face inwards."""
    edges = surfaces.edges
    shell_of = _shells(edges.across)
    count = int(shell_of.max()) + 1
    if count > 1 or not edges.is_closed:
        _drop_walls(borders, walls, surfaces.areas, shell_of, np.zeros(count, _SHELL))


@bare_kernel
def _drop_walls(
    borders: Borders, walls: Walls, areas: Floats, shell_of: Indices, shells: np.ndarray
) -> None:
    for number in range(len(walls)):
        if walls[number].leader == number:
            shell = shells[shell_of[borders.corners[borders.starts[walls[number].patch]] // 3]]
            shell.is_wanted = True
            for axis in range(3):
                shell.origin[axis] = walls[number].origin[axis]
    for face in range(len(shell_of)):
        shell = shells[shell_of[face]]
        if shell.is_wanted:
            centre = vector(borders.vertices, borders.faces[face, 0])
            for turn in range(1, 3):
                centre = add_scaled(
                    centre, vector(borders.vertices, borders.faces[face, turn]), 1.0
                )
            reach = minus(times(centre, 1 / 3), (shell.origin[0], shell.origin[1], shell.origin[2]))
            for row in range(3):
                normal = borders.normals[face, row] * areas[face]
                shell.normals[row] += normal
                for column in range(3):
                    shell.moments[row, column] += normal * reach[column]
    for number in range(len(walls)):
        if walls[number].leader == number:
            shell = shells[shell_of[borders.corners[borders.starts[walls[number].patch]] // 3]]
            if not _is_solid(shell):
                walls[number].leader = NONE


@bare_kernel
def _is_solid(shell: np.ndarray) -> bool:
    volume = (shell.moments[0, 0] + shell.moments[1, 1] + shell.moments[2, 2]) / 3
    if volume <= 0:
        return False
    misfit = 0.0
    for row in range(3):
        misfit += (shell.normals[row] / volume ** (2 / 3)) ** 2
        for column in range(3):
            misfit += (shell.moments[row, column] / volume - (row == column)) ** 2
    return math.sqrt(misfit) <= TUNING.widest_gap
