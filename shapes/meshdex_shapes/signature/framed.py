"""A posed mesh as it appears in one of the signature's frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.rendering.views import Grid

RESOLUTION = 64
_MARGIN, _THINNEST = 1.03, 0.02


class FramedMesh(PosedMesh):
    """A posed mesh, turned onto (3, 3) `axes`. Its small depth images always come from the
    built-in rasteriser, so that a shape has one signature whichever renderer is chosen.
    """

    def __init__(self, posed: PosedMesh, axes: NDArray[np.float32]) -> None:
        super().__init__(posed.surface)
        coordinates = axes @ posed.vertices.T
        low, high = coordinates.min(axis=1).astype(float), coordinates.max(axis=1).astype(float)
        self.pose = replace(
            posed.pose,
            axes=axes @ posed.pose.axes,
            variances=axes**2 @ posed.pose.variances,
            vertices=posed.vertices @ axes.T,
            low=low,
            high=high,
        )
        self.samples = Samples(axes @ posed.samples.points, axes @ posed.samples.normals)
        # Stretched half way to a cube: thin shapes get more pixels, and still look thin.
        longest = (high - low).max()
        sides = _MARGIN * np.sqrt(np.maximum(high - low, _THINNEST * longest) * longest)
        grid = Grid((low + high - sides) / 2, (low + high + sides) / 2, (RESOLUTION,) * 3)
        self.views = self.render(self.vertices, self.faces, grid)
