"""A mesh without its specks, and the measurements that are taken of it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from meshdex_shapes.geometry.adjacency import Adjacency, adjacency
from meshdex_shapes.geometry.calipers import caliper_extents
from meshdex_shapes.geometry.facets import Facets, find_facets
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.geometry.pose import principal_pose
from meshdex_shapes.geometry.rounding import SINGLE_STEP, rounding_error
from meshdex_shapes.geometry.specks import find_specks
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.geometry.volume import rewind, signed_volume
from meshdex_shapes.mesh import Mesh

# Past this many faces, the facets cost more time and memory than measuring is worth. The gauges
# then hold sags as large as such a mesh can have, as shares of its radius.
DENSE_FACES = 150_000
_DENSE_MEAN_SAG, _DENSE_MOST_SAG = 0.01, 0.01


class Surface:
    """Computes most measurements on first use. Raises MeshError if the mesh has no area.

    Attributes:
        mesh: the given one, less its specks.
        pose: of that mesh.
        volume: None unless the surface is closed.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.pose = mesh, principal_pose(mesh)
        specks = find_specks(mesh, self.pose, self.edges)
        if specks.any():
            kept = compact(mesh.vertices, mesh.faces[~specks], mesh.units)
            self.mesh = mesh = replace(mesh, vertices=kept.vertices, faces=kept.faces)
            self.pose = principal_pose(mesh)
            del self.edges
        self._is_dense, self._signed_volume = len(mesh.faces) > DENSE_FACES, 0.0
        self.volume: float | None = None
        self._wound = mesh
        if self.edges.is_closed:
            self._wound = mesh if self.edges.is_oriented else rewind(mesh, self.edges)
            self._signed_volume = signed_volume(self._wound)
            self.volume = abs(self._signed_volume)
        if self._is_dense:
            del self.edges  # seldom needed again

    @cached_property
    def edges(self) -> Adjacency:
        return adjacency(self.mesh, self.pose.scale)

    @cached_property
    def facets(self) -> Facets:
        return self._find_facets(self.mesh, self.edges)

    def _find_facets(self, mesh: Mesh, edges: Adjacency) -> Facets:
        reach = self.pose.radius * self.pose.scale + float(np.abs(self.pose.centroid).max())
        return find_facets(mesh, edges, SINGLE_STEP * min(reach, 100 * self.pose.scale))

    @cached_property
    def extents(self) -> tuple[float, float, float]:
        """What calipers would give, longest first."""
        return caliper_extents(self.mesh, self.pose, None if self._is_dense else self.facets)

    @cached_property
    def gauges(self) -> Gauges:
        pose = self.pose
        radius, root_area = pose.radius * pose.scale, math.sqrt(pose.area)
        mean_sag, most_sag = _DENSE_MEAN_SAG * radius, _DENSE_MOST_SAG * radius
        area_error, lens_volume, is_warped = _DENSE_MEAN_SAG * root_area, 0.0, True
        if not self._is_dense:
            facets = self.facets
            mean_sag = float(facets.sags @ facets.planes[:, 3]) / pose.area
            most_sag, area_error = float(facets.sags.max()), facets.area_error / root_area
            if self._wound is not self.mesh:
                facets = self._find_facets(self._wound, adjacency(self._wound, pose.scale))
            lens_volume = facets.lens_volume if self.volume else 0.0
            is_warped = facets.is_warped
        spreads = (np.sqrt(pose.variances) * pose.scale).tolist()
        return Gauges(
            spread_x=spreads[0],
            spread_y=spreads[1],
            spread_z=spreads[2],
            radius=radius,
            length=self.extents[0],
            width=self.extents[1],
            height=self.extents[2],
            root_area=root_area,
            root_volume=math.cbrt(self.volume or 0.0),
            root_smooth_volume=math.cbrt(abs(self._signed_volume + lens_volume)),
            mean_sag=mean_sag,
            most_sag=most_sag,
            area_error=area_error,
            rounding=rounding_error(self.mesh.vertices, radius, is_warped),
        )
