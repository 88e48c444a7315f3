"""Recovers a mesh's planes, cylinders, cones, spheres and tori. docs/surfaces.md has the method."""

from meshdex_shapes.geometry.rounding import rounding_error
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.surfaces.curved import find_curved
from meshdex_shapes.surfaces.faceted import as_facets
from meshdex_shapes.surfaces.noise import measured_tolerance
from meshdex_shapes.surfaces.patches import Surfaces
from meshdex_shapes.surfaces.planes import add_planes
from meshdex_shapes.surfaces.solids import HOLLOW, enclosures
from meshdex_shapes.surfaces.tuning import TUNING


def recover_surfaces(mesh: Mesh | Surface, walls_only: bool = False) -> Surfaces:
    """Divide a mesh into patches whose vertices lie on one surface, to within the file's rounding.

    Pass a `Surface` where there is one already, so that its adjacency is not worked out again.
    `walls_only` looks only for planes and cylinders, and only on shells that enclose material,
    which is quicker. Other kinds are then found only by the way, and may be left free-form.
    """
    surface = mesh if isinstance(mesh, Surface) else Surface(mesh)
    mesh, edges, radius = surface.mesh, surface.edges, surface.pose.radius * surface.pose.scale
    tolerance = 2 * rounding_error(mesh.vertices, radius, False) + TUNING.least_tolerance * radius
    faceted = as_facets(mesh, edges, tolerance)
    measured = measured_tolerance(faceted)
    if tolerance < measured < TUNING.most_tolerance * radius:
        faceted = as_facets(mesh, edges, measured)
    shells = enclosures(faceted, edges)
    if walls_only and HOLLOW in shells:
        facets = faceted.largest_first
        faceted = faceted._replace(largest_first=facets[shells[edges.shells[facets]] != HOLLOW])
    labels, patches = add_planes(faceted, find_curved(faceted, walls_only))
    return Surfaces(
        mesh, edges, shells, faceted.normals, faceted.areas, labels, patches, faceted.tolerance
    )
