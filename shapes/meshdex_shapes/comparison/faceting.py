"""What each triangle of a mesh says about the true surface that it stands for.

A triangle of a fitted patch (a plane, cylinder, cone, sphere or torus) gives its true surface
exactly. A free-form triangle gives only its own plane, and a tolerance for how far the curve may
bulge from that. That distance is called its sag.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.facets import SHARP, Facets
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, times, transform_points, vector
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh import Tree
from meshdex_shapes.surfaces.patches import (
    CYLINDER,
    FREE_FORM,
    PLANE,
    SPHERE,
    Surfaces,
    distance_from,
    offset_from,
)

Flags = NDArray[np.bool_]
Indices = NDArray[np.integer]
Records = NDArray[np.void]

TRIANGLE = np.dtype(
    [
        ("patch", np.int32),  # 0 if it is free-form
        ("corner_patches", np.int32, 3),  # the coarsest curved patch that meets each corner, or 0
        ("is_anchor", np.uint8, 3),  # whether a free-form corner surely lies on the true surface
        ("is_curved", np.bool_),
        ("is_certain", np.bool_),  # its patch is a curve that is too large to be a chance fit
        # Each of the rest is how far the true surface may lie from the triangle, for one reason.
        ("tolerance", np.float64),  # it is one facet of a curve
        ("chord", np.float64),  # it could be the only facet of a short arc
        ("inset", np.float64),  # it is a plane that starts at the corner of a polygon
        ("noise", np.float64),  # its vertices are not quite on their curve
    ],
    align=True,
)


class Faceting(NamedTuple):
    """A shape's triangles and their true surfaces, in its frame, as kernels take them.

    Attributes:
        triangles: (m,) records of `TRIANGLE`, in the order of the tree.
        patches: (p,) the fitted surfaces.
        reaches: (m,) how far beyond each triangle its surface may go on. Where two surfaces meet,
            the faceting of one moves the edge of the other.
        child_reaches: the greatest of those under each child of the tree.
        rows: (m + 1,) room for a list of triangles.
    """

    tree: Tree
    triangles: Records
    patches: Records
    reaches: Floats
    child_reaches: Floats
    rows: NDArray[np.int32]


def find_faceting(
    tree: Tree, to_frame: Floats, surfaces: Surfaces, facets: Facets, size: float
) -> Faceting:
    """The faceting of the mesh that `surfaces` and `facets` describe, and that the tree holds."""
    patches, vertices = moved_patches(surfaces.patches, to_frame), vertex_numbers(surfaces)
    # A chance fit can pass through a triangle's corners, and be far from the rest of it.
    measured = _fitted_sags(patches, surfaces.labels[tree.faces], tree.triangles)
    patches["sag"] = np.minimum(measured, TUNING.free_sags * patches["sag"])
    patches["sag"] = np.minimum(patches["sag"], TUNING.largest_sag * size)

    # An octagon is a prism by design, unless the mesher left other curves about as far off.
    is_steep = _usual_steps(patches, surfaces.labels) >= SHARP
    deepest_fitted = TUNING.free_sags * patches["sag"].max(initial=0, where=~is_steep)
    is_prism = is_steep & (patches["sag"] > deepest_fitted)
    labels = np.where(is_prism[surfaces.labels], FREE_FORM, surfaces.labels)
    kinds = patches["kind"][labels]
    is_free, is_fitted_curve = kinds == FREE_FORM, kinds > PLANE

    # A plane between gentle bevels looks like a facet, but is no further off than the real curves.
    sags = np.minimum(_free_sags(facets), TUNING.largest_sag * size / TUNING.free_sags)
    deepest = max(deepest_fitted, TUNING.free_sags * sags.max(initial=0, where=is_free))
    sags = np.maximum(np.minimum(sags, deepest / TUNING.free_sags), patches["sag"][labels])
    insets, flats = _joints(patches, labels, facets.hinges, surfaces.mesh, to_frame)

    triangles = np.zeros(len(labels), TRIANGLE)
    triangles["patch"] = labels
    # A mesher's own vertices are where the surface bends. A later cut leaves others on the facets.
    triangles["is_anchor"] = np.isin(vertices, vertices.ravel()[facets.hinges]) & is_free[:, None]
    triangles["is_curved"] = is_fitted_curve | (sags > 0) & is_free
    is_large = patches["area"] > TUNING.certain_share * surfaces.areas.sum()
    triangles["is_certain"] = is_fitted_curve & is_large[labels]
    triangles["tolerance"] = sags * np.where(
        kinds == CYLINDER, TUNING.fitted_sags, TUNING.free_sags
    )
    triangles["chord"] = np.where(triangles["is_curved"], deepest_fitted, deepest)
    triangles["chord"] *= ~(is_fitted_curve | np.isin(labels, flats))
    triangles["inset"] = insets[labels]
    triangles["noise"] = np.minimum(sags / 2, TUNING.kernel_noise)

    coarsest_last = np.flatnonzero(is_fitted_curve)[sags[is_fitted_curve].argsort()]
    curve_at = np.zeros(vertices.max() + 1, np.int32)
    curve_at[vertices[coarsest_last]] = labels[coarsest_last, None]
    triangles["corner_patches"] = curve_at[vertices]

    slides = greatest_at(vertices, np.repeat(TUNING.edge_sags * sags, 3), len(curve_at))
    reaches = np.maximum(slides[vertices].max(axis=1), triangles["inset"])[tree.faces]
    child_reaches, room = tree.greatest_below(reaches), np.empty(len(reaches) + 1, np.int32)
    return Faceting(tree, triangles[tree.faces], patches, reaches, child_reaches, room)


def vertex_numbers(surfaces: Surfaces) -> Indices:
    """(m, 3) a number for each corner, which is the same for all corners at one place."""
    keys = surfaces.edges.keys.view(np.int64)
    return first_equal_rows(keys[:, None].copy())[surfaces.mesh.faces]


def moved_patches(patches: Records, motion: Floats) -> Records:
    """The patches after a (4, 4) rotation and shift."""
    moved = patches.copy()
    moved["origin"] = transform_points(motion, patches["origin"])
    moved["axis"] = patches["axis"] @ motion[:3, :3].T
    return moved


def greatest_at(places: Indices, values: Floats, count: int) -> Floats:
    """(count,) the greatest of the values at each place, or 0."""
    result = np.zeros(count)
    np.maximum.at(result, places.ravel(), values.ravel())
    return result


def _usual_steps(patches: Records, labels: Indices) -> Floats:
    """(p,) the angle that a facet spans. A sphere's is the mean, as a few may be far wider."""
    steps, spheres = patches["step"].copy(), patches["kind"] == SPHERE
    counts = np.bincount(labels, minlength=len(patches))[spheres]
    steps[spheres] = np.sqrt(2 * patches["area"][spheres] / counts) / patches["radius"][spheres]
    return steps


