"""How far two meshings of one surface may lie apart, point by point.

A facet may be off by its sag in its middle, but its corners lie on the true surface. So the
allowance falls to nothing at such anchors, and that is where a slightly wider hole shows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.tree import (
    FAR,
    NORMAL,
    Tree,
    nearest,
    new_stack,
    offset_from,
    squared_gap,
)
from meshdex_shapes.geometry.facets import FLAT, Facets
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.jit import fast_kernel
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

# A sag is known well on an evenly divided cylinder or cone, and only roughly elsewhere.
_EVEN_SAFETY, _SAFETY = 1.15, 3.0
# A vertex on an edge between two faces of a solid may be off either by this share of the sag.
_AT_ANCHOR = 0.08
# Where a facet meets another at a shallow angle, their edge moves by several times the sag.
_MOST_LEAN = 4.0
_FLATNESS = 2e-7  # the mean squared angle by which a plane's triangles may differ
_TELLING_BEND = 0.2
_FACING = 0.7  # the cosine within which a facet faces along a deviation
# The columns of `Slack.faces`.
_SAG, _FLOOR, _RAMP, _LEAN, _CHORD, _IS_CURVED, _ANCHORS = range(7)
_EDGE = 2  # in place of 1, for an anchor from which a hinge runs along the true surface


class Slack(NamedTuple):
    """How far each triangle of a tree may lie from the surface that it stands for.

    Attributes:
        faces: (m, 9) its sag; what is left of that at an anchor; how far from one all of it is
            reached; how many times as far its sharp edges slide sideways; its sag if it should be
            the one chord of a curve, which only the other mesh can show; whether it is curved; and
            whether each corner is an anchor.
        reaches: (k,) how far from each node of the tree any of that is felt.
        slope: the steepest at which a chord of this mesh leaves its curve.
    """

    faces: Floats
    reaches: Floats
    slope: float

    def anchored_midpoints(self, tree: Tree) -> Floats:
        """(k, 3) the middles of the hinges that lie on the true surface from end to end."""
        rows, turns = np.nonzero(self.faces[:, _ANCHORS:] == _EDGE)
        corners = tree.triangles.reshape(-1, 4, 3)
        return (corners[rows, turns] + corners[rows, (turns + 1) % 3]) / 2

    @property
    def most(self) -> Floats:
        """(m,) anywhere on each triangle."""
        return np.maximum(self.faces[:, _SAG], self.faces[:, _CHORD])


def find_slack(tree: Tree, surface: Surface, limit: float) -> Slack:
    """For a tree of the surface's triangles. No slack exceeds `limit`."""
    facets, keys = surface.facets, surface.edges.keys[surface.mesh.faces.ravel()].view(np.int64)
    # Each corner gets a number for its vertex, and one for its vertex within its facet.
    vertices = first_equal_rows(keys[:, None].copy())
    in_facet = first_equal_rows(np.column_stack([keys, np.repeat(facets.labels, 3)]))
    curves = _curves(facets, vertices, in_facet)
    is_hinge = np.zeros(len(keys), np.bool_)
    is_hinge[facets.hinges] = True
    leans = _leans(facets, surface.edges.across, is_hinge, in_facet)
    coarsest = min(_SAFETY * float(facets.sags.max()), limit)
    faces, slope = _slack_table(tree, facets, *curves, is_hinge, leans, coarsest, limit)
    return Slack(faces, _reaches(tree, faces), slope)


@fast_kernel
def _next(corner: int) -> int:
    return corner - corner % 3 + (corner + 1) % 3


