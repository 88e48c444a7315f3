"""How often a depth camera's scan finds the things that it shows, and what that costs.

python -m benchmarks.scans real                    the boxes and the whole frames of `table-scans`
python -m benchmarks.scans boxes [SCENES [SEED]]   one loose box of each simulated scene
python -m benchmarks.scans frames [SCENES [SEED]]  whole simulated frames
python -m benchmarks.scans crowd [QUERIES]         clean depth views among 20,000 shapes
python -m benchmarks.scans cost [SCENES [SEED]]    a box beside Open3D's time for one pair
"""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import meshdex
from benchmarks import pieces
from benchmarks.datasets import dataset
from benchmarks.depth_camera import Frame, table_frame
from benchmarks.workspace import DATABASES, built, load, mesh_files
from meshdex_shapes.geometry.writing import ply_bytes
from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.clouds import read_cloud

SEED = 1  # the search was tuned on 0
_STORED, _UNSTORED, _CROWD = 1000, 100, 20_000
_LEAST_SHOWN, _LEAST_POINTS = 0.5, 1000  # of a thing that is asked for
_IN_PLACE = 0.05  # metres between a placed shape's middle and the thing's


class Scene(NamedTuple):
    """Five things, of which the last is not stored. `in_view` are the places of those asked for."""

    numbers: list[int]
    frame: Frame
    in_view: list[int]
    rng: Generator

    def box(self) -> tuple[int, Floats]:
        """The number of one thing in view, and the points in a loose box around it."""
        place = self.rng.choice(self.in_view)
        return self.numbers[place], self.frame.boxed(place, self.rng)


@cache
def _files() -> list[Path]:
    """Princeton's meshes, everyday objects and printed things, in equal parts and shuffled."""
    rng = np.random.default_rng(0)
    objects = sorted((dataset("pictured") / "objects").glob("*.glb"))
    sets = mesh_files("psb-train"), objects, mesh_files("printed")
    files = [each[i] for each in sets for i in rng.permutation(len(each))[:367]]
    return [files[i] for i in rng.permutation(len(files))]


def thing(number: int) -> Mesh:
    """In metres, and 10 to 28 cm across its diagonal. Those from `_STORED` on are not stored."""
    mesh, diagonal = load(_files()[number]), np.random.default_rng(number).uniform(0.1, 0.28)
    factor = diagonal / np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    return Mesh(mesh.vertices * factor, mesh.faces)


def scenes(seed: int) -> Iterator[Scene]:
    for turn in count():
        rng = np.random.default_rng((seed, turn))
        numbers = rng.choice(_STORED, 4, replace=False).tolist()
        numbers.append(_STORED + int(rng.integers(_UNSTORED)))
        frame = table_frame([thing(number) for number in numbers], rng)
        read = frame.owners[np.isfinite(frame.points[..., 2]) & (frame.heights > 0.01)]
        in_view = [
            place
            for place in range(4)
            if frame.shown[place] >= _LEAST_SHOWN and (read == place).sum() >= _LEAST_POINTS
        ]
        if in_view:
            yield Scene(numbers, frame, in_view, rng)


def stored_things() -> meshdex.Collection:
    def add(db: Path) -> None:
        with meshdex.open(db) as shapes:
            files = [meshdex.ModelFile(f"{n}.ply", ply_bytes(thing(n))) for n in range(_STORED)]
            assert not shapes.add(files).failed

    return meshdex.open(built(DATABASES / "scans-things", add))


def _middle(mesh: Mesh, pose: Floats) -> Floats:
    return transform_points(pose, (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0))[None] / 2)


def _placed_middle(shapes: meshdex.Collection, hit: meshdex.Hit) -> Floats:
    return _middle(shapes.file(hit.id).load(), np.linalg.inv(np.reshape(hit.transform, (4, 4))))


def _print_shares(tally: Counter, total: int) -> None:
    print(", ".join(f"{name}: {each} ({each / total:.1%})" for name, each in tally.items()))


