"""A part's length, width and height as a person would measure them, however it is turned."""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.facets import Facets
from meshdex_shapes.geometry.pose import Pose
from meshdex_shapes.geometry.sampling import sample
from meshdex_shapes.kernels.blocks import greater, kernel_input, lesser
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, times, unit, vector
from meshdex_shapes.mesh import Mesh

# The shares of the area that must lie flat to a direction for it to be the first or second axis.
_FIRST_FLAT, _SECOND_FLAT = 0.05, 0.002
_LARGE_FACET = 0.08  # of the area: flat, whatever bends it has
_PARALLEL, _SQUARE = math.cos(math.radians(0.5)), math.sin(math.radians(0.5))
_TRIED_DIRECTIONS, _TRIED_TURNS, _MAX_POINTS = 24, 12, 2048
_STRIDE = 1265  # of the samples, over the golden ratio, so that the first few are far apart


def caliper_extents(mesh: Mesh, pose: Pose, facets: Facets | None) -> tuple[float, float, float]:
    """The sides of the box that lies on the part's flat faces, longest first.

    The first axis is the direction with the most flat area, and the second the one at right angles
    to it with the most. What the flat faces leave open is turned so as to make the box least.
    Without `facets`, the flat area is taken from samples.
    """
    vertices = kernel_input(mesh.vertices, np.float64)
    if facets:
        planes = facets.planes
        is_bent = facets.is_bent & (planes[:, 3] < _LARGE_FACET * pose.area)
    else:
        normals = sample(pose.vertices, mesh.faces, pose.face_areas, _MAX_POINTS).normals
        scattered = normals.T[np.arange(_MAX_POINTS) * _STRIDE % _MAX_POINTS] @ pose.axes
        planes = np.column_stack([scattered, np.full(_MAX_POINTS, pose.area / _MAX_POINTS)])
        is_bent = np.zeros(_MAX_POINTS, np.bool_)
    sides = _extents(vertices, pose.axes, pose.area, np.ascontiguousarray(planes), is_bent)
    length, width, height = sorted(sides, reverse=True)
    return length, width, height


@fast_kernel
def _extents(
    vertices: Floats, principal: Floats, area: float, planes: Floats, is_bent: NDArray[np.bool_]
) -> Vector:
    first, share = _flattest(planes, is_bent, (0.0, 0.0, 0.0))
    if share < _FIRST_FLAT * area:
        first, second, turns = vector(principal, 2), vector(principal, 0), 4
    else:
        second, share = _flattest(planes, is_bent, first)
        turns = int(share < _SECOND_FLAT * area)
        if turns:
            second = vector(principal, int(abs(dot(vector(principal, 0), first)) > 0.7))
    second = unit(add_scaled(second, first, -dot(first, second)))
    for _ in range(turns):
        second = _tightest_turn(vertices, second, cross(first, second))
        first, second = second, cross(first, second)
    third = cross(first, second)
    low_x = low_y = low_z = 1e300
    high_x = high_y = high_z = -1e300
    for vertex in range(len(vertices)):
        point = vector(vertices, vertex)
        x, y, z = dot(point, first), dot(point, second), dot(point, third)
        low_x, low_y, low_z = min(low_x, x), min(low_y, y), min(low_z, z)
        high_x, high_y, high_z = max(high_x, x), max(high_y, y), max(high_z, z)
    return high_x - low_x, high_y - low_y, high_z - low_z


@fast_kernel
def _flattest(planes: Floats, is_bent: NDArray[np.bool_], axis: Vector) -> tuple[Vector, float]:
    """Of the directions square to `axis`, the one with the most flat area, and that area."""
    left, count = np.empty(len(planes), np.int32), 0
    for facet in range(len(planes)):
        left[count] = facet
        count += not is_bent[facet] and abs(dot(vector(planes, facet), axis)) < _SQUARE
    best, most = axis, 0.0
    for _ in range(min(_TRIED_DIRECTIONS, count)):
        largest = left[0]
        for row in range(count):
            largest = left[row] if planes[left[row], 3] > planes[largest, 3] else largest
        direction, total, kept = vector(planes, largest), 0.0, 0
        for row in range(count):
            is_parallel = abs(dot(vector(planes, left[row]), direction)) > _PARALLEL
            total += planes[left[row], 3] * is_parallel
            left[kept] = left[row]
            kept += not is_parallel
        # Of equals the largest facet wins, whatever the rounding.
        if total > 1.0001 * most:
            best, most = direction, total
        count = kept
    return best, most


@fast_kernel
def _tightest_turn(vertices: Floats, across: Vector, up: Vector) -> Vector:
    """`across`, turned towards `up` until the rectangle around the vertices is least."""
    count = min(len(vertices), _MAX_POINTS)
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    origin = dot(vector(vertices, 0), across), dot(vector(vertices, 0), up)
    for row in range(count):
        point = vector(vertices, row * len(vertices) // count)
        xs[row], ys[row] = dot(point, across) - origin[0], dot(point, up) - origin[1]
    best, least, middle, step = 0.0, 1e300, 0.0, math.pi / 2 / _TRIED_TURNS
    for trial in range(_TRIED_TURNS + 16):
        if trial >= _TRIED_TURNS and trial % 2 == 0:
            middle, step = best, step / 2
        angle = trial * step if trial < _TRIED_TURNS else middle + (step if trial % 2 else -step)
        cosine, sine = np.float32(math.cos(angle)), np.float32(math.sin(angle))
        low_x = high_x = low_y = high_y = np.float32(0)
        for row in range(count):
            x, y = cosine * xs[row] + sine * ys[row], cosine * ys[row] - sine * xs[row]
            low_x, high_x = lesser(low_x, x), greater(high_x, x)
            low_y, high_y = lesser(low_y, y), greater(high_y, y)
        rectangle = float(high_x - low_x) * float(high_y - low_y)
        if rectangle < 0.9999 * least:
            best, least = angle, rectangle
    return add_scaled(times(across, math.cos(best)), up, math.sin(best))
