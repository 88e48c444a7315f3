"""Which shells of a mesh enclose material. Only there does a wall have an inside and an outside.

A tube that is wound inside out looks just like a hole, and models made for rendering are full of
them. Counting open edges would not tell them from a part with a few cracks, so the divergence
theorem is used: over a closed surface, ∮ n dA is 0 and ∮ n xᵀ dA is the volume times the identity.
"""

import math
from typing import Any

import numpy as np

from meshdex_shapes.features.borders import Borders
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Walls, face_of, store
from meshdex_shapes.features.windings import drop_inverted_holes
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, minus, times, vector
from meshdex_shapes.surfaces.faceted import NONE, Ints
from meshdex_shapes.surfaces.patches import Surfaces, origin_of

# The two integrals over a shell, with x measured from `origin`.
_SHELL = np.dtype(
    [
        ("has_walls", np.bool_),
        ("is_closed", np.bool_),
        ("origin", np.float64, 3),
        ("normals", np.float64, 3),
        ("moments", np.float64, (3, 3)),
    ],
    align=True,
)
Shell = Any  # one record of _SHELL


def keep_walls_of_solids(surfaces: Surfaces, borders: Borders, walls: Walls) -> None:
    """Drop the walls of shells that face inwards, and of open ones that the others do not close."""
    shell_of = surfaces.edges.shells
    count = int(shell_of.max()) + 1
    if count > 1 or not surfaces.edges.is_closed:
        # One more record stands for the whole mesh.
        shells = np.zeros(count + 1, _SHELL)
        _drop_walls(borders, walls, surfaces.areas, shell_of, shells)
        if not surfaces.edges.is_closed:
            drop_inverted_holes(borders, walls, shell_of, shells["is_closed"].copy())


@bare_kernel
def _drop_walls(
    borders: Borders, walls: Walls, areas: Floats, shell_of: Ints, shells: np.ndarray
) -> None:
    whole = shells[-1]
    for number in range(len(walls)):
        if walls[number].leader == number:
            for shell in (shells[shell_of[face_of(borders, walls[number])]], whole):
                shell.has_walls = True
                store(shell.origin, origin_of(walls[number]))
    for face in range(len(areas)):
        if shells[shell_of[face]].has_walls:
            _integrate(borders, face, areas[face], shells[shell_of[face]])
    is_whole_measured = False
    for number in range(len(walls)):
        if walls[number].leader != number:
            continue
        shell = shells[shell_of[face_of(borders, walls[number])]]
        volume = _volume(shell)
        shell.is_closed = _is_closed(shell, abs(volume))
        if shell.is_closed:
            is_solid = volume > 0
        else:
            if not is_whole_measured:
                for face in range(len(areas)):
                    _integrate(borders, face, areas[face], whole)
            is_whole_measured, is_solid = True, _is_closed(whole, abs(volume))
        if not is_solid:
            walls[number].leader = NONE


@inline_kernel
def _integrate(borders: Borders, face: int, area: float, shell: Shell) -> None:
    total = (0.0, 0.0, 0.0)
    for turn in range(3):
        total = add_scaled(total, vector(borders.vertices, borders.faces[face, turn]), 1.0)
    centre = minus(times(total, 1 / 3), origin_of(shell))
    for row in range(3):
        normal = borders.normals[face, row] * area
        shell.normals[row] += normal
        for column in range(3):
            shell.moments[row, column] += normal * centre[column]


@bare_kernel
def _volume(shell: Shell) -> float:
    return (shell.moments[0, 0] + shell.moments[1, 1] + shell.moments[2, 2]) / 3


@bare_kernel
def _is_closed(shell: Shell, volume: float) -> bool:
    """Whether a shell's gaps are small beside some volume."""
    misfit = 0.0
    for row in range(3):
        misfit += (shell.normals[row] * volume ** (1 / 3)) ** 2
        for column in range(3):
            misfit += (shell.moments[row, column] - (row == column) * _volume(shell)) ** 2
    return math.sqrt(misfit) <= TUNING.widest_gap * volume
