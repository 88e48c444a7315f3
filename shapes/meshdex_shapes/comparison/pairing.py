"""Measurements of two prepared shapes, once the second is placed on the first.

A placement is a 4 × 4 similarity from the second's frame to the first's. A transform is the same
motion between their own coordinates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.agreement import AGREEMENT, Pair, measure_agreement
from meshdex_shapes.comparison.faceting import Flags, Records
from meshdex_shapes.comparison.hausdorff import farthest
from meshdex_shapes.comparison.prepared import Prepared, Probes
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.registration.bvh import NORMAL
from meshdex_shapes.registration.bvh_queries import are_within, distances


def inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), np.float64)


@dataclass(frozen=True, eq=False)
class Direction:
    """From the points of `source` to the surface of `target`, in the target's units.

    Attributes:
        to_target: (4, 4) from the source's frame.
        tolerance: what is tolerated anywhere.
    """

    source: Prepared
    target: Prepared
    to_target: Floats
    tolerance: float

    @property
    def scale(self) -> float:
        return scale_of(self.to_target)

    def distances(self, points: Floats) -> Floats:
        """(n,) to the target's mesh, from (n, 3) points in the source's frame."""
        return distances(self.target.tree, points, self.to_target)

    def agreement(self, probes: Probes) -> Records:
        """(n,) records of `AGREEMENT`, which compare the two surfaces at each probe."""
        shapes = self.source.faceting, self.target.faceting
        pair = Pair(*shapes, self.to_target, self.scale, self.tolerance)
        found = np.zeros(len(probes.rows), AGREEMENT)
        measure_agreement(pair, probes.rows, probes.points, found)
        return found

    @cached_property
    def sampled(self) -> Records:
        """The agreement at the source's weighted centres."""
        return self.agreement(self.source.weighted_centres[0])

    @cached_property
    def checked(self) -> Records:
        """The agreement at all the source's check points, which begin with its centres.

        A fit strays a little at the edge of its patch. So a point that only the fitted surfaces
        fault is let off, unless a fair share of its patch is at fault too.
        """
        source, found = self.source, self.agreement(self.source.check_points)
        labels, areas = source.faceting.triangles["patch"], source.areas
        faulty_areas = np.bincount(labels, areas * found["is_fault"][: len(areas)])
        has_changed = faulty_areas > TUNING.changed_share * np.bincount(labels, areas)
        found["is_fault"] &= found["is_far"] | has_changed[labels[source.check_points.rows]]
        found["is_fault"] |= self._marks_in_shared_facets(found)
        return found

    def _marks_in_shared_facets(self, found: Records) -> Flags:
        """Which check points lie off a curved facet that the source has too, but for a mark in it.

        Faceting explains nothing there, since both meshers cut the curve in the same way.
        """
        source, target, count = self.source, self.target, len(self.source.areas)
        facets, triangles = target.surface.facets, target.faceting.triangles[found["nearest"]]
        labels = facets.labels[target.tree.faces[found["nearest"]]]
        normals = target.tree.triangles[found["nearest"], NORMAL:]
        heights = np.abs(np.einsum("ij,ij->i", found["offset"], normals))
        # A facet is shared if the source's triangles about fill it. A mark cuts it into several.
        own_normals = source.tree.triangles[:, NORMAL:] @ self.to_target[:3, :3].T / self.scale
        cosines = np.abs(np.einsum("ij,ij->i", own_normals, normals[:count]))
        is_in = (heights[:count] <= self.tolerance) & (cosines > TUNING.parallel)
        areas, own_areas = facets.planes[:, 3], source.areas * self.scale**2
        filled = np.bincount(labels[:count], own_areas * is_in, len(areas)) / areas
        is_cut_up = np.bincount(labels[:count], is_in, len(areas)) >= 4
        is_shared = is_cut_up & (np.abs(filled - 1) < TUNING.changed_share)
        is_above = heights >= TUNING.parallel * np.linalg.norm(found["offset"], axis=1)
        least = self.tolerance + np.maximum(triangles["noise"], TUNING.least_misfit * target.size)
        is_off = is_above & (heights > least) & ~found["is_fitted"]
        return is_shared[labels] & triangles["is_curved"] & is_off

    def is_within(self, probes: Probes) -> bool:
        """Whether all the probes lie on the target's mesh itself."""
        return are_within(self.target.tree, probes.points, self.to_target, self.tolerance)

    def goes_beyond(self, limit: float) -> bool:
        """Whether any point of the source, probe or not, is over `limit` from the target's mesh."""
        triangles, limit = self.source.tree.triangles, self.tolerance + limit
        return bool(farthest(self.target.tree, triangles, self.to_target, limit, each=True).any())


