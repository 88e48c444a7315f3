"""A mesh without its specks, and the measurements that are taken of it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from meshdex_shapes.geometry.adjacency import adjacency
from meshdex_shapes.geometry.calipers import caliper_extents
from meshdex_shapes.geometry.facets import Facets, find_facets
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.geometry.pose import principal_pose
from meshdex_shapes.geometry.rounding import SINGLE_STEP, rounding_error
from meshdex_shapes.geometry.specks import find_specks
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.geometry.volume import rewind, signed_volume
from meshdex_shapes.mesh import Mesh


class Surface:
    """Computes each measurement on first use. Raises MeshError if the mesh has no area.

    Attributes:
        mesh: the given one, less its specks.
        pose, edges: of that mesh.
    """

    def __init__(self, mesh: Mesh) -> None:
        self._take(mesh)
        specks = find_specks(mesh, self.pose, self.edges)
        if specks.any():
            kept = compact(mesh.vertices, mesh.faces[~specks], mesh.units)
            self._take(replace(mesh, vertices=kept.vertices, faces=kept.faces))

    def _take(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.pose = principal_pose(mesh)
        self.edges = adjacency(mesh, self.pose.scale)

    @cached_property
    def facets(self) -> Facets:
        reach = self.pose.radius * self.pose.scale + float(np.abs(self.pose.centroid).max())
        return find_facets(self.mesh, self.edges, SINGLE_STEP * min(reach, 100 * self.pose.scale))

    @cached_property
    def extents(self) -> tuple[float, float, float]:
        """What calipers would give, longest first."""
        return caliper_extents(self.mesh, self.pose, self.facets)

    @cached_property
    def volume(self) -> float | None:
        """None unless the surface is closed."""
        if not self.edges.is_closed:
            return None
        mesh = self.mesh if self.edges.is_oriented else rewind(self.mesh, self.edges)
        return abs(signed_volume(mesh))

    @cached_property
    def gauges(self) -> Gauges:
        pose, facets = self.pose, self.facets
        radius = pose.radius * pose.scale
        volume = smooth_volume = self.volume or 0.0
        if volume and self.edges.is_oriented:
            smooth_volume = abs(signed_volume(self.mesh) + facets.lens_volume)
        spreads = (np.sqrt(pose.variances) * pose.scale).tolist()
        return Gauges(
            spread_x=spreads[0],
            spread_y=spreads[1],
            spread_z=spreads[2],
            radius=radius,
            length=self.extents[0],
            width=self.extents[1],
            height=self.extents[2],
            root_area=math.sqrt(pose.area),
            root_volume=math.cbrt(volume),
            root_smooth_volume=math.cbrt(smooth_volume),
            mean_sag=float(facets.sags @ facets.planes[:, 3]) / pose.area,
            most_sag=float(facets.sags.max()),
            area_slack=facets.area_slack / math.sqrt(pose.area),
            rounding=rounding_error(self.mesh.vertices, radius, facets.is_warped),
        )
