"""A subject as it appears in one of the signature's frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.sampling import Samples
from meshdex_shapes.subject import Subject
from meshdex_shapes.views import Grid

RESOLUTION = 64
_MARGIN, _THINNEST = 1.03, 0.02


class Framed(Subject):
    """Turned onto (3, 3) `axes`, with small depth images. These always come from the built-in
    rasteriser, so that a shape has one signature whichever renderer the papers' methods use.
    """

    def __init__(self, subject: Subject, axes: NDArray[np.float32]) -> None:
        super().__init__(subject.mesh)
        coordinates = axes @ subject.vertices.T
        low, high = coordinates.min(axis=1).astype(float), coordinates.max(axis=1).astype(float)
        self.pose = replace(
            subject.pose,
            axes=axes @ subject.pose.axes,
            variances=axes**2 @ subject.pose.variances,
            vertices=subject.vertices @ axes.T,
            low=low,
            high=high,
        )
        self.samples = Samples(axes @ subject.samples.points, axes @ subject.samples.normals)
        # Stretched half way to a cube: thin shapes get more pixels, and still look thin.
        longest = (high - low).max()
        sides = _MARGIN * np.sqrt(np.maximum(high - low, _THINNEST * longest) * longest)
        grid = Grid((low + high - sides) / 2, (low + high + sides) / 2, (RESOLUTION,) * 3)
        self.views = self.render(self.vertices, self.faces, grid)
