"""Finds the face by which a piece was broken or cut from its whole, which the whole lacks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    column,
    dot,
    minus,
    times,
    transform_direction,
    unit,
)
from meshdex_shapes.partial.surfels import SurfelArrays
from meshdex_shapes.partial.tuning import TUNING

_ROUGHEST, _BREAK_SPREADS = TUNING.roughest, TUNING.break_spreads  # kernels cannot read the table


class Break(NamedTuple):
    """The face by which the inner shape was broken or cut from the outer, or sunk into it.

    Attributes:
        up, level: the unbroken part is where the height along `up` is below `level`.
        holds: (n,) which probes lie on that face.
    """

    up: Vector
    level: float
    holds: NDArray[np.bool_]


def find_break(inner: SurfelArrays, covered: Floats, tolerance: float) -> Break:
    """The missed probes that lie about one plane and face along it, if the shape ends there."""
    holds = covered < 1 / 2
    up, level, beyond = _trim_to_plane(inner, covered, tolerance, holds)
    if beyond > TUNING.few_missed or np.count_nonzero(holds) <= 3:
        return Break(up, np.inf, covered < 0)
    return Break(up, level, holds)


@fast_kernel
def _trim_to_plane(
    inner: SurfelArrays, covered: Floats, tolerance: float, holds: NDArray[np.bool_]
) -> tuple[Vector, float, float]:
    """Narrow `holds` to a break. Gives its `up` and `level`, and the share of probes beyond it."""
    for _ in range(4):  # each round drops misses that lie elsewhere
        up, middle, spread = _fit_plane(inner, holds)
        depth, beyond = min(_BREAK_SPREADS * spread, _ROUGHEST) + 2 * tolerance, 0
        for i in range(len(holds)):
            height = dot(up, column(inner.points, i)) - middle
            is_along = abs(dot(up, column(inner.normals, i))) > 1 / 2
            holds[i] = covered[i] < 1 / 2 and abs(height) < depth and is_along
            beyond += height > depth
    return up, middle - depth, beyond / len(holds)


@fast_kernel
def _fit_plane(inner: SurfelArrays, holds: NDArray[np.bool_]) -> tuple[Vector, float, float]:
    """The outward normal of the plane through some probes, its height, and their mean gap to it."""
    (points, normals, _), centre, count = inner, (0.0, 0.0, 0.0), 1e-9
    for i in range(len(holds)):
        centre, count = add_scaled(centre, column(points, i), holds[i]), count + holds[i]
    centre, moments = times(centre, 1 / count), np.zeros((3, 3))
    for i in range(len(holds)):
        step, normal = minus(column(points, i), centre), column(normals, i)
        for j in range(3 * holds[i]):
            moments[j, j] += dot(step, step)
            for k in range(3):
                # Across a thin wall the points lie in a line, and only normals tell the plane.
                moments[j, k] += _ROUGHEST**2 * normal[j] * normal[k] - step[j] * step[k]
    up, gaps = centre, 0.0
    for _ in range(64):  # power iteration, for the leading eigenvector
        up = unit(transform_direction(moments, up))
    for i in range(len(holds)):
        gaps += holds[i] * abs(dot(up, minus(column(points, i), centre)))
    return up, dot(up, centre), gaps / count
