"""A STEP file's round holes, worked out from its own faces with none of meshdex's recognition."""

import math
from dataclasses import dataclass

import numpy as np

from benchmarks.surfaces_truth import Faces
from meshdex_shapes.features.values import Hole
from meshdex_shapes.surfaces.patches import CYLINDER

LEAST_DEGREES = 200
SAME = 1e-3  # millimetres between faces of one cylinder
FOUND_WITHIN = 0.01  # millimetres, of the diameter and of the axis


@dataclass
class Bore:
    """Concave cylindrical faces that lie on one cylinder, and touch or overlap along it.

    Attributes:
        triangles: (t, 3, 3) the corners of the faces' triangles.
    """

    diameter: float
    origin: np.ndarray
    axis: np.ndarray
    triangles: np.ndarray

    def heights(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ self.axis

    def is_along(self, ends: np.ndarray, distance: float) -> bool:
        """Whether the line between (2, 3) points runs along the axis, and beside the faces."""
        own, other = self.heights(self.triangles), self.heights(ends)
        offsets = np.linalg.norm(np.cross(ends - self.origin, self.axis), axis=1)
        overlap = min(own.max(), other.max()) - max(own.min(), other.min())
        return bool(offsets.max() <= distance and overlap >= -SAME)

    def is_found_as(self, hole: Hole) -> bool:
        ends = np.array(hole.position) + np.outer((0, hole.depth), hole.axis)
        is_alike = abs(hole.diameter - self.diameter) <= FOUND_WITHIN
        return is_alike and self.is_along(ends, FOUND_WITHIN)

    @property
    def ends(self) -> np.ndarray:
        heights = self.heights(self.triangles)
        return self.origin + np.outer((heights.min(), heights.max()), self.axis)

    @property
    def degrees(self) -> float:
        """How much of a whole turn has some face, at whatever height."""
        across = np.linalg.svd([self.axis])[2][1:]
        places = (self.triangles - self.origin) @ (across[0] + 1j * across[1])
        turns = np.angle(places[:, :1]) + np.angle(places / places[:, :1])
        probes = np.linspace(0, 2 * math.pi, 720, endpoint=False) + 1e-3
        past = (probes[:, None] - turns.min(axis=1)) % (2 * math.pi)
        return 360 * float((past <= np.ptp(turns, axis=1)).any(axis=1).mean())


def round_holes(faces: Faces) -> list[Bore]:
    """The bores that go at least `LEAST_DEGREES` round."""
    patches, corners = faces.patches, faces.mesh.vertices[faces.mesh.faces]
    bores: list[Bore] = []
    for number in np.flatnonzero((patches["kind"] == CYLINDER) & patches["is_concave"]):
        patch, triangles = patches[number], corners[faces.labels == number]
        bore, apart = Bore(2 * patch["radius"], patch["origin"], patch["axis"], triangles), []
        for other in bores:
            if abs(other.diameter - bore.diameter) <= SAME and other.is_along(bore.ends, SAME):
                bore.triangles = np.vstack([bore.triangles, other.triangles])
            else:
                apart.append(other)
        bores = [*apart, bore]
    return [bore for bore in bores if bore.degrees >= LEAST_DEGREES]
