"""The renderers that a user can choose between."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.rendering import gl, raster
from meshdex_shapes.rendering.views import Grid, Views

Renderer = Callable[[NDArray[np.float32], NDArray[np.int32], Grid], Views]

RENDERERS: dict[str, Renderer] = {"builtin": raster.render, "pyrender": gl.render}
