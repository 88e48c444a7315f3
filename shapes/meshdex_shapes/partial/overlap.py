"""How much two shapes have in common, and where a piece lies on its whole."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.compare import Judgement, judge, measure
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import DIFFERENT, NEAR_VARIANT, VERDICTS, Comparison
from meshdex_shapes.kernels.vec3 import Floats, scale_of, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import FOUND
from meshdex_shapes.partial.describing import surfels_of
from meshdex_shapes.partial.place_on import place_on
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.readers.clouds import Cloud

TOLERANCE = 0.004  # of the smaller shape's size; a cloud's noise widens it
_MEASURED, _GLANCED = 2048, 256


@dataclass(frozen=True, eq=False)
class Overlap:
    """
    Attributes:
        transform: (4, 4) takes the second shape onto the first.
        first_share, second_share: of each surface, the share that lies on the other.
        gaps: (2, n) from even points of each to the other, in the first's units.
    """

    transform: Floats
    first_share: float
    second_share: float
    gaps: tuple[Floats, Floats]


class Side:
    """One of the two shapes."""

    def __init__(self, surface: Mesh | Cloud) -> None:
        self.surface = surface
        self.prepared: Prepared | None = prepare(surface) if isinstance(surface, Mesh) else None

    @cached_property
    def surfels(self) -> Surfels:
        return surfels_of(self.prepared.surface if self.prepared else self.surface, is_outer=True)

    def distances_from(self, points: Floats) -> Floats:
        """(n,) to the surface, from (n, 3) points in the shape's own coordinates."""
        if self.prepared:
            return self.prepared.distances_from(points)
        # A cloud has no surface between its points, so each stands for a small disc.
        own, origin = self.points(len(self.surfels)), self.surfels.frame[:3, 3]
        own, points = own - origin, points - origin
        nearest = ((own**2).sum(axis=1) - 2 * points @ own.T).argmin(axis=1)
        steps, size = points - own[nearest], self.surfels.size
        normals = self.surfels.normals.T[nearest] @ self.surfels.frame[:3, :3].T / size
        beyond = np.linalg.norm(steps, axis=1) - 1.5 * size * self.surfels.spacing(len(own))
        return np.maximum(np.abs((steps * normals).sum(axis=1)), beyond)

    def points(self, count: int) -> Floats:
        """Up to (count, 3) spread evenly, in the shape's own coordinates."""
        if self.prepared:
            return transform_points(self.prepared.from_frame, self.prepared.samples(count))
        return transform_points(self.surfels.frame, self.surfels.points[:, :count].T.astype(float))


def compare_surfaces(first_surface: Mesh | Cloud, second_surface: Mesh | Cloud) -> Comparison:
    """`compare`, with the shares in common. Shapes that differ are placed to have the most."""
    first, second = Side(first_surface), Side(second_surface)
    meshes = first.prepared and second.prepared and (first.prepared, second.prepared)
    whole = meshes and judge(*meshes, VERDICTS)
    if meshes and whole and whole.verdict not in (NEAR_VARIANT, DIFFERENT):
        return replace(measure(*meshes, whole), first_share=1.0, second_share=1.0)
    transform = whole.transform if whole else None
    if transform is None or (whole and whole.verdict == DIFFERENT):
        transform = _most_in_common(first, second, transform)
    found = measure_overlap(first, second, transform)
    judged = Judgement(whole.verdict if whole else DIFFERENT, transform)
    if meshes:
        comparison = measure(*meshes, judged)
    else:
        gaps, numbers = np.concatenate(found.gaps), tuple(transform.ravel().tolist())
        deviations = float(gaps.mean()), float(gaps.max())
        comparison = Comparison(DIFFERENT, numbers, judged.scale, False, *deviations)
    return replace(comparison, first_share=found.first_share, second_share=found.second_share)


def measure_overlap(
    first: Side, second: Side, transform: Floats, count: int = _MEASURED
) -> Overlap:
    """From `count` points of each."""
    scale, (ours, theirs) = scale_of(transform), (first.points(count), second.points(count))
    gaps = (
        second.distances_from(transform_points(np.linalg.inv(transform).astype(float), ours))
        * scale,
        first.distances_from(transform_points(transform, theirs)),
    )
    sizes = first.surfels.size, second.surfels.size * scale
    noise = first.surfels.noise * sizes[0] + second.surfels.noise * sizes[1]
    first_share, second_share = (
        float(np.mean(g <= TOLERANCE * min(sizes) + 2.5 * noise)) for g in gaps
    )
    return Overlap(transform, first_share, second_share, gaps)


def _most_in_common(first: Side, second: Side, aligned: Floats | None) -> Floats:
    """The transform with the most in common. `aligned` is one to beat, from whole-shape alignment.

    Another scale must put nearly all of one shape on the other. Otherwise any shape could be
    shrunk until some of it lies flat on a face.
    """

    def merit(transform: Floats) -> float:
        overlap = measure_overlap(first, second, transform, _GLANCED)
        least, most = sorted((overlap.first_share, overlap.second_share))
        is_real = abs(scale_of(transform) - 1) < 1e-5
        if not is_real and most < FOUND and transform is not aligned:
            return -1.0
        return most + 0.25 * least + 0.02 * is_real + 0.01 * (transform is aligned)

    onto, back = place_on(second.surface, first.surface), place_on(first.surface, second.surface)
    placed = [onto.transform] if onto else []
    placed += [np.linalg.inv(back.transform).astype(float)] if back else []
    return max(placed if aligned is None else [aligned, *placed], key=merit)
