"""Generated scenes that stand in for photos: a coloured shape, with its shadow, on a table."""

import colorsys

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from meshdex_shapes.deep.views import camera
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.shading import shade
from meshdex_shapes.rendering.views import Grid

SIDE = 320


def scene(mesh: Mesh, rng: Generator) -> Image.Image:
    """The mesh with Z up, seen from above and off centre, on a random ground."""
    axes = camera(2, 1, rng.uniform(0, 360), rng.uniform(15, 65))
    seen = mesh.vertices @ axes.T
    seen -= (seen.min(axis=0) + seen.max(axis=0)) / 2
    seen *= rng.uniform(0.4, 0.9) * SIDE / np.abs(seen[:, :2]).max()
    seen[:, :2] += rng.uniform(-0.1, 0.1, 2) * SIDE
    corner = np.array([SIDE, SIDE, 2 * SIDE], float)
    grid = Grid(-corner, corner, (2 * SIDE, 2 * SIDE, 1))
    depths = raster.render(seen.astype(np.float32), mesh.faces, grid).far[2]
    thing = shade(depths, np.array([[_colour(rng, 1.0)]], np.uint8))

    picture = _ground(rng)
    shadow = thing.getchannel("A").filter(ImageFilter.GaussianBlur(rng.uniform(3, 14)))
    offset = int(rng.integers(-15, 15)), int(rng.integers(4, 20))
    picture.paste("black", offset, shadow.point(lambda alpha: alpha // 2))
    picture.paste(thing, mask=thing)
    blurred = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.2))))
    lit = blurred * (1 + _noise(rng, 3, 3) * 0.12) + rng.normal(0, 3, blurred.shape)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def _ground(rng: Generator) -> Image.Image:
    """Plain, grained or speckled, and half of the time with other things lying about."""
    grain = rng.uniform(0, 0.12) * _noise(rng, rng.choice([4, 12, 160]), rng.choice([40, 160]))
    colours = np.array(_colour(rng, 0.6)) * (1 + grain)
    ground = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
    pen = ImageDraw.Draw(ground)
    for _ in range(rng.integers(2) * rng.integers(8)):
        x, y = rng.uniform(0, SIDE, 2)
        if rng.random() < 0.5:
            pen.regular_polygon(
                (x, y, rng.uniform(20, 90)), 4, rng.uniform(0, 90), _colour(rng, 0.6)
            )
        else:
            pen.line((x, y, *rng.uniform(0, SIDE, 2)), _colour(rng, 0.6), int(rng.integers(2, 9)))
    return ground.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))


def _noise(rng: Generator, across: int, down: int) -> np.ndarray:
    """(side, side, 1) smooth noise with so many waves each way."""
    coarse = Image.fromarray(rng.normal(size=(down, across)).astype(np.float32))
    return np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))[..., None]


def _colour(rng: Generator, most_saturation: float) -> tuple[int, ...]:
    hue, saturation, value = rng.uniform((0, 0, 0.15), (1, most_saturation, 1))
    return tuple(round(255 * each) for each in colorsys.hsv_to_rgb(hue, saturation, value))
