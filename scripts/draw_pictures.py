"""Draws the manual's pictures into docs/images/, by running meshdex on generated shapes.

python -m scripts.draw_pictures [NAME.png ...]

It needs the extras `dev` and `deep`, and Chromium on PATH.
"""

import contextlib
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from PIL import Image

import meshdex
from meshdex.cli import main as command_line
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.generate.solids import circle, extrude
from meshdex_shapes.geometry.perturb import random_motion
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.damage import piece
from scripts.drawings import drawing
from scripts.mounts import motor_and_mounts
from tests.browsers import chromium

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SHAPES = 144  # nine of each family
SEARCHES = {
    "piece.png": ["piece.stl", "--match", "part"],
    "words.png": ["--text", "coffee cup"],
    "sketch.png": ["sketch.png"],
}
# Each screen's route, and an element that is there once it has been drawn.
SCREENS = {
    "search.png": ("search", {"id": "models/chair-000.stl"}, ".card img >> nth=7"),
    "compare.png": ("compare", {"id": "models/lever.stl", "with": "models/final.stl"}, ".mark"),
    "holes.png": (
        "search",
        {"collection": "mounts", "id": "motor.stl", "match": "holes", "holes": "0,1,2,3"},
        ".outlines .picked",
    ),
}


def lever(screw_radius: float, pivot_x: float, *more_holes: tuple[float, tuple]) -> Mesh:
    outline = [(0, 0), (80, 0), (80, 18), (24, 18), (24, 48), (0, 48)]
    holes = [(5, (pivot_x, 10)), (screw_radius, (44, 9)), (screw_radius, (68, 9)), *more_holes]
    return extrude(outline, 6, [circle(radius, 48, centre) for radius, centre in holes])


def add_shapes_and_write_queries(deep: bool) -> None:
    """The shapes are added as bytes, so that no screen shows a path of this machine."""
    rng = np.random.default_rng(0)
    meshes = {shape.name: shape.mesh for shape in generate_shapes(SHAPES)}
    meshes |= {"lever": lever(3, 12), "final": random_motion(lever(3.3, 13.5, (2, (12, 38))), rng)}
    files = [meshdex.ModelFile(f"{name}.stl", stl_bytes(mesh)) for name, mesh in meshes.items()]
    with meshdex.open("shapes.meshdex") as shapes:
        shapes.add(files, prefix="models/", units="mm", deep=deep)
    with meshdex.open("shapes.meshdex", "mounts") as shapes:
        for name, mesh in motor_and_mounts().items():
            shapes.add(mesh, id=f"{name}.stl", units="mm")
    Path("piece.stl").write_bytes(stl_bytes(piece(meshes["gear-000"], np.random.default_rng(4))))
    unseen = {shape.family: shape.mesh for shape in generate_shapes(16, seed=1)}
    drawing(unseen["animal"], rng).save("sketch.png")


def photograph_screens(names: list[str]) -> None:
    options = ServeOptions(port=0, web_port=0, compiles_first=False)
    with Server(Settings(db="shapes.meshdex"), options) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.set_default_timeout(300_000)  # kernels may have to be compiled
        for name in SCREENS.keys() & names:
            view, parameters, last_drawn = SCREENS[name]
            page.goto(f"{server.web_url}#/{view}?{urlencode(parameters)}")
            page.wait_for_selector(last_drawn)
            page.wait_for_timeout(5000)
            page.screenshot(path=IMAGES / name)


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        add_shapes_and_write_queries(deep=bool({"words.png", "sketch.png"} & set(names)))
        for name in SEARCHES.keys() & names:
            options = ["-k", "3", "--picture", str(IMAGES / name)]
            command_line(["search", *SEARCHES[name], *options], standalone_mode=False)
        photograph_screens(names)
    for name in names:
        Image.open(IMAGES / name).convert("RGB").save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*SEARCHES, *SCREENS])
