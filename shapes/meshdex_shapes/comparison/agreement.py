"""Measures, point by point, whether one shape's surface agrees with another's.

Where both meshes have the same fitted surface there, the point is moved onto its own true surface,
and must lie on the other's. So two meshings of one cylinder agree exactly, however coarse they are.
Anywhere else, the other mesh must have a parallel triangle within the tolerance of their facets.
The triangle that a point is held against is called its fellow.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.faceting import Faceting, Records
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.facets import SHARP
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    transform_direction,
    transform_point,
    unit,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL
from meshdex_shapes.registration.bvh_queries import FAR, list_in_reach, nearest, offset_from
from meshdex_shapes.surfaces.patches import CONE, CYLINDER, PLANE, SPHERE, Patch, axis_of, origin_of
from meshdex_shapes.surfaces.patches import offset_from as offset_from_patch

_PARALLEL, _CLOSELY_PARALLEL = math.cos(2 * SHARP), math.cos(SHARP)
_CHORD_PARALLEL = math.cos(TUNING.chord_angle)
_LIKE_ANGLE, _LIKE_AREAS, _FREE_SAGS = TUNING.like_angle, TUNING.like_areas, TUNING.free_sags
_KERNEL_NOISE, _LIKE_RADII = TUNING.kernel_noise, TUNING.like_radii

# What is found at one point, in the target's frame and units.
AGREEMENT = np.dtype(
    [
        ("offset", np.float64, 3),  # from the nearest point of the target's mesh
        ("nearest", np.int64),  # the row of the triangle that has that point
        ("fellow", np.int64),  # the row of the triangle that agrees best, or -1
        ("gap", np.float64),  # to the fellow, signed along `normal`
        ("normal", np.float64, 3),
        ("tolerance", np.float64),  # for the gap
        ("is_fitted", np.bool_),  # whether the gap is between two fitted surfaces
        ("is_far", np.bool_),  # whether it is more than faceting could explain
        ("is_fault", np.bool_),  # whether it is far, or the fitted surfaces differ
    ],
    align=True,
)
Record = Any  # one of those


class Pair(NamedTuple):
    """Two shapes, the (4, 4) matrix between their frames, and what is tolerated anywhere.

    `scale` takes the source's lengths to the target's, in which `tolerance` is.
    """

    source: Faceting
    target: Faceting
    to_target: Floats
    scale: float
    tolerance: float


class _Spot(NamedTuple):
    """A point of the source's triangle `row`. All but `own_point` is in the target's frame.

    `true_point` and `true_normal` are those of the fitted surface there, if there is one.
    """

    row: int
    own_point: Vector
    is_corner: bool
    is_anchor: bool
    point: Vector
    normal: Vector
    true_point: Vector
    true_normal: Vector


@bare_kernel
def measure_agreement(pair: Pair, rows: NDArray[np.int64], points: Floats, found: Records) -> None:
    """Fill `found` for (n, 3) points that lie on the source's triangles `rows`."""
    source, target, closest = pair.source, pair.target, 0
    for index in range(len(rows)):
        spot, result = _spot(pair, rows[index], vector(points, index, 0)), found[index]
        closest, offset = nearest(target.tree, spot.point, closest, pair.tolerance / 4, FAR)
        result.offset[0], result.offset[1], result.offset[2] = offset
        result.nearest, result.fellow, result.is_far = closest, -1, True
        ours = source.triangles[spot.row]
        reach = pair.tolerance + pair.scale * max(source.reaches[spot.row], ours.chord)
        beyond = max(target.reaches[closest], target.triangles[closest].chord)
        is_settled = _try_fellow(pair, spot, closest, result)
        # The fellow's surface may agree, and yet end too far away.
        if length(offset) > reach + beyond:
            result.is_far, is_settled = True, False
        # Near an edge, the nearest triangle may belong to the wrong face. So try all in reach.
        is_off = length(offset) > pair.tolerance
        if is_off and not is_settled:
            count = list_in_reach(
                target.tree, target.reaches, target.child_reaches, spot.point, reach, target.rows
            )
            for place in range(count):
                is_settled = is_settled or _try_fellow(pair, spot, target.rows[place] + 0, result)
        result.is_far &= is_off
        result.is_fault = result.is_far or (is_off and result.is_fitted and not is_settled)


