"""How far two meshings of one surface may lie apart, point by point.

A facet may be off by its sag in its middle, but its corners lie on the true surface. So the
allowance falls to nothing at such anchors, and that is where a slightly wider hole shows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.facets import FLAT, SHARP, Facets
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.registration.bvh import Tree

# A sag is known well on an evenly divided cylinder or cone, and only roughly elsewhere.
_EVEN_SAFETY, _SAFETY = 1.15, 3.0
# A vertex on an edge between two faces of a solid may be off either by this share of the sag.
_AT_ANCHOR = 0.08
# Where a facet meets another at a shallow angle, their edge moves by several times the sag.
_MOST_LEAN = 4.0
_FLATNESS = 2e-7  # the mean squared angle by which a plane's triangles may differ
_TELLING_BEND = 0.2
# The columns of `Slack.faces`.
SAG, FLOOR, RAMP, LEAN, CHORD, MOST, IS_CURVED, ANCHORS = range(8)
EDGE = 2  # in place of 1, for an anchor from which a hinge runs along the true surface

Flags = NDArray[np.bool_]
Indices = NDArray[np.integer]


class Slack(NamedTuple):
    """How far each triangle of a tree may lie from the surface that it stands for.

    Attributes:
        faces: (m, 10) its sag; what is left of that at an anchor; how far from one all of it is
            reached; how many times as far its sharp edges slide sideways; its sag if it should be
            the one chord of a curve, which only the other mesh can show; the greater of the two
            sags; whether it is curved; and whether each corner is an anchor.
        reaches, child_reaches: how far from each triangle, and each child, any of that is felt.
        slope: the steepest at which a chord of this mesh leaves its curve.
        rows: (m + 1,) room for a list of triangles.
    """

    faces: Floats
    reaches: Floats
    child_reaches: Floats
    slope: float
    rows: NDArray[np.int32]

    def anchored_midpoints(self, tree: Tree) -> Floats:
        """(k, 3) the middles of the hinges that lie on the true surface from end to end."""
        rows, turns = np.nonzero(self.faces[:, ANCHORS:] == EDGE)
        corners = tree.triangles.reshape(-1, 4, 3)
        return (corners[rows, turns] + corners[rows, (turns + 1) % 3]) / 2


class _Curves(NamedTuple):
    """Each facet's sag, what is left of it at an anchor, its steepest bend, and whether it is an
    even strip of a cylinder or a cone. Then (3m,) whether each corner is an anchor."""

    sags: Floats
    floors: Floats
    steepest: Floats
    is_even: Flags
    is_anchor: Flags


def find_slack(tree: Tree, surface: Surface, limit: float) -> Slack:
    """For a tree of the surface's triangles. No slack exceeds `limit`."""
    facets, keys = surface.facets, surface.edges.keys.view(np.int64)
    # Each corner gets a number for its vertex, and one for its vertex within its facet.
    vertices = first_equal_rows(keys[:, None].copy())[surface.mesh.faces]
    in_facet = first_equal_rows(
        (vertices + (facets.labels[:, None].astype(int) << 32)).reshape(-1, 1)
    )
    vertices = vertices.ravel()
    sags, floors, steepest, is_even, is_anchor = _curves(facets, vertices, in_facet)
    is_hinge = np.zeros(len(vertices), np.bool_)
    is_hinge[facets.hinges] = True
    leans = _leans(facets, surface.edges.across, is_hinge, in_facet)

    labels, own = facets.labels[tree.faces], 3 * tree.faces + np.arange(3)[:, None]
    corners = np.ascontiguousarray(tree.triangles[:, :9].T).reshape(3, 3, -1)
    sides = corners[[1, 2, 0]] - corners
    slope = float(steepest.max(initial=0, where=facets.sags > 0)) / 2
    chords = slope / 2 * np.sqrt(np.einsum("ijk,ijk->ik", sides, sides).max(axis=0))
    bends = np.where(is_even, steepest, np.maximum(steepest, slope))
    # Meshers leave wide triangles, and fans of slivers, on curved faces too.
    is_plane = _are_planes(facets, labels, np.cross(sides[0], sides[1], axis=0))

    faces = np.empty((ANCHORS + 3, len(labels)))
    faces[SAG] = np.minimum(np.where(is_even, _EVEN_SAFETY, _SAFETY) * sags, limit)[labels]
    faces[FLOOR] = (np.minimum(floors, limit) * ~is_even)[labels]
    faces[RAMP] = (4 * np.minimum(sags, limit / _SAFETY) / np.maximum(bends, FLAT))[labels]
    faces[LEAN] = leans[own].max(axis=0) + steepest[labels] / 2
    faces[CHORD] = np.minimum(chords, min(_SAFETY * facets.sags.max(), limit)) * ~is_even[labels]
    faces[MOST] = np.maximum(faces[SAG], faces[CHORD])
    faces[IS_CURVED] = (facets.is_bent | (steepest > 0) & ~is_plane)[labels]
    faces[ANCHORS:] = np.where(is_even[labels] & is_hinge[own], EDGE, is_anchor[own])
    reaches = np.maximum((1 + faces[LEAN]) * faces[SAG], faces[CHORD])
    rows = np.empty(len(labels) + 1, np.int32)
    return Slack(faces.T.copy(), reaches, tree.greatest_below(reaches), slope, rows)


