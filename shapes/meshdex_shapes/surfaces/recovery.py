"""Recovers a mesh's planes, cylinders, cones, spheres and tori. docs/surfaces.md has the method."""

from meshdex_shapes.geometry.rounding import rounding_error
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.surfaces.curved import find_curved
from meshdex_shapes.surfaces.faceted import as_facets
from meshdex_shapes.surfaces.patches import Surfaces
from meshdex_shapes.surfaces.planes import add_planes
from meshdex_shapes.surfaces.tuning import TUNING


def recover_surfaces(mesh: Mesh | Surface) -> Surfaces:
    """Divide a mesh into patches whose vertices lie on one surface, to within the file's rounding.

    Pass a `Surface` where there is one already, so that its adjacency is not worked out again.
    """
    surface = mesh if isinstance(mesh, Surface) else Surface(mesh)
    radius = surface.pose.radius * surface.pose.scale
    rounding = rounding_error(surface.mesh.vertices, radius, True)
    tolerance = 2 * rounding + TUNING.least_tolerance * radius
    faceted = as_facets(surface.mesh, surface.edges, tolerance)
    labels, patches = add_planes(faceted, *find_curved(faceted, tolerance))
    return Surfaces(
        surface.mesh, surface.edges, faceted.normals, faceted.areas, labels, patches, tolerance
    )
