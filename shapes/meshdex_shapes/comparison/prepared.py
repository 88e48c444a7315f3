"""One shape's share of the work of comparing, kept so that many comparisons can use it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.faceting import Slack, find_slack
from meshdex_shapes.comparison.tolerances import MAX_SLACK
from meshdex_shapes.comparison.tree import Tree, build_tree, distances
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.geometry.sampling import sample
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.mesh import Mesh

PROBE_COUNT = 512


class Prepared:
    """A mesh in its own units, turned (never reflected) into its principal frame.

    What a quick verdict does not need is computed on first use.

    Attributes:
        mesh: as given, less its specks.
        to_frame, from_frame: (4, 4) between the mesh's coordinates and the frame.
        spreads: (3,) the surface's standard deviation along each axis of the frame.
        spread: the root mean square distance of the surface from its centroid.
        radius: the largest such distance.
        area: of the surface.
    """

    def __init__(self, mesh: Mesh) -> None:
        self._surface = Surface(mesh)
        self.mesh = self._surface.mesh
        self._pose = pose = self._surface.pose
        axes = pose.axes.copy()
        axes[2] *= np.sign(np.linalg.det(axes))
        self.to_frame = affine(axes, -axes @ pose.centroid)
        self.from_frame = affine(axes.T, pose.centroid)
        self.spreads = np.sqrt(pose.variances) * pose.scale
        self.spread = float(np.linalg.norm(self.spreads))
        self.radius = pose.radius * pose.scale
        self.area = pose.area

    @cached_property
    def gauges(self) -> Gauges:
        return self._surface.gauges

    @property
    def rounding(self) -> float:
        return self.gauges.rounding

    @cached_property
    def vertices(self) -> Floats:
        """(n, 3) in the frame."""
        return transform_points(self.to_frame, self.mesh.vertices)

    @cached_property
    def size(self) -> float:
        """The shape's length: from its outermost vertex to the vertex farthest from that."""
        tip = self.vertices[np.einsum("ij,ij->i", self.vertices, self.vertices).argmax()]
        steps = self.vertices - tip
        return float(np.sqrt(np.einsum("ij,ij->i", steps, steps).max()))

    @cached_property
    def tree(self) -> Tree:
        """In the frame, less the faces with no area, which are no part of the surface."""
        kept = np.flatnonzero(self._pose.face_areas > 1e-13).astype(np.int32)
        tree = build_tree(self.vertices.take(self.mesh.faces[kept], axis=0))
        return tree._replace(faces=kept[tree.faces])

    @cached_property
    def slack(self) -> Slack:
        return find_slack(self.tree, self._surface, MAX_SLACK * self.size)

    @cached_property
    def _areas(self) -> Floats:
        """(m,) in proportion to those of the tree's triangles."""
        return self._pose.face_areas[self.tree.faces].astype(np.float64)

    @cached_property
    def face_centres(self) -> Floats:
        """(m, 3) of the tree's triangles. They crowd where the small features are."""
        triangles = self.tree.triangles
        return (triangles[:, 0:3] + triangles[:, 3:6] + triangles[:, 6:9]) / 3

    @cached_property
    def sides(self) -> Floats:
        """(m, 3) the length of the side opposite each corner of the tree's triangles."""
        corners = self.tree.triangles[:, :9].reshape(-1, 3, 3)
        steps = corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]]
        return np.sqrt(np.einsum("ijk,ijk->ij", steps, steps))

    @cached_property
    def perimeters(self) -> Floats:
        """(m,) of the tree's triangles."""
        return self.sides @ np.ones(3)

    @cached_property
    def landmarks(self) -> list[int]:
        """The tree's largest triangle in each third of its leaves, so in three places."""
        areas = self._areas
        thirds = np.array_split(np.arange(len(areas)), min(3, len(areas)))
        return [int(rows[areas[rows].argmax()]) for rows in thirds]

    @cached_property
    def probes(self) -> Floats:
        """(`PROBE_COUNT`, 3): even samples and face centres in turn. Any prefix is well spread."""
        half = PROBE_COUNT // 2
        order = np.arange(half) * 159 % half
        centres = self.face_centres[order * len(self.face_centres) // half]
        return np.hstack([self.samples(half)[order], centres]).reshape(-1, 3)

    @cached_property
    def corners(self) -> Floats:
        """(n, 3) the distinct vertices of the tree's triangles, in the tree's order."""
        used = self.mesh.faces[self.tree.faces].ravel()
        firsts = first_equal_rows(self._surface.edges.keys[used].view(np.int64)[:, None].copy())
        return self.vertices[used[firsts == np.arange(len(used))]]

    @cached_property
    def check_points(self) -> Floats:
        """(n, 3) every vertex, face centre and middle of a cylinder's hinge."""
        midpoints = self.slack.anchored_midpoints(self.tree)
        return np.vstack([self.corners, midpoints, self.face_centres])

    @cached_property
    def check_sample(self) -> Floats:
        """(n, 3) some of the vertices, and as many probes."""
        count = PROBE_COUNT // 4
        return np.vstack([self.corners[:: -(-len(self.corners) // count)], self.probes[:count]])

    def distances_from(self, points: Floats) -> Floats:
        """(n,) to the surface, from (n, 3) points in the mesh's own coordinates."""
        return distances(self.tree, transform_points(self.to_frame, points))

    def samples(self, count: int) -> Floats:
        """(count, 3) points spread evenly over the surface."""
        vertices = self.vertices.astype(np.float32)
        points = sample(vertices, self.mesh.faces, self._pose.face_areas, count).points
        return np.ascontiguousarray(points.T, dtype=np.float64)


def prepare(mesh: Mesh, factor: float = 1.0) -> Prepared:
    """The mesh, enlarged by `factor`. Raises MeshError if it has no area."""
    if factor == 1:
        return Prepared(mesh)
    shape = Prepared(replace(mesh, vertices=mesh.vertices * factor))
    # Only the file's own numbers show how they were rounded.
    shape.gauges = Gauges(*(value * factor for value in Surface(mesh).gauges))
    return shape
