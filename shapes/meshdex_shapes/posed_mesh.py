"""One mesh less its specks, with the work that its descriptors share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.sampling import Samples, sample
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.renderers import Renderer
from meshdex_shapes.rendering.views import Grid, Views

SAMPLE_COUNT = 8192
RESOLUTION = 256


class PosedMesh:
    """Computes each thing on first use, in the principal frame. Never write to its arrays."""

    def __init__(
        self, mesh: Mesh | Surface, render: Renderer = raster.render, network: str = ""
    ) -> None:
        self.surface = mesh if isinstance(mesh, Surface) else Surface(mesh)
        self.mesh, self.pose = self.surface.mesh, self.surface.pose
        self.faces = self.mesh.faces
        self.render = render
        self.network = network  # the collection's pinned model, for the descriptors of `deep`
        self._shared: dict[Callable, Any] = {}

    def shared[Result](self, compute: Callable[[PosedMesh], Result]) -> Result:
        """`compute(self)`, worked out once for all the descriptors that need it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    @property
    def vertices(self) -> NDArray[np.float32]:
        """(n, 3), about the centroid, with the surface at a mean distance of 1."""
        return self.pose.vertices

    @property
    def face_areas(self) -> NDArray[np.float32]:
        """(m,) in the same scale as `vertices`."""
        return self.pose.face_areas

    @cached_property
    def samples(self) -> Samples:
        return sample(self.vertices, self.faces, self.face_areas, SAMPLE_COUNT)

    @cached_property
    def half_side(self) -> float:
        """Half the side of the smallest cube about the centroid that holds the surface."""
        return float(max(self.pose.high.max(), -self.pose.low.min()))

    @cached_property
    def views(self) -> Views:
        """Depth images of that cube at 256 pixels a side, each cropped to the surface."""
        return self.views_in(Grid.cube(self.half_side, RESOLUTION))

    def views_in(self, grid: Grid) -> Views:
        """A new rendering, of the part of a grid that the surface reaches."""
        return self.render(self.vertices, self.faces, grid.crop(self.pose.low, self.pose.high))