@bare_kernel
def _spot(pair: Pair, row: int, point: Vector) -> _Spot:
    source, matrix = pair.source, pair.to_target
    patch, normal = source.triangles[row].patch, vector(source.tree.triangles, row, NORMAL)
    depth, outwards = offset_from_patch(source.patches[patch], point) if patch else (0.0, normal)
    is_corner = is_anchor = False
    for turn in range(3):
        if length(minus(point, vector(source.tree.triangles, row, 3 * turn))) == 0:
            is_corner, is_anchor = True, source.triangles[row].is_anchor[turn] > 0
    return _Spot(
        row,
        point,
        is_corner,
        is_anchor,
        transform_point(matrix, point),
        unit(transform_direction(matrix, normal)),
        transform_point(matrix, add_scaled(point, outwards, -depth)),
        unit(transform_direction(matrix, outwards)),
    )


@bare_kernel
def _try_fellow(pair: Pair, spot: _Spot, row: int, result: Record) -> bool:
    """Weigh the target's triangle `row` as the spot's fellow. True if no other need be tried."""
    source, target = pair.source, pair.target
    ours, theirs = source.triangles[spot.row], target.triangles[row]
    normal = vector(target.tree.triangles, row, NORMAL)
    offset = offset_from(target.tree.triangles, row, spot.point)
    gap = dot(offset, normal)
    cosine = max(abs(dot(normal, spot.normal)), abs(dot(normal, spot.true_normal)))
    tolerance = pair.tolerance + _faceting(pair, spot, row, offset, cosine)
    if spot.is_anchor and theirs.is_certain:  # both are on true surfaces, so no sag counts
        gap = offset_from_patch(target.patches[theirs.patch], spot.point)[0]
        tolerance = max(pair.tolerance, pair.scale * ours.noise, theirs.noise)

    # A fitted curve's normal is known well. A vertex has none, and a sliver's may be far off.
    is_known = ours.patch > 0 and ours.is_curved
    is_parallel = cosine > (_CLOSELY_PARALLEL if is_known else _PARALLEL)
    is_parallel |= spot.is_corner and length(offset) <= tolerance
    if is_parallel:
        result.is_far &= abs(gap) > tolerance
    elif not spot.is_anchor:  # a wall that the target lacks must be as low as its own faceting
        own_tolerance = min(source.reaches[spot.row], _KERNEL_NOISE)
        own_tolerance += 0.0 if is_known else ours.tolerance
        result.is_far &= length(offset) > pair.tolerance + pair.scale * own_tolerance
    if result.is_far and ours.chord > 0:
        result.is_far = not _is_facet_of(pair, spot.row, theirs.patch)
    if not is_parallel:
        return False

    # A fellow on the same fitted surface beats any other, and among equals the closer wins.
    is_fitted = _are_alike(pair, source.patches[ours.patch], target.patches[theirs.patch])
    if is_fitted:
        gap, normal = offset_from_patch(target.patches[theirs.patch], spot.true_point)
        tolerance = max(pair.tolerance, pair.scale * ours.noise, theirs.noise)
        tolerance += pair.scale * ours.inset + theirs.inset
    agrees = abs(gap) <= tolerance
    is_closer = is_fitted == result.is_fitted and (agrees or abs(gap) < abs(result.gap))
    if result.fellow < 0 or is_fitted > result.is_fitted or is_closer:
        result.fellow, result.is_fitted = row, is_fitted
        result.gap, result.tolerance = gap, tolerance
        result.normal[0], result.normal[1], result.normal[2] = normal
    is_settled = agrees and (is_fitted or not ours.patch)
    result.is_far &= not is_settled
    return is_settled