@dataclass(frozen=True, eq=False)
class Placed:
    """Two shapes and a placement. `extra` is tolerated besides rounding, in the first's units."""

    first: Prepared
    second: Prepared
    placement: Floats
    extra: float = 0.0

    @classmethod
    def by_transform(cls, first: Prepared, second: Prepared, transform: Floats) -> Placed:
        return cls(first, second, first.to_frame @ transform @ second.from_frame)

    @property
    def transform(self) -> Floats:
        return self.first.from_frame @ self.placement @ self.second.to_frame

    @property
    def scale(self) -> float:
        return scale_of(self.placement)

    @property
    def tolerance(self) -> float:
        """What is tolerated anywhere, in the first's units."""
        rounding = self.first.gauges.rounding + self.second.gauges.rounding * self.scale
        return TUNING.resolution * self.first.size + rounding + self.extra

    @property
    def usual_gap(self) -> float:
        """How far apart faceting leaves most of the two meshes, at worst, in the first's units."""
        sag = max(self.first.gauges.mean_sag, self.second.gauges.mean_sag * self.scale)
        return self.tolerance + TUNING.free_sags * sag + TUNING.least_misfit * self.first.size

    @cached_property
    def ways(self) -> tuple[Direction, Direction]:
        """From the first to the second, and back."""
        first, second, tolerance = self.first, self.second, self.tolerance
        back = inverse(self.placement)
        return (
            Direction(first, second, back, tolerance / self.scale),
            Direction(second, first, self.placement, tolerance),
        )

    @cached_property
    def is_exact(self) -> bool:
        """Whether the meshes themselves coincide, so that no surfaces need be fitted."""
        return (
            all(way.is_within(way.source.probes) for way in self.ways)
            and all(way.is_within(way.source.centres) for way in self.ways)
            and all(way.is_within(way.source.vertices) for way in self.ways)
            and not self._has_hole(0.0)
        )

    @cached_property
    def far_probes(self) -> int:
        """How many probes of either shape are further off than faceting explains."""
        return sum(int(way.agreement(way.source.probes)["is_far"].sum()) for way in self.ways)

    @cached_property
    def kept(self) -> float:
        """How much of both surfaces agrees, from 0 to 2. What is only close counts a little."""
        kept = np.zeros(())
        for way in self.ways:
            near = TUNING.near_size * way.target.size
            closeness = 1 / (1 + (np.linalg.norm(way.sampled["offset"], axis=1) / near) ** 2)
            credits = np.where(way.sampled["is_fault"], closeness / 4, 1)
            kept += way.source.weighted_centres[1] @ credits
        return float(kept)

    @cached_property
    def coincides(self) -> bool:
        """Whether the true surfaces agree everywhere."""
        if self.far_probes or any(way.checked["is_fault"].any() for way in self.ways):
            return False
        reach = max(self.first.faceting.reaches.max(), self.second.faceting.reaches.max())
        return not self._has_hole(reach)

    def _has_hole(self, reach: float) -> bool:
        """Whether one surface has a hole between the other's probes, wider than `reach` explains.

        In a solid, the walls of a hole show it, unless they are within the `extra` tolerance.
        """
        if self.first.gauges.root_volume and self.second.gauges.root_volume and not self.extra:
            return False
        least = 0.0 if self.extra else TUNING.smallest_hole
        return any(way.goes_beyond(least * way.target.size + reach) for way in self.ways)

    def largest_deviation(self, known: float) -> float:
        """The largest distance between the meshes, or `known` if none is larger than that."""
        for way, unit in zip(self.ways, (self.scale, 1.0), strict=True):
            floor = max(known / unit, 4 * TUNING.resolution * way.target.size)
            found = farthest(way.target.tree, way.source.tree.triangles, way.to_target, floor)
            known = max(known, float(found.max()) * unit)
        return known
