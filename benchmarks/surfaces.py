"""Surface recovery on real parts, held against the faces of their STEP files.

    python -m benchmarks.surfaces kinds [--seed 0] [--digits %.3f] [--every 1]
    python -m benchmarks.surfaces speed [--every 1]
    python -m benchmarks.surfaces draw --files PICTURE.png MODEL...

`kinds` gives the share of the area that gets the right kind, with each part turned at random.
`--digits` first rounds the coordinates as a text file would. `speed` gives CPU times.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from benchmarks.datasets import dataset
from benchmarks.surfaces_truth import SETS, Part, parts
from benchmarks.workspace import load
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.shading import Camera, coverage_mask, shade
from meshdex_shapes.surfaces.patches import FREE_FORM, KIND_NAMES
from meshdex_shapes.surfaces.recovery import recover_surfaces

# Free-form is red, planes grey, cylinders blue, cones yellow, spheres green and tori purple.
COLOURS = (
    (235, 70, 70),
    (205, 205, 205),
    (70, 130, 235),
    (240, 180, 40),
    (60, 190, 90),
    (180, 90, 210),
)
VIEW, COLUMNS = 400, 4


def confusion(part: Part, rng: np.random.Generator, digits: str | None) -> np.ndarray:
    """(6, 6) the share of the part's area for each true kind and each kind found."""
    mesh = part.mesh
    if digits:
        mesh = Mesh(np.char.mod(digits, mesh.vertices).astype(float), mesh.faces)
    mesh = perturb.random_motion(mesh, rng)
    surfaces, triangles = recover_surfaces(mesh), part.probed_triangles
    if len(surfaces.labels) < len(mesh.faces):  # specks were dropped
        centres = surfaces.mesh.vertices[surfaces.mesh.faces].mean(axis=1)
        triangles = KDTree(centres).query(mesh.vertices[mesh.faces[triangles]].mean(axis=1))[1]
    true = part.faces.patches["kind"][part.probed_faces]
    found = surfaces.patches["kind"][surfaces.labels[triangles]]
    shares = np.zeros((len(KIND_NAMES), len(KIND_NAMES)))
    np.add.at(shares, (true, found), 1 / len(true))
    return shares


def kinds(seed: int, digits: str | None, every: int) -> None:
    """The columns after the first share count each part alike, whatever its size."""
    header = ["Set", "Parts", "Left out", "All area", "Parts alike", *KIND_NAMES[1:], "free-form"]
    print(f"| {' | '.join(header)} |\n|---{'|---:' * (len(header) - 1)}|")
    for name in SETS:
        rng, shares, areas, left_out = np.random.default_rng(seed), [], [], 0
        for part in parts(name, every):
            left_out += part.differs
            if not part.differs:
                shares.append(confusion(part, rng, digits))
                areas.append(part.faces.patches["area"].sum())
        pooled, alike = np.average(shares, 0, areas), np.mean(shares, 0)
        overall = [each[1:, 1:].trace() / each[1:].sum() for each in (pooled, alike)]
        by_kind = np.roll(alike.diagonal() / np.maximum(alike.sum(axis=1), 1e-12), -1)
        cells = " | ".join(f"{each:.1%}" for each in (*overall, *by_kind))
        print(f"| {name} | {len(shares)} | {left_out} | {cells} |")


def speed(every: int) -> None:
    print(
        "| ms a file, mean and median | Triangles | Walls only | All kinds |\n|---|---:|---:|---:|"
    )
    for name, pattern in (("thor-parts", "*.stl"), ("psb-train", "*.off")):
        meshes = [Surface(load(path)) for path in sorted(dataset(name).rglob(pattern))[::every]]
        cells = [f"{np.mean([len(each.mesh.faces) for each in meshes]):,.0f}"]
        for walls_only in (True, False):
            times = np.min([[_ms_for(each, walls_only) for each in meshes] for _ in range(2)], 0)
            cells.append(f"{times.mean():.2f}, {np.median(times):.2f}")
        print(f"| {name} | {' | '.join(cells)} |")


def _ms_for(surface: Surface, walls_only: bool) -> float:
    start = time.process_time()
    recover_surfaces(surface, walls_only)
    return 1000 * (time.process_time() - start)


def draw(picture: Path, models: list[Path]) -> None:
    sheet = Image.new("RGBA", (COLUMNS * VIEW, -(-len(models) // COLUMNS) * VIEW), "white")
    for number, path in enumerate(models):
        view = _view(load(path)).convert("RGBA")
        sheet.alpha_composite(view, (number % COLUMNS * VIEW, number // COLUMNS * VIEW))
    sheet.save(picture)


def _view(mesh: Mesh) -> Image.Image:
    surfaces = recover_surfaces(mesh)
    mesh, kinds = surfaces.mesh, surfaces.patches["kind"][surfaces.labels]
    camera = Camera.fit_to(mesh.vertices, VIEW)
    depths = camera.depths(mesh)
    colours = np.full((*depths.shape, 3), COLOURS[FREE_FORM], np.uint8)
    for kind in np.unique(kinds):
        own = camera.depths(Mesh(mesh.vertices, mesh.faces[kinds == kind]))
        colours[coverage_mask(own) & (own >= depths - 0.01)] = COLOURS[kind]
    return shade(depths, colours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("kinds", "speed", "draw"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--digits", help="a format for each coordinate, such as %%g or %%.3f")
    parser.add_argument("--every", type=int, default=1, help="take only each nth part")
    parser.add_argument("--files", type=Path, nargs="+", help="the picture, and then the models")
    arguments = parser.parse_args()
    if arguments.what == "kinds":
        kinds(arguments.seed, arguments.digits, arguments.every)
    elif arguments.what == "speed":
        speed(arguments.every)
    else:
        draw(arguments.files[0], arguments.files[1:])