def _free_sags(facets: Facets) -> Floats:
    """(m,) the greatest sag of each triangle's facet and of its neighbours on the same curve.

    A facet that was trimmed after meshing is narrow, but lies as far off as those beside it.
    """
    sides = facets.labels[facets.hinges // 3]
    shared = np.maximum(facets.sags[sides], facets.sags[sides[:, ::-1]])
    return greatest_at(sides, shared, len(facets.sags))[facets.labels]


def _joints(
    patches: Records, labels: Indices, hinges: Indices, mesh: Mesh, to_frame: Floats
) -> tuple[Floats, Indices]:
    """Looks at the places where a plane runs gently into a fitted curve.

    The hull of two polygons has planes that start at a corner, and not at the true tangent point.
    Returns (p,) how far each patch may lie inside its true plane for that reason, and the planes
    that cut deeper into a cylinder than its facets do, such as the flat of a D-shaft.
    """
    hinges = np.vstack([hinges, hinges[:, ::-1]])
    kinds = patches["kind"][labels[hinges // 3]]
    corners, others = hinges[(kinds[:, 0] == PLANE) & (kinds[:, 1] > PLANE)].T
    planes, curves = labels[corners // 3], patches[labels[others // 3]]
    points = transform_points(to_frame, mesh.vertices[mesh.faces.flat[corners]])
    normals = patches["axis"][planes]
    sines = np.linalg.norm(np.cross(offsets_from(curves, points)[1], normals), axis=1)
    # A sag grows with the square of the angle, and a facet's own angle is half of its step.
    shares = (sines / np.sin(curves["step"] / 2)) ** 2
    is_facet = shares <= TUNING.fitted_sags
    insets = TUNING.fitted_sags * curves["sag"] * shares * is_facet
    is_along = np.abs(np.einsum("ij,ij->i", curves["axis"], normals)) < TUNING.like_angle
    flats = planes[~is_facet & is_along & (curves["kind"] == CYLINDER)]
    return greatest_at(planes, insets, len(patches)), flats


@fast_kernel
def _fitted_sags(patches: Records, labels: Indices, triangles: Floats) -> Floats:
    """(p,) how far each curved patch strays from its surface, at the middles of its edges."""
    sags = np.zeros(len(patches))
    for row in range(len(labels)):
        patch = patches[labels[row]]
        for turn in range(3 * (patch.kind > PLANE)):
            ends = vector(triangles, row, 3 * turn), vector(triangles, row, 3 * (turn + 1) % 9)
            middle = times(add_scaled(ends[0], ends[1], 1.0), 0.5)
            sags[labels[row]] = max(sags[labels[row]], distance_from(patch, middle))
    return sags


@fast_kernel
def offsets_from(patches: Records, points: Floats) -> tuple[Floats, Floats]:
    """The (n,) signed distance of each point from its own patch, and the (n, 3) normals there."""
    gaps, normals = np.empty(len(points)), np.empty_like(points)
    for row in range(len(points)):
        gaps[row], normal = offset_from(patches[row], vector(points, row, 0))
        normals[row, 0], normals[row, 1], normals[row, 2] = normal
    return gaps, normals
