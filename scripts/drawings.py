"""Line drawings of generated shapes, in an unsteady hand, from which the mean sketch is taken."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from meshdex_shapes.deep.views import camera
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.pictures.masks import local_mean
from meshdex_shapes.rendering.shading import Camera, coverage_mask

SIZE = 400


def drawing(mesh: Mesh, rng: Generator) -> Image.Image:
    """The outline and the steps in depth of a shape with z up, with a few loose strokes added."""
    turned = mesh.vertices @ camera(2, 1, rng.uniform(0, 360), rng.uniform(0, 20)).T
    seen = Mesh(np.ascontiguousarray(turned[:, [2, 0, 1]] * (1, 1, -1)), mesh.faces)
    depths = Camera.fit_to(seen.vertices, SIZE // 2, 0, 0).depths(seen)
    depths = np.where(coverage_mask(depths), depths, -SIZE)
    rows, columns = (np.indices(depths.shape) + _wobble(rng)).astype(int).clip(0, SIZE - 1)
    steps = np.hypot(*np.gradient(depths))
    is_line = (steps > 3 * local_mean(steps.clip(max=4), 4) + 2)[rows, columns]
    paper = Image.fromarray(np.where(is_line, 0, 255).astype(np.uint8))
    inside = np.argwhere(depths > -SIZE)[:, ::-1]
    for _ in range(rng.integers(8)):
        headings = rng.uniform(0, 7) + np.cumsum(rng.normal(rng.normal(0, 0.3), 0.2, 20))
        moves = rng.uniform(1, 5) * np.column_stack([np.cos(headings), np.sin(headings)])
        stroke = rng.choice(inside) + np.cumsum(moves, axis=0)
        ImageDraw.Draw(paper).line(stroke.ravel().tolist(), fill=0, width=2)
    return paper.convert("RGBA")


def _wobble(rng: Generator) -> np.ndarray:
    """(2, size, size) smooth shifts in pixels: wide ones for proportions, and a slight tremor."""

    def waves(count: int, reach: float) -> np.ndarray:
        coarse = Image.fromarray(rng.normal(0, reach, (count, count)).astype(np.float32))
        return np.asarray(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC))

    return np.array([waves(4, 9) + waves(14, 2) for _ in range(2)])
