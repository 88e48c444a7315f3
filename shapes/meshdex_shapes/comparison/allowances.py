"""Measures points of one mesh against another, and what their faceting allows at each."""

import math

from meshdex_shapes.comparison.faceting import (
    ANCHORS,
    CHORD,
    EDGE,
    FLOOR,
    IS_CURVED,
    LEAN,
    RAMP,
    SAG,
    Slack,
)
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    cross,
    dot,
    length,
    minus,
    transform_direction,
    transform_point,
    unit,
    untransform_direction,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL, Tree
from meshdex_shapes.registration.bvh_queries import FAR, list_in_reach, nearest, offset_from

# Cosines with a deviation: of a facet that faces its way, and of one that is square to it.
_FACING, _SQUARE = 0.7, 0.95
_MOST_BORROWED = 1.25


@bare_kernel
def deviations(
    source: Tree,
    source_slack: Slack,
    target: Tree,
    target_slack: Slack,
    points: Floats,
    to_target: Floats,
    tolerance: float,
    ignored: float,
    patience: int,
    found: Floats,
) -> None:
    """From (n, 3) points of the source to the target, in the target's frame and units.

    Fills (n, 5) `found`: the unit direction from the target, the distance, and what is allowed
    there, which is `tolerance` and the faceting of both. For distances up to `ignored` the faceting
    is not looked up. It stops once `patience` points have been past their allowance.
    """
    scale, row, own_row = length(vector(to_target, 0, 0)), 0, 0
    for index in range(len(points)):
        own_point = vector(points, index, 0)
        point = transform_point(to_target, own_point)
        row, offset = nearest(target, point, row, max(ignored, tolerance / 100), FAR)
        distance, allowance = length(offset), tolerance
        is_off = distance > tolerance / 100
        towards = unit(offset) if is_off else vector(target.triangles, row, NORMAL)
        found[index, 0], found[index, 1], found[index, 2] = towards
        near = 2 * distance + tolerance
        for attempt in range(2 * (distance > ignored)):
            if attempt:
                # By a corner, the nearest surface need not be the one that the facet stands for.
                own_row = nearest(source, own_point, own_row, tolerance / scale / 100, FAR)[0]
                normal = vector(source.triangles, own_row, NORMAL)
                towards = unit(transform_direction(to_target, normal))
            back = unit(untransform_direction(to_target, towards))
            own_sag, own_slide, own_chord, own_is_curved, _, own_to_square = _slack_near(
                source, source_slack, own_point, back, near / scale, near / scale / 4
            )
            # That surface may lie a whole sag away, however near the corner is.
            around = max(near, attempt * own_slide * scale)
            sag, slide, chord, is_curved, to_facing, to_square = _slack_near(
                target, target_slack, point, towards, around, FAR
            )
            # A facet's sag lengthens a wall that it meets, as a tube's does a cross hole's. It does
            # not move that wall, nor the floor of a dimple. So where the two surfaces lie face to
            # face, it adds only a little to their own sags.
            slack = max(slide, own_slide * scale)
            if to_square <= distance + tolerance and own_to_square * scale <= tolerance:
                slack = min(slack, _MOST_BORROWED * max(sag, own_sag * scale))
            slack = max(slack, max(chord * own_is_curved, own_chord * scale * is_curved))
            share = distance / max(to_facing, distance) if attempt else 1.0
            allowance = max(allowance, (tolerance + slack) * share)
            if distance <= allowance:
                break
        found[index, 3], found[index, 4] = distance, allowance
        patience -= distance > allowance
        if patience == 0:
            return


@bare_kernel
def _slack_near(
    tree: Tree, slack: Slack, point: Vector, direction: Vector, near: float, close: float
) -> tuple[float, float, float, bool, float, float]:
    """What the triangles around a point allow along a unit direction.

    Returns that by the sags of those that are `close` and face this way, by the sags of all, and as
    lone chords. Then whether one that faces this way and is `near` is curved, and the distances to
    the nearest that lies this way too, and to the nearest that is square to it.
    """
    triangles, faces = tree.triangles, slack.faces
    sag, slide, chord, is_curved, to_facing, to_square = 0.0, 0.0, 0.0, False, FAR, FAR
    count = list_in_reach(tree, slack.reaches, slack.child_reaches, point, near, slack.rows)
    for index in range(count):
        row = slack.rows[index] + 0
        offset = offset_from(triangles, row, point)
        gap = length(offset)
        cosine = min(abs(dot(direction, vector(triangles, row, NORMAL))), 1.0)
        spread = cosine + faces[row, LEAN] * math.sqrt(1 - cosine * cosine)
        is_facing = cosine > _FACING
        may_add = faces[row, SAG] * spread > (sag if is_facing else slide)
        if may_add or (is_facing and faces[row, CHORD] > chord * cosine):
            height, to_corner = _height_at(triangles, faces, row, minus(point, offset))
            along = height * spread * (gap <= (1 + faces[row, LEAN]) * height + near)
            sag, slide = max(sag, along * (is_facing & (gap <= close))), max(slide, along)
            height = min(faces[row, CHORD], slack.slope * to_corner)
            if is_facing and gap <= height + near:
                chord = max(chord, height / cosine)
        if not is_facing:
            continue
        is_curved |= (faces[row, IS_CURVED] > 0) & (gap <= near)
        if abs(dot(offset, direction)) >= _FACING * gap:
            to_facing = min(to_facing, gap)
        if cosine > _SQUARE:
            to_square = min(to_square, gap)
    return sag, slide, chord, is_curved, to_facing, to_square


@bare_kernel
def _height_at(triangles: Floats, faces: Floats, row: int, foot: Vector) -> tuple[float, float]:
    """How far the curve may lie from a point of a triangle, and how far its nearest corner does."""
    to_corner, to_anchor = FAR, faces[row, RAMP]
    for turn in range(3):
        corner = vector(triangles, row, 3 * turn)
        distance = length(minus(foot, corner))
        to_corner = min(to_corner, distance)
        if faces[row, ANCHORS + turn] == EDGE:
            edge = minus(vector(triangles, row, 3 * (turn + 1) % 9), corner)
            distance = length(cross(minus(foot, corner), unit(edge)))
        if faces[row, ANCHORS + turn]:
            to_anchor = min(to_anchor, distance)
    share = to_anchor / max(faces[row, RAMP], 1e-150)
    return max(faces[row, SAG] * share * (2 - share), faces[row, FLOOR]), to_corner