def greatest_slack(most_sag: float, limit: float) -> float:
    """What no allowance exceeds, in any direction, in a mesh whose largest sag is known."""
    return min(_SAFETY * most_sag, limit) * math.hypot(1, _MOST_LEAN + SHARP / 2)


def _curves(facets: Facets, vertices: Indices, in_facet: Indices) -> _Curves:
    labels, hinges, count = facets.labels, facets.hinges, len(facets.sags)
    sides, bends = labels[hinges // 3], np.repeat(facets.bends, 2).reshape(-1, 2)
    others, hinge_counts = sides[:, ::-1], np.bincount(sides.ravel(), minlength=count)
    # A facet that was trimmed after meshing is narrow, and still as far off as the next.
    sags = _greatest(sides, np.maximum(facets.sags[sides], facets.sags[others]), count)
    steepest, gentlest = _greatest(sides, bends, count), 1 - _greatest(sides, 1 - bends, count)

    # A far gentler bend than its neighbours may be rounding, in the middle of a facet.
    telling = hinges[(bends > _TELLING_BEND * steepest[sides]).all(axis=1)]
    ends, on_hinge = np.vstack([telling, _next(telling)]), np.zeros(len(vertices), np.bool_)
    on_hinge[in_facet[ends]] = True
    is_junction = np.bincount(vertices[ends[:, 1]], minlength=vertices.max() + 1)[vertices] >= 3
    is_ruled = np.ones(count, np.bool_)
    is_ruled[labels[np.flatnonzero(is_junction) // 3]] = False
    is_even = is_ruled & (hinge_counts >= 2) & (gentlest > 0.95 * steepest) & (facets.sags > 0)
    is_even[labels[np.flatnonzero(np.bincount(hinges.ravel() // 3) >= 2)]] = False

    # A plane that joins an arc's polygon off its tangent point lies inside the true plane.
    joins = ~facets.is_bent[sides] & (is_ruled & (hinge_counts == 2))[others]
    off = 2 * bends / np.maximum((steepest + gentlest)[others] - bends, FLAT) - 1
    insets = _greatest(sides, joins * np.minimum(2 * off**2, _EVEN_SAFETY), count)
    floors = np.maximum(insets, _AT_ANCHOR * _SAFETY) * sags
    # Three hinges meet on the true surface. Elsewhere only a ruled surface's hinges lie on it.
    is_anchor = np.where(np.repeat(is_ruled[labels], 3), on_hinge[in_facet], is_junction)
    return _Curves(sags, floors, steepest, is_even, is_anchor)


def _leans(facets: Facets, across: Indices, is_hinge: Flags, in_facet: Indices) -> Floats:
    """(3m,) how many times its sag a facet's sharp edges may slide at each corner.

    That is the cotangent of their angle, twice over, as the other facet moves too.
    """
    own, other = np.repeat(facets.labels, 3), facets.labels[across // 3]
    sharp = np.flatnonzero((across >= 0) & (own != other) & ~is_hinge)
    normals = (facets.planes.take(each[sharp], axis=0)[:, :3] for each in (own, other))
    cosines = np.abs(np.einsum("ij,ij->i", *normals))
    leans = np.minimum(2 * cosines / np.sqrt(np.maximum(1 - cosines**2, 1e-18)), _MOST_LEAN)
    ends = in_facet[np.concatenate([sharp, _next(sharp)])]
    return _greatest(ends, np.tile(leans, 2), len(across))[in_facet]


def _are_planes(facets: Facets, labels: Indices, normals: Floats) -> Flags:
    """(f,) whether several triangles make a true plane. (3, m) normals are twice their area."""
    along = np.abs(np.einsum("ji,ij->i", normals, facets.planes.take(labels, axis=0)[:, :3]))
    unevenness = np.bincount(labels, np.linalg.norm(normals, axis=0) - along, len(facets.planes))
    sizes = np.bincount(labels, minlength=len(facets.planes))
    return (sizes > 1) & (unevenness < _FLATNESS * facets.planes[:, 3])


def _greatest(places: Indices, values: Floats, count: int) -> Floats:
    """(count,) the greatest of the values at each place, or 0."""
    result = np.zeros(count)
    np.maximum.at(result, places.ravel(), values.ravel())
    return result


def _next(corners: Indices) -> Indices:
    return corners - corners % 3 + (corners + 1) % 3
