"""One shape's share of the work of comparing, kept so that many comparisons can use it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.faceting import Slack, find_slack, greatest_slack
from meshdex_shapes.comparison.tolerances import MAX_SLACK
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.geometry.pose import Pose, principal_pose
from meshdex_shapes.geometry.sampling import sample
from meshdex_shapes.geometry.surface import DENSE_FACES, Surface
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, affine, dot, times, vector
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh import Tree, build_tree
from meshdex_shapes.registration.bvh_queries import distances

PROBE_COUNT = 512
_RECENT = 4096  # corners that are remembered, so as not to list them again


class Prepared:
    """A mesh in its own units, turned (never reflected) into its principal frame.

    Everything is computed on first use, and raises MeshError if the mesh has no area. The gauges
    that were stored for the mesh spare measuring it again.

    Attributes:
        given: the mesh, with its specks.
    """

    def __init__(self, given: Mesh, gauges: Gauges | None = None) -> None:
        self.given, self._known = given, gauges

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.given)

    @cached_property
    def _posed(self) -> tuple[Mesh, Pose]:
        if self._known:
            pose = principal_pose(self.given)
            if math.isclose(pose.area, self._known.root_area**2, rel_tol=1e-12):
                return self.given, pose  # so it has no specks
        return self.surface.mesh, self.surface.pose

    @property
    def mesh(self) -> Mesh:
        """Less its specks."""
        return self._posed[0]

    @property
    def pose(self) -> Pose:
        return self._posed[1]

    @property
    def gauges(self) -> Gauges:
        return self._known or self.surface.gauges

    @cached_property
    def to_frame(self) -> Floats:
        """(4, 4) from the mesh's coordinates."""
        axes = self.pose.axes * self._from_pose[:, None] / self.pose.scale
        return affine(axes, -axes @ self.pose.centroid)

    @cached_property
    def from_frame(self) -> Floats:
        return affine(self.to_frame[:3, :3].T, self.pose.centroid)

    @cached_property
    def _from_pose(self) -> Floats:
        """(3,) factors from posed coordinates, which may be a mirror image, to the frame's."""
        return np.array([1, 1, np.sign(np.linalg.det(self.pose.axes))]) * self.pose.scale

    @cached_property
    def spreads(self) -> Floats:
        """(3,) the surface's standard deviation along each axis of the frame."""
        return np.sqrt(self.pose.variances) * self.pose.scale

    @cached_property
    def spread(self) -> float:
        """The root mean square distance of the surface from its centroid."""
        return math.hypot(*self.spreads)

    @property
    def radius(self) -> float:
        """The largest such distance."""
        return self.pose.radius * self.pose.scale

    @cached_property
    def size(self) -> float:
        """The shape's length: from its outermost vertex to the vertex farthest from that."""
        vertices = self.pose.vertices
        squares = np.einsum("ij,ij->i", vertices, vertices)
        tip = squares.argmax()
        far = (squares - vertices @ (2 * vertices[tip])).argmax()
        return math.dist(*self.mesh.vertices[[tip, far]])

    @cached_property
    def tree(self) -> Tree:
        """In the frame, less the faces with no area, which are no part of the surface."""
        kept = np.flatnonzero(self.pose.face_areas > 1e-13)
        return build_tree(self.mesh, kept, self.to_frame, self.radius)

    @cached_property
    def slack(self) -> Slack:
        return find_slack(self.tree, self.surface, MAX_SLACK * self.size)

    @cached_property
    def greatest_slack(self) -> float:
        """A bound on `slack` that is far quicker to come by. A dense mesh's gauges only guess."""
        is_measured = len(self.mesh.faces) <= DENSE_FACES
        most_sag = self.gauges.most_sag if is_measured else float(self.surface.facets.sags.max())
        return greatest_slack(most_sag, MAX_SLACK * self.size)

    @cached_property
    def areas(self) -> NDArray[np.float32]:
        """(m,) of the tree's triangles, in units of the pose's scale."""
        return self.pose.face_areas[self.tree.faces]

    def face_centres(self, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
        """(k, 3) of the tree's triangles. They crowd where the small features are."""
        triangles = self.tree.triangles[rows]
        return (triangles[:, 0:3] + triangles[:, 3:6] + triangles[:, 6:9]) / 3

    @cached_property
    def probes(self) -> Floats:
        """(`PROBE_COUNT`, 3): even samples and face centres in turn. Any prefix is well spread."""
        half = PROBE_COUNT // 2
        order = np.arange(half) * 159 % half
        centres = self.face_centres(order * len(self.tree.faces) // half)
        return np.hstack([self.samples(half)[order], centres]).reshape(-1, 3)

    @cached_property
    def many_probes(self) -> Floats:
        """(n, 3) those, and thousands of face centres, which few features can slip between."""
        return np.vstack([self.probes, self.face_centres(np.s_[:: 1 + len(self.areas) // 8192])])

    @cached_property
    def mesh_points(self) -> Floats:
        """(n, 3) every vertex and face centre, in the tree's order. Few come twice."""
        points = np.empty((4 * len(self.tree.faces), 3))
        recent = np.zeros(_RECENT, np.int64)
        return points[: _list_points(self.tree.triangles, 1e9 / self.radius, recent, points)]

    @cached_property
    def check_points(self) -> Floats:
        """(n, 3) those, and the middle of each hinge of a cylinder."""
        return np.vstack([self.mesh_points, self.slack.anchored_midpoints(self.tree)])

    @cached_property
    def check_sample(self) -> Floats:
        """(n, 3) some of the corners, and as many probes."""
        count, corners = PROBE_COUNT // 4, self.tree.triangles.reshape(-1, 4, 3)
        turns = np.arange(count)
        return np.vstack([corners[turns * len(corners) // count, turns % 3], self.probes[:count]])

    def distances_from(self, points: Floats) -> Floats:
        """(n,) to the surface, from (n, 3) points in the mesh's own coordinates."""
        return distances(self.tree, points, self.to_frame)

    def samples(self, count: int) -> Floats:
        """(count, 3) points spread evenly over the surface, with neighbours in a row."""
        faces = self.mesh.faces.take(self.tree.faces, axis=0)
        points = sample(self.pose.vertices, faces, self.areas, count).points
        return np.ascontiguousarray(points.T * self._from_pose)


def prepare(mesh: Mesh, factor: float = 1.0, gauges: Gauges | None = None) -> Prepared:
    """The mesh, enlarged by `factor`. `gauges` are its own before that, if they are at hand."""
    if factor == 1:
        return Prepared(mesh, gauges)
    # Only the file's own numbers show how they were rounded.
    gauges = Gauges(*(value * factor for value in gauges or Surface(mesh).gauges))
    return Prepared(replace(mesh, vertices=mesh.vertices * factor), gauges)


@bare_kernel
def _list_points(
    triangles: Floats, per_unit: float, recent: NDArray[np.int64], points: Floats
) -> int:
    """Each triangle's centre, and those of its corners that a small hash table does not know."""
    count = 0
    for row in range(len(triangles)):
        total = add_scaled(vector(triangles, row, 0), vector(triangles, row, 3), 1.0)
        centre = times(add_scaled(total, vector(triangles, row, 6), 1.0), 1 / 3)
        points[count, 0], points[count, 1], points[count, 2] = centre
        count += 1
        for column in range(0, 9, 3):
            x, y, z = corner = vector(triangles, row, column)
            slot = int(dot(corner, (0.53, 0.71, 0.97)) * per_unit) & _RECENT - 1
            seen = vector(points, recent[slot], 0)
            points[count, 0], points[count, 1], points[count, 2] = corner
            is_new = (x != seen[0]) | (y != seen[1]) | (z != seen[2])
            recent[slot] = count if is_new else recent[slot]
            count += is_new
    return count