@bare_kernel
def _faceting(pair: Pair, spot: _Spot, row: int, offset: Vector, cosine: float) -> float:
    """How far from the target's triangle `row` the faceting of both meshes may put the spot."""
    ours, theirs = pair.source.triangles[spot.row], pair.target.triangles[row]
    may_be_chord = cosine > _CHORD_PARALLEL
    own = _tolerance_at(pair.source, spot.row, spot.own_point, may_be_chord and theirs.is_curved)
    other = _tolerance_at(
        pair.target, row, minus(spot.point, offset), may_be_chord and ours.is_curved
    )
    # A face that is surely flat, as on a D-shaft, cannot be a facet of the other's fitted curve.
    is_flat_on_curve = theirs.patch > 0 and theirs.is_curved and not (ours.is_curved or ours.chord)
    return pair.scale * own + other * (not is_flat_on_curve)


@bare_kernel
def _tolerance_at(shape: Faceting, row: int, point: Vector, is_chord: bool) -> float:
    """How far the true surface may lie from a point of a triangle.

    A curve leaves its facet at the corners, and at a bounded slope. So the tolerance falls to
    almost nothing there, which is why a noisy or decimated copy is not the same shape.
    """
    triangle = shape.triangles[row]
    tolerance, chord = triangle.tolerance, triangle.chord * is_chord
    for turn in range(3):
        rise = SHARP * length(minus(point, vector(shape.tree.triangles, row, 3 * turn)))
        chord = min(chord, rise)
        if triangle.is_anchor[turn]:
            tolerance = min(tolerance, rise)
    return max(tolerance, chord) + triangle.noise + triangle.inset


@bare_kernel
def _are_alike(pair: Pair, ours: Patch, theirs: Patch) -> bool:
    """Whether two patches are meant as one face, so that any gap between them is a real change.

    A bit of a spline may fit some cone or torus by chance, and fit another in the other mesh. Such
    patches differ in their kind, their area or their axis.
    """
    is_ruled = CYLINDER <= min(ours.kind, theirs.kind) <= max(ours.kind, theirs.kind) <= CONE
    if not ours.kind or not (ours.kind == theirs.kind or is_ruled):
        return False
    axis = unit(transform_direction(pair.to_target, axis_of(ours)))
    tilt = length(cross(axis, axis_of(theirs))) * (ours.kind != SPHERE)
    if tilt + abs(ours.half_angle - theirs.half_angle) > _LIKE_ANGLE:
        return False
    if not 1 / _LIKE_AREAS < ours.area * pair.scale**2 / theirs.area < _LIKE_AREAS:
        return False
    step = minus(transform_point(pair.to_target, origin_of(ours)), origin_of(theirs))
    shift = length(cross(step, axis) if is_ruled else step)
    growth = abs(ours.radius * pair.scale - theirs.radius) * (ours.half_angle < _LIKE_ANGLE)
    sags = _FREE_SAGS * (ours.sag * pair.scale + theirs.sag) + 2 * pair.tolerance
    return ours.kind == PLANE or max(shift, growth) <= sags + _LIKE_RADII * theirs.radius


@bare_kernel
def _is_facet_of(pair: Pair, row: int, patch: int) -> bool:
    """Whether the corners of one of the source's triangles lie on the target's curved `patch`.

    A corner on a facet of its own mesh stands for its place on that facet's curve. That lets in the
    ledges which are left where two polygons of one radius meet.
    """
    source, surface = pair.source, pair.target.patches[patch]
    is_on = surface.kind > PLANE
    for turn in range(3 * is_on):
        corner = vector(source.tree.triangles, row, 3 * turn)
        own = source.triangles[row].corner_patches[turn]
        if own:
            depth, outwards = offset_from_patch(source.patches[own], corner)
            corner = add_scaled(corner, outwards, -depth)
        gap = offset_from_patch(surface, transform_point(pair.to_target, corner))[0]
        is_on &= abs(gap) <= pair.tolerance + pair.scale * source.triangles[row].noise
    return is_on