@fast_kernel
def _curves(
    facets: Facets, vertices: NDArray[np.int32], in_facet: NDArray[np.int32]
) -> tuple[Floats, Floats, Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    """Each facet's sag, what is left of it at an anchor, its steepest bend, and whether it is an
    even strip of a cylinder or a cone. Then (3m,) whether each corner is an anchor."""
    labels, hinges, bends, count = facets.labels, facets.hinges, facets.bends, len(facets.sags)
    meeting, on_hinge = np.zeros(len(vertices), np.int32), np.zeros(len(vertices), np.bool_)
    face_hinges, facet_hinges = np.zeros(len(labels), np.int32), np.zeros(count, np.int32)
    sags, steepest, gentlest = np.zeros(count), np.zeros(count), np.full(count, 1.0)
    for hinge in range(len(hinges)):
        for side in range(2):
            corner = hinges[hinge, side]
            facet, other = labels[corner // 3], labels[hinges[hinge, 1 - side] // 3]
            face_hinges[corner // 3] += 1
            facet_hinges[facet] += 1
            # A facet that was trimmed after meshing is narrow, and still as far off as the next.
            sags[facet] = max(sags[facet], facets.sags[facet], facets.sags[other])
            steepest[facet] = max(steepest[facet], bends[hinge])
            gentlest[facet] = min(gentlest[facet], bends[hinge])
    for hinge in range(len(hinges)):
        sides = labels[hinges[hinge, 0] // 3], labels[hinges[hinge, 1] // 3]
        # A far gentler bend than its neighbours may be rounding, in the middle of a facet.
        if bends[hinge] > _TELLING_BEND * max(steepest[sides[0]], steepest[sides[1]]):
            for side in range(2):
                for end in (hinges[hinge, side], _next(hinges[hinge, side])):
                    meeting[vertices[end]] += side
                    on_hinge[in_facet[end]] = True
    is_ruled, is_even = np.full(count, True), np.full(count, True)
    for corner in range(len(vertices)):
        facet = labels[corner // 3]
        is_ruled[facet] &= meeting[vertices[corner]] < 3
        is_even[facet] &= is_ruled[facet] and face_hinges[corner // 3] < 2 <= facet_hinges[facet]
        is_even[facet] &= gentlest[facet] > 0.95 * steepest[facet] and facets.sags[facet] > 0
    floors = _AT_ANCHOR * _SAFETY * sags
    for hinge in range(len(hinges)):
        for side in range(2):
            plane, arc = labels[hinges[hinge, side] // 3], labels[hinges[hinge, 1 - side] // 3]
            # A plane that joins an arc's polygon off its tangent point lies inside the true plane.
            if not facets.is_bent[plane] and is_ruled[arc] and facet_hinges[arc] == 2:
                off = 2 * bends[hinge] / max(steepest[arc] + gentlest[arc] - bends[hinge], FLAT) - 1
                floors[plane] = max(floors[plane], min(2 * off**2, _EVEN_SAFETY) * sags[plane])
    # Three hinges meet on the true surface. Elsewhere only a ruled surface's hinges lie on it.
    is_anchor = np.full(len(vertices), True)
    for corner in range(len(vertices)):
        if is_ruled[labels[corner // 3]]:
            is_anchor[corner] = on_hinge[in_facet[corner]]
        else:
            is_anchor[corner] = meeting[vertices[corner]] >= 3
    return sags, floors, steepest, is_even, is_anchor


@fast_kernel
def _leans(
    facets: Facets,
    across: NDArray[np.int32],
    is_hinge: NDArray[np.bool_],
    in_facet: NDArray[np.int32],
) -> Floats:
    """(3m,) how many times its sag a facet's sharp edges may slide at each corner.

    That is the cotangent of their angle, twice over, as the other facet moves too.
    """
    labels, leans = facets.labels, np.zeros(len(across))
    for corner in range(len(across)):
        own, other = labels[corner // 3], labels[max(across[corner], 0) // 3]
        if across[corner] >= 0 and own != other and not is_hinge[corner]:
            cosine = abs(dot(vector(facets.planes, own), vector(facets.planes, other)))
            lean = min(2 * cosine / max(_sine(cosine), 1e-9), _MOST_LEAN)
            for end in (corner, _next(corner)):
                leans[in_facet[end]] = max(leans[in_facet[end]], lean)
    for corner in range(len(across)):
        leans[corner] = leans[in_facet[corner]]
    return leans


@fast_kernel
def _sine(cosine: float) -> float:
    return math.sqrt(max(1 - cosine * cosine, 0.0))


@fast_kernel
def _slack_table(
    tree: Tree,
    facets: Facets,
    sags: Floats,
    floors: Floats,
    steepest: Floats,
    is_even: NDArray[np.bool_],
    is_anchor: NDArray[np.bool_],
    is_hinge: NDArray[np.bool_],
    leans: Floats,
    coarsest: float,
    limit: float,
) -> tuple[Floats, float]:
    """`Slack.faces` and `Slack.slope`."""
    triangles, slope = tree.triangles, 0.0
    sizes, unevenness = np.zeros(len(sags), np.int32), np.zeros(len(sags))
    for row in range(len(triangles)):
        facet, a = facets.labels[tree.faces[row]], vector(triangles, row)
        normal = cross(minus(vector(triangles, row, 3), a), minus(vector(triangles, row, 6), a))
        unevenness[facet] += length(normal) - abs(dot(normal, vector(facets.planes, facet)))
        sizes[facet] += 1
        slope = max(slope, steepest[facet] / 2 * (facets.sags[facet] > 0))
    faces = np.zeros((len(triangles), _ANCHORS + 3))
    for row in range(len(triangles)):
        face, longest = tree.faces[row], 0.0
        facet = facets.labels[face]
        faces[row, _SAG] = min((_EVEN_SAFETY if is_even[facet] else _SAFETY) * sags[facet], limit)
        faces[row, _FLOOR] = 0.0 if is_even[facet] else min(floors[facet], limit)
        bend = steepest[facet] if is_even[facet] else max(steepest[facet], slope)
        faces[row, _RAMP] = 4 * min(sags[facet], limit / _SAFETY) / max(bend, FLAT)
        # Meshers leave wide triangles, and fans of slivers, on curved faces too.
        is_plane = sizes[facet] > 1 and unevenness[facet] < _FLATNESS * facets.planes[facet, 3]
        faces[row, _IS_CURVED] = facets.is_bent[facet] or (steepest[facet] > 0 and not is_plane)
        for turn in range(3):
            is_edge = is_even[facet] and is_hinge[3 * face + turn]
            faces[row, _ANCHORS + turn] = _EDGE if is_edge else int(is_anchor[3 * face + turn])
            lean = leans[3 * face + turn] + steepest[facet] / 2
            faces[row, _LEAN] = max(faces[row, _LEAN], lean)
            side = minus(vector(triangles, row, 3 * turn), vector(triangles, row, 3 * _next(turn)))
            longest = max(longest, length(side))
        faces[row, _CHORD] = 0.0 if is_even[facet] else min(coarsest, slope * longest / 2)
    return faces, slope


@fast_kernel
def _reaches(tree: Tree, faces: Floats) -> Floats:
    reaches = np.zeros(len(tree.nodes))
    for node in range(len(reaches) - 1, -1, -1):
        start, size = tree.nodes[node, 0], tree.nodes[node, 1]
        if size == 0:
            reaches[node] = max(reaches[start], reaches[start + 1])
        for row in range(start, start + size):
            reach = max((1 + faces[row, _LEAN]) * faces[row, _SAG], faces[row, _CHORD])
            reaches[node] = max(reaches[node], reach)
    return reaches


@fast_kernel
def _slack_near(
    tree: Tree, slack: Slack, point: Vector, direction: Vector, near: float, stack: NDArray
) -> tuple[float, float, bool, float]:
    """What the triangles around a point allow along a unit direction: by their sags and as lone
    chords. Then, of those that face that way, whether one that is `near` is curved, and the least
    distance to one that lies that way too."""
    triangles, nodes, faces = tree.triangles, tree.nodes, slack.faces
    sag, chord, is_curved, least = 0.0, 0.0, False, FAR
    stack[0], height = 0, 1
    while height:
        height -= 1
        node = stack[height]
        if squared_gap(tree.boxes, node, point) > (slack.reaches[node] + near) ** 2:
            continue
        start, size = nodes[node, 0], nodes[node, 1]
        if size == 0:
            stack[height], stack[height + 1] = start, start + 1
            height += 2
        for row in range(start, start + size):
            offset = offset_from(triangles, row, point)
            gap, foot = length(offset), minus(point, offset)
            cosine = abs(dot(direction, vector(triangles, row, NORMAL)))
            to_corner, to_anchor = FAR, faces[row, _RAMP]
            for turn in range(3):
                corner = vector(triangles, row, 3 * turn)
                distance = length(minus(foot, corner))
                to_corner = min(to_corner, distance)
                if faces[row, _ANCHORS + turn] == _EDGE:
                    edge = minus(vector(triangles, row, 3 * _next(turn)), corner)
                    distance = length(cross(minus(foot, corner), unit(edge)))
                if faces[row, _ANCHORS + turn]:
                    to_anchor = min(to_anchor, distance)
            share = to_anchor / max(faces[row, _RAMP], 1e-150)
            height_there = max(faces[row, _SAG] * share * (2 - share), faces[row, _FLOOR])
            if gap <= (1 + faces[row, _LEAN]) * height_there + near:
                sag = max(sag, height_there * (cosine + faces[row, _LEAN] * _sine(cosine)))
            if cosine > _FACING:
                height_there = min(faces[row, _CHORD], slack.slope * to_corner)
                if gap <= height_there + near:
                    chord = max(chord, height_there / cosine)
                is_curved |= faces[row, _IS_CURVED] > 0 and gap <= near
                if abs(dot(offset, direction)) >= _FACING * gap:
                    least = min(least, gap)
    return sag, chord, is_curved, least


@fast_kernel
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
) -> Floats:
    """From (n, 3) points of the source to the target, in the target's frame and units.

    Returns (n, 5): the unit direction from the target, the distance, and what is allowed there,
    which is `tolerance` and the faceting of both. For distances up to `ignored` the faceting is
    not looked up. Rows are left at zero once `patience` points have been past their allowance.
    """
    result, stack, row = np.zeros((len(points), 5)), new_stack(), 0
    scale = length(vector(to_target, 0))
    for index in range(len(points)):
        point = transform_point(to_target, vector(points, index))
        row, offset = nearest(target, point, row, max(ignored, tolerance / 100), stack)
        distance, allowance = length(offset), tolerance
        is_off = distance > tolerance / 100
        direction = unit(offset) if is_off else vector(target.triangles, row, NORMAL)
        own_point, near = vector(points, index), 2 * distance + tolerance
        towards = direction
        for attempt in range(2 * (distance > ignored)):
            theirs = _slack_near(target, target_slack, point, towards, near, stack)
            back = unit(untransform_direction(to_target, towards))
            ours = _slack_near(source, source_slack, own_point, back, near / scale, stack)
            slack = max(theirs[0], theirs[1] * ours[2], max(ours[0], ours[1] * theirs[2]) * scale)
            share = distance / max(theirs[3], distance) if attempt else 1.0
            allowance = max(allowance, (tolerance + slack) * share)
            if distance <= allowance:
                break
            # By a corner, the nearest surface need not be the one that the facet stands for.
            own_row = nearest(source, own_point, 0, tolerance / scale / 100, stack)[0]
            towards = unit(
                transform_direction(to_target, vector(source.triangles, own_row, NORMAL))
            )
        result[index, 0], result[index, 1], result[index, 2] = direction
        result[index, 3], result[index, 4] = distance, allowance
        patience -= distance > allowance
        if patience == 0:
            break
    return result