def boxes(total: int = 200, seed: int = SEED) -> None:
    """Every fourth box is asked again with its thing left out, when nothing should be found."""
    tally, absent = Counter(), Counter()
    with stored_things() as shapes:
        for turn, scene in enumerate(islice(scenes(seed), total)):
            number, points = scene.box()
            first, own = shapes.search(points)[0], f"{number}.ply"
            tally["first"] += first.id == own
            tally["first and found"] += first.id == own and first.found
            tally["another first and found"] += first.id != own and first.found
            if turn % 4 == 0:
                shapes.update(own, {"number": number})
                hits = shapes.search(points, where=f"number!={number}")
                absent["found with the thing left out"] += hits[0].found
    _print_shares(tally, total)
    _print_shares(absent, (total + 3) // 4)


def frames(total: int = 30, seed: int = SEED) -> None:
    asked = right = false = 0
    with stored_things() as shapes:
        for numbers, frame, in_view, _ in islice(scenes(seed), total):
            left = {f"{number}.ply": place for place, number in enumerate(numbers)}
            for hit in shapes.search(frame.cloud(), match="contents", k=50):
                if not hit.found:
                    continue
                if (place := left.pop(hit.id, None)) is None:
                    false += 1
                    continue
                truly = _middle(thing(numbers[place]), frame.poses[place])
                is_there = np.linalg.norm(_placed_middle(shapes, hit) - truly) < _IN_PLACE
                right += is_there and place in in_view
                false += not is_there
            asked += len(in_view)
    print(f"{total} frames: {right} of {asked} things found ({right / asked:.1%}), {false} false")


def real() -> None:
    """A hit in a frame is right if the camera sees its middle within the box of that model."""
    folder = dataset("table-scans")

    def add(db: Path) -> None:
        with meshdex.open(db) as shapes:
            assert not shapes.add(sorted((folder / "models").iterdir())).failed

    tally, files = Counter(), sorted((folder / "boxed").iterdir())
    with meshdex.open(built(DATABASES / "scans-real", add)) as shapes:
        for path in files:
            first = shapes.search(path)[0]
            is_right = Path(first.id).stem == path.stem.rpartition("_")[0]
            tally["boxes first"] += is_right
            tally["and found"] += is_right and first.found
            print(f"{path.stem}: {first.id} {first.score:.1f}")
        for frame in sorted((folder / "scenes").glob("*.ply")):
            left = {path.stem: path for path in files if path.stem.endswith(f"_{frame.stem}")}
            for hit in shapes.search(frame, match="contents", k=50):
                box = left.pop(f"{Path(hit.id).stem}_{frame.stem}", None) if hit.found else None
                is_right = bool(box and _is_in_box(_placed_middle(shapes, hit), box))
                tally["found in frames"] += is_right
                tally["false"] += hit.found and not is_right
                print(f"frame {frame.stem}: {hit.id} {hit.score:.1f}", "right" * is_right)
    _print_shares(tally, len(files))


def _is_in_box(point: Floats, box: Path) -> bool:
    points = read_cloud(box.name, box.read_bytes()).points
    bearings, bearing = points[:, :2] / points[:, 2:], point[:, :2] / point[:, 2:]
    return bool(((bearings.min(axis=0) < bearing) & (bearing < bearings.max(axis=0))).all())


def crowd(total: int = 100) -> None:
    """The Princeton meshes among generated shapes."""
    library = pieces.princeton()

    def fill(db: Path) -> None:
        shutil.copytree(library.db, db, dirs_exist_ok=True)
        with meshdex.open(db) as shapes:
            pieces.fill_up(shapes, _CROWD, enumerate(pieces.other_shapes()))

    view = pieces.KINDS["One depth view"]
    with meshdex.open(built(DATABASES / "scans-crowd", fill)) as shapes:
        for name, any_scale in (("real size", False), ("any scale", True)):
            first = pieces.first_hits(shapes, library, view, any_scale, total)
            print(f"Among {len(shapes):,}, at {name}: {first}", flush=True)


def cost(total: int = 40, seed: int = SEED) -> None:
    """Open3D is given the same box and the right model."""
    from benchmarks.pieces_cost import open3d_seconds, print_beside_open3d

    rows = []
    with stored_things() as shapes:
        for scene in islice(scenes(seed), total + 1):
            number, points = scene.box()
            rows.append([open3d_seconds(points, thing(number))])
            began = time.perf_counter()
            shapes.search(points)
            rows[-1].append(time.perf_counter() - began)
        began = time.perf_counter()
        shapes.search(scene.frame.cloud(), match="contents")
        whole_frame = time.perf_counter() - began
    ratio = print_beside_open3d(f"A box among {_STORED:,} shapes", rows)
    print(f"{ratio:.2f} times. One whole frame: {whole_frame:.1f} s")


if __name__ == "__main__":
    measure = {each.__name__: each for each in (real, boxes, frames, crowd, cost)}[sys.argv[1]]
    measure(*map(int, sys.argv[2:]))
