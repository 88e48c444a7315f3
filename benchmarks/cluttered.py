"""Thor's parts, drawn by pyrender from random sides over clutter. They are not photos."""

import colorsys
import os
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.datasets import dataset
from benchmarks.workspace import FILES, built, load
from meshdex_shapes.deep.views import camera
from meshdex_shapes.mesh import Mesh

WIDTH, HEIGHT, FIELD_OF_VIEW = 640, 480, np.radians(45)


def thor_pictures() -> Path:
    """A folder with a JPEG of each STL file, under the same name."""

    def write(folder: Path) -> None:
        rng = np.random.default_rng(0)
        for path in sorted((dataset("thor-parts") / "stl").iterdir()):
            part = render(load(path), rng)
            Image.alpha_composite(clutter(rng), part).convert("RGB").save(
                folder / f"{path.stem}.jpg", quality=85
            )

    return built(FILES / "thor-pictures", write)


def render(mesh: Mesh, rng: Generator) -> Image.Image:
    """In one colour, off centre, and a third to two thirds as large as the picture is high."""
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    import pyrender

    side = camera(2, 1, rng.uniform(0, 360), np.degrees(np.arcsin(rng.uniform(-1, 1))))
    points = (mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2) @ side.T
    points *= np.array([1, -1, 1]) / np.linalg.norm(points, axis=1).max()
    corners = points[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    material = pyrender.MetallicRoughnessMaterial(
        baseColorFactor=[*_colour(rng, 0.9) ** 2.2, 1], metallicFactor=0, roughnessFactor=0.6
    )
    surface = pyrender.Primitive(corners.reshape(-1, 3), normals.repeat(3, 0), material=material)
    scene = pyrender.Scene(bg_color=[0, 0, 0, 0], ambient_light=[0.25] * 3)
    scene.add(pyrender.Mesh([surface]))
    eye, lamp = np.eye(4), np.eye(4)
    distance = 1 / np.tan(FIELD_OF_VIEW / 2) / rng.uniform(0.4, 0.8)
    eye[:3, 3] = *rng.uniform(-0.07, 0.07, 2) * distance, distance
    lamp[:3, :3] = camera(1, 1, rng.uniform(-50, 50), rng.uniform(20, 55)).T * (1, -1, 1)
    scene.add(pyrender.PerspectiveCamera(FIELD_OF_VIEW), pose=eye)
    scene.add(pyrender.DirectionalLight(intensity=2.5), pose=lamp)
    renderer = pyrender.OffscreenRenderer(WIDTH, HEIGHT)
    colours, depths = renderer.render(scene)
    renderer.delete()
    return Image.fromarray(np.dstack([colours, np.where(depths > 0, 255, 0).astype(np.uint8)]))


def clutter(rng: Generator) -> Image.Image:
    """A mottled ground, strewn with coloured sheets, discs and cables, a little out of focus."""
    mottling = rng.normal(_colour(rng, 0.5), 0.07, (12, 16, 3)) + rng.normal(0, 0.08, (12, 16, 1))
    ground = Image.fromarray((255 * mottling.clip(0, 1)).astype(np.uint8))
    ground = ground.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(ground)
    for kind in rng.integers(3, size=30):
        centre, size = rng.uniform(0, (WIDTH, HEIGHT)), rng.uniform(15, 70)
        colour = tuple((255 * _colour(rng, 0.7)).astype(int).tolist())
        if kind == 0:
            pen.regular_polygon((*centre, size), 4, rng.uniform(0, 90), colour)
        elif kind == 1:
            pen.circle(centre.tolist(), size / 2, colour)
        else:
            path = centre + np.cumsum(rng.normal(0, size, (4, 2)), axis=0)
            pen.line(path.ravel().tolist(), colour, int(rng.integers(2, 7)))
    grain = rng.normal(0, 5, (HEIGHT, WIDTH, 1))
    blurred = np.asarray(ground.filter(ImageFilter.GaussianBlur(1.2))) + grain
    return Image.fromarray(blurred.clip(0, 255).astype(np.uint8)).convert("RGBA")


def _colour(rng: Generator, most_saturation: float) -> np.ndarray:
    hue, saturation, value = rng.uniform((0, 0, 0.3), (1, most_saturation, 1))
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value))
