"""One shape's share of the work of comparing, kept so that many comparisons can use it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.faceting import Faceting, find_faceting
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.geometry.pose import Pose, principal_pose
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.registration.bvh import Tree, build_tree
from meshdex_shapes.registration.bvh_queries import distances
from meshdex_shapes.surfaces.patches import CYLINDER, Surfaces
from meshdex_shapes.surfaces.recovery import recover_surfaces

Rows = NDArray[np.int64]
# Steps that never repeat themselves: 1 over the golden ratio, the plastic number and its square.
_GOLDEN_STEP, _PLANE_STEPS = 0.6180339887498949, (0.7548776662466927, 0.5698402909980532)


class Probes(NamedTuple):
    """(n, 3) points in a shape's frame, and the (n,) rows of the tree's triangles they lie on."""

    rows: Rows
    points: Floats

    def take(self, places: NDArray) -> Probes:
        return Probes(self.rows[places], self.points[places])

    def join(self, other: Probes) -> Probes:
        return Probes(*(np.concatenate(both) for both in zip(self, other, strict=True)))

    def thin(self, count: int) -> Probes:
        """`count` of them from all over, of which any leading run is from all over too."""
        return self.take((np.arange(count) * _GOLDEN_STEP % 1 * len(self.rows)).astype(int))


class Prepared:
    """A mesh in its own units, turned (never reflected) into its principal frame.

    Everything is computed on first use, and raises MeshError if the mesh has no area. The gauges
    that were stored for the mesh spare measuring it again.

    Attributes:
        given: the mesh, with its specks.
    """

    noise = 0.0  # only a cloud has any

    def __init__(self, given: Mesh, gauges: Gauges | None = None) -> None:
        self.given, self._known = given, gauges

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.given)

    @cached_property
    def _posed(self) -> tuple[Mesh, Pose]:
        """The mesh without its specks, and its pose. Stored gauges can spare the search for any."""
        if self._known:
            pose = principal_pose(self.given)
            if math.isclose(pose.area, self._known.root_area**2, rel_tol=1e-12):
                return self.given, pose  # so it has no specks
        return self.surface.mesh, self.surface.pose

    @property
    def mesh(self) -> Mesh:
        """The mesh without its specks."""
        return self._posed[0]

    @property
    def pose(self) -> Pose:
        return self._posed[1]

    @property
    def gauges(self) -> Gauges:
        return self._known or self.surface.gauges

    @cached_property
    def to_frame(self) -> Floats:
        """The (4, 4) matrix from the mesh's coordinates to the frame."""
        axes = self.pose.axes * [[1], [1], [np.sign(np.linalg.det(self.pose.axes))]]
        return affine(axes, -axes @ self.pose.centroid)

    @cached_property
    def from_frame(self) -> Floats:
        return affine(self.to_frame[:3, :3].T, self.pose.centroid)

    @cached_property
    def spreads(self) -> Floats:
        """(3,) the surface's standard deviation along each axis of the frame."""
        return np.sqrt(self.pose.variances) * self.pose.scale

    @cached_property
    def spread(self) -> float:
        """The root mean square distance of the surface from its centroid."""
        return math.hypot(*self.spreads)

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
        """The triangles in the frame, less those with no area."""
        kept = np.flatnonzero(self.pose.face_areas > 1e-13)
        return build_tree(self.mesh, kept, self.to_frame, self.pose.radius * self.pose.scale)

    @cached_property
    def surfaces(self) -> Surfaces:
        return recover_surfaces(self.surface)

    @cached_property
    def faceting(self) -> Faceting:
        return find_faceting(
            self.tree, self.to_frame, self.surfaces, self.surface.facets, self.size
        )

    @cached_property
    def bores(self) -> Floats:
        """The radii of the round holes whose axes pass through the centroid."""
        patches = self.faceting.patches
        holes = patches[(patches["kind"] == CYLINDER) & patches["is_concave"]]
        distances = np.linalg.norm(np.cross(holes["origin"], holes["axis"]), axis=1)
        return holes["radius"][distances < TUNING.near_bore * holes["radius"]]

    @cached_property
    def areas(self) -> Floats:
        """(m,) of the tree's triangles."""
        return self.pose.face_areas[self.tree.faces] * np.float64(self.pose.scale) ** 2

    @cached_property
    def centres(self) -> Probes:
        """The centre of each triangle. They crowd where the small features are."""
        triangles = self.tree.triangles
        points = (triangles[:, 0:3] + triangles[:, 3:6] + triangles[:, 6:9]) / 3
        return Probes(np.arange(len(points)), points)

    @cached_property
    def vertices(self) -> Probes:
        """Each vertex, as the corner of one of its triangles."""
        vertices = self.mesh.faces.take(self.tree.faces, axis=0).ravel()
        corners = np.full(len(self.mesh.vertices), -1)
        corners[vertices] = np.arange(len(vertices))
        rows, turns = np.divmod(np.sort(corners[corners >= 0]), 3)
        return Probes(rows, self.tree.triangles.reshape(-1, 4, 3)[rows, turns])

    @cached_property
    def check_points(self) -> Probes:
        """The points that must agree with another shape for the two to coincide."""
        return self.centres.join(self.vertices).join(self.probes)

    @cached_property
    def weighted_centres(self) -> tuple[Probes, Floats]:
        """Some of the centres, and how much each counts in telling what has stayed the same.

        The weights lean towards the shorter change note. Small faces count for more than their
        area, so a plate's pockets stay with the side that they are cut from. Curved faces count
        half, so that holes are said to move, and not the plate's ends.
        """
        labels, is_curved = (self.faceting.triangles[name] for name in ("patch", "is_curved"))
        weights = self.areas / np.bincount(labels, self.areas)[labels] ** 0.25 / (1 + is_curved)
        if len(weights) > TUNING.samples:
            weights = np.bincount(_evenly_by(weights), minlength=len(weights)).astype(float)
        return self.centres.take(weights > 0), weights[weights > 0] / weights.sum()

    @cached_property
    def samples(self) -> Probes:
        """Points that are spread evenly over the surface, with neighbours in a row."""
        rows = _evenly_by(self.areas)
        shares = (1 + np.arange(TUNING.samples)[:, None]) * _PLANE_STEPS % 1
        u, v = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares).T[:, :, None]
        a, b, c = self.tree.triangles[rows, :9].reshape(-1, 3, 3).swapaxes(0, 1)
        return Probes(rows, a + u * (b - a) + v * (c - a))

    @cached_property
    def probes(self) -> Probes:
        """What alignment goes by: even samples and centres in turn."""
        half = TUNING.probes // 2
        both = self.samples.thin(half).join(self.centres.thin(half))
        return both.take(np.arange(2 * half).reshape(2, half).T.ravel())

    @property
    def even_points(self) -> Floats:
        """The (n, 3) samples in the mesh's own coordinates."""
        return transform_points(self.from_frame, self.samples.points)

    def distances_from(self, points: Floats) -> Floats:
        """(n,) to the surface, from (n, 3) points in the mesh's own coordinates."""
        return distances(self.tree, points, self.to_frame)


def _evenly_by(weights: Floats) -> Rows:
    """The rows of as many samples as are taken, where each row gets its share by weight."""
    totals = weights.cumsum()
    return totals.searchsorted((np.arange(TUNING.samples) + 0.5) * totals[-1] / TUNING.samples)


def prepare(mesh: Mesh, factor: float = 1.0, gauges: Gauges | None = None) -> Prepared:
    """The mesh, enlarged by `factor`. `gauges` are its own before that, if they are at hand."""
    if factor == 1:
        return Prepared(mesh, gauges)
    # Only the file's own numbers show how they were rounded.
    gauges = Gauges(*(value * factor for value in gauges or Surface(mesh).gauges))
    return Prepared(replace(mesh, vertices=mesh.vertices * factor), gauges)
