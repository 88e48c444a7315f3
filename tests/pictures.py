"""Pictures of generated shapes, as people would have them."""

import io

import numpy as np
from PIL import Image, ImageDraw

from meshdex_shapes.rendering.shading import Camera, shade


def render(mesh, colour=(210, 120, 40), size=200, azimuth=-30):
    """On a transparent background, from a side that no stored view has."""
    depths = Camera.fit_to(mesh.vertices, size, azimuth, 30).depths(mesh)
    return shade(depths, np.array([[colour]], np.uint8))


def placed(picture, background, corner=(220, 140)):
    """On a background of 640 by 480: a colour, or an array."""
    scene = Image.fromarray(np.broadcast_to(background, (480, 640, 3)).astype(np.uint8))
    scene.paste(picture, corner, picture)
    return scene.convert("RGBA")


def clutter(seed=0):
    """Patches of greens and blues, with grain."""
    rng = np.random.default_rng(seed)
    patches = rng.integers((0, 60, 60), (110, 255, 255), (12, 16, 3))
    return (patches.repeat(40, 0).repeat(40, 1) + rng.normal(0, 4, (480, 640, 3))).clip(0, 255)


CHAIR_STROKES = [
    [(100, 20), (102, 150), (80, 190), (82, 290)],
    [(100, 20), (190, 22), (192, 150), (102, 150)],
    [(192, 150), (176, 190), (80, 190)],
    [(176, 190), (178, 290)],
    [(192, 150), (194, 255)],
    [(104, 190), (104, 255)],
    [(100, 60), (190, 62)],
    [(101, 100), (191, 102)],
]


def sketched_chair(ink="black", paper="white"):
    sheet = Image.new("RGBA", (300, 320), paper)
    for stroke in CHAIR_STROKES:
        ImageDraw.Draw(sheet).line(stroke, ink, 3)
    return sheet


def png(picture):
    picture.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
