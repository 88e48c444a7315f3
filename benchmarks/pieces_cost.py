"""What partial matching costs: a search beside Open3D's time for one pair, ingestion, and disk.

python -m benchmarks.pieces_cost [SHAPES [QUERIES]]
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import open3d

import meshdex
from benchmarks.blending import indexed_file
from benchmarks.pieces import KINDS, Library, make_query, other_shapes, princeton
from benchmarks.workspace import DATABASES, built, load
from meshdex_index.catalog import shapes as catalog_shapes
from meshdex_index.database import open_database
from meshdex_index.replica import upkeep
from meshdex_index.search.methods import BEST
from meshdex_index.search.partial_match import INDEX
from meshdex_index.settings import Settings
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.damage import random_points

PARTIAL = ("pairs", "surfels")
_DESCRIBED, _RUN = 2000, 2000

open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)


def open3d_seconds(query: Mesh | np.ndarray, whole: Mesh) -> float:
    """FPFH, RANSAC and ICP as in Open3D's tutorial, with voxels of 2% of the whole's diagonal."""
    registration, rng = open3d.pipelines.registration, np.random.default_rng(0)
    near = open3d.geometry.KDTreeSearchParamHybrid
    voxel = 0.02 * float(np.linalg.norm(np.ptp(whole.vertices, axis=0)))
    piece = random_points(query, rng, 5000) if isinstance(query, Mesh) else query
    clouds = [
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
        for points in (piece, random_points(whole, rng, 15_000))
    ]
    began = time.perf_counter()
    clouds = [cloud.voxel_down_sample(voxel) for cloud in clouds]
    for cloud in clouds:
        cloud.estimate_normals(near(2 * voxel, 30))
    features = [registration.compute_fpfh_feature(cloud, near(5 * voxel, 100)) for cloud in clouds]
    checkers = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
    ]
    rough = registration.registration_ransac_based_on_feature_matching(
        *clouds,
        *features,
        True,
        1.5 * voxel,
        checkers=checkers,
        criteria=registration.RANSACConvergenceCriteria(100_000, 0.999),
    )
    to_plane = registration.TransformationEstimationPointToPlane()
    registration.registration_icp(*clouds, voxel, rough.transformation, to_plane)
    return time.perf_counter() - began


def print_beside_open3d(title: str, rows: list) -> float:
    """Print pairs of Open3D's seconds and ours, and return the ratio of the medians."""
    theirs, ours = 1000 * np.array(rows[1:]).T  # the first loads the kernels and the index
    for name, column in (("Open3D, one pair", theirs), (title, ours)):
        print(f"{name}: median {np.median(column):.0f} ms, mean {column.mean():.0f} ms")
    return np.median(ours) / np.median(theirs)


def enlarged(library: Library, count: int) -> Path:
    """The library's database, filled up with blends of the descriptors of generated shapes."""

    def fill(db: Path) -> None:
        shutil.copytree(library.db, db, dirs_exist_ok=True)
        rng, meshes = np.random.default_rng(0), islice(other_shapes(), min(_DESCRIBED, count))
        described = [describe(mesh, PARTIAL) for mesh in meshes]
        pairs = np.array([each.arrays["pairs"] for each in described])
        with closing(open_database(Settings(db=str(db)))) as database:
            for start in range(len(library.files), count, _RUN):
                numbers = range(start, min(count, start + _RUN))
                first, second = rng.integers(len(pairs), size=(2, len(numbers)))
                blends = np.rint(0.7 * pairs[first] + 0.3 * pairs[second]).astype(np.int8)
                files = [
                    indexed_file(n, {**described[i].arrays, "pairs": blend}, described[i].size)
                    for n, i, blend in zip(numbers, first, blends, strict=True)
                ]
                catalog_shapes.insert(database.catalog, 1, files)
            upkeep.prepare(database.replica(1), INDEX)

    return built(DATABASES / f"pieces-{count}", fill)


def search_times(library: Library, count: int, queries: int) -> None:
    print(f"| Median (mean) ms | Open3D, one pair | {len(library.files)} shapes | {count:,} |")
    with meshdex.open(library.db) as few, meshdex.open(enlarged(library, count)) as many:
        for title in ("A third", "One depth view", "On supports that are a third of the area"):
            kind, rows = KINDS[title], []
            for _, whole, rng in library.sample(queries + 1):
                query, _ = make_query(kind, whole, rng, False)
                is_mesh = isinstance(query, Mesh)
                asked = meshdex.ModelFile("query.stl", stl_bytes(query)) if is_mesh else query
                rows.append([open3d_seconds(query, whole)])
                for shapes in (few, many):
                    began = time.perf_counter()
                    shapes.search(asked, match=kind.match)
                    rows[-1].append(time.perf_counter() - began)
            columns = 1000 * np.array(rows[1:]).T  # the first loads the kernels and the index
            cells = (f"{np.median(column):.0f} ({column.mean():.0f})" for column in columns)
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


def ingestion_cost(library: Library, count: int) -> None:
    """Reading and describing on one core, with and without. The two take turns on each file."""
    every = [each.name for each in descriptors_on("ingest")]
    sides, seconds = (every, [name for name in every if name not in PARTIAL]), np.zeros(2)
    describe(load(library.files[0]))
    for turn, path in enumerate(library.files[:count]):
        for side in (turn % 2, 1 - turn % 2):
            began = time.process_time()
            describe(load(path), sides[side])
            seconds[side] += time.process_time() - began
    new, old = 1000 * seconds / len(library.files[:count])
    print(f"\nReading and describing: {new:.2f} ms a mesh, {old:.2f} without: {new / old - 1:+.0%}")


def disk_cost(library: Library) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(shutil.copytree(library.db, Path(folder, "db")))
        with closing(open_database(Settings(db=str(db)))) as database:
            for spec in (BEST.index, INDEX):
                upkeep.prepare(database.replica(1), spec)
                replica = database.replica(1)
                snapshot = replica.indexes[spec].snapshot(replica.table)
                replica.snapshot_path(spec, None).write_bytes(snapshot)
        files = [path for path in db.rglob("*") if path.is_file() and path.suffix != ".zst"]
        sizes = {path.name: round(path.stat().st_size / len(library.files)) for path in files}
    print(f"On disk, without its file: {sum(sizes.values()):,} bytes a shape", json.dumps(sizes))


if __name__ == "__main__":
    shape_count, query_count = [*map(int, sys.argv[1:]), *(100_000, 40)[len(sys.argv) - 1 :]]
    search_times(princeton(), shape_count, query_count)
    ingestion_cost(princeton(), 20 * query_count)
    disk_cost(princeton())
