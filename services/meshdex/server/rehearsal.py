"""Makes every kind of call once, on a scratch database, so that each kernel gets compiled.

Real calls compile a kernel for the very types that it is called with. A test fails if some kernel
is not reached from here.
"""

import io
import tempfile
import zipfile
from dataclasses import replace
from typing import cast

import numpy as np

from meshdex.client.collection import Collection
from meshdex.engine import Engine
from meshdex.messages import ShapeRef
from meshdex.server.web.page_calls import PageCalls
from meshdex.service import Service
from meshdex_index.database import open_database
from meshdex_index.replica import view
from meshdex_index.search.graph_rerank import rerank
from meshdex_index.search.methods import METHODS
from meshdex_index.settings import Settings
from meshdex_shapes.deep import outlines
from meshdex_shapes.features.finding import feature_table
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.generate.solids import circle, extrude
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import ply_bytes, stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage
from meshdex_shapes.pictures import masks
from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.clouds import read_cloud
from meshdex_shapes.signature.layout import LENGTH
from meshdex_shapes.surfaces.recovery import recover_surfaces
from meshdex_workers import sandbox
from meshdex_workers.cancellation import in_threads
from meshdex_workers.sandbox.model_inputs import ModelArrays, ModelFile

_PLY = (
    b"ply\nformat %b 1.0\nelement vertex 4\nproperty uchar x\nproperty uchar y\nproperty uchar z\n"
    b"element face 2\nproperty list uchar uchar vertex_indices\nend_header\n"
)
_PLY_NUMBERS = [0, 0, 0, 2, 0, 0, 2, 2, 0, 0, 2, 1, 3, 0, 1, 2, 4, 0, 1, 2, 3]
_MESHES = [
    ("concave.obj", b"v 0 0 0\nv 4 0 0\nv 1 1 0\nv 0 4 0\nv -1 2 0\nv 0 1 0\nf 1 2 3 4 5 6\n"),
    ("triangle.off", b"OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"),
    ("binary.ply", _PLY % b"binary_little_endian" + bytes(_PLY_NUMBERS)),
    ("text.ply", _PLY % b"ascii" + " ".join(map(str, _PLY_NUMBERS)).encode() + b"\n"),
    (
        "text.stl",
        b"solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\n"
        b"endloop\nendfacet\nendsolid\n",
    ),
]
_3MF_MODEL = (
    b'<model><resources><object id="1"><mesh><vertices><vertex x="0" y="0" z="0"/>'
    b'<vertex x="1" y="0" z="0"/><vertex x="0" y="1" z="0"/></vertices><triangles>'
    b'<triangle v1="0" v2="1" v3="2"/></triangles></mesh></object></resources>'
    b'<build><item objectid="1"/></build></model>'
)
_PCD = b"FIELDS x y z\nSIZE 1 1 1\nTYPE U U U\nPOINTS 320\nDATA binary_compressed\n"


def rehearse(workers: int) -> None:
    """Up to `workers` processes compile at once, each for other calls."""
    with tempfile.TemporaryDirectory(prefix="meshdex-warm-up-") as folder:
        engine = Engine(open_database(Settings(db=folder, workers=workers)))
        with Collection(cast(Service, engine), "default") as shapes:
            # What compiles in this process runs in this thread, where Ctrl-C can stop it.
            with in_threads(workers) as start:
                steps = [start(sandbox.run, "each format", _read_each_format)]
                adding = start(_add, shapes)
                _match_a_picture()
                chair = adding.result()
                steps.append(start(_compare, shapes, PageCalls(engine), chair))
                _search_for_pieces(shapes, chair)
                _search(shapes)
                _search_for_holes(shapes)
                for step in steps:
                    step.result()
            _as_in_a_large_collection(engine)


def _add(shapes: Collection) -> Mesh:
    """Add a chair, copies and variants of it, and a plate with nested bodies. Returns the chair."""
    rng = np.random.default_rng(0)
    chair, gear, _, mug = (shape.mesh for shape in generate_shapes(4))
    inner = replace(gear, vertices=(gear.vertices + gear.vertices.mean(axis=0)) / 2)
    meshes = {
        "chair": chair,
        "moved": perturb.random_motion(chair, rng),
        "shuffled": replace(chair, faces=rng.permutation(chair.faces)),
        "finer": perturb.random_motion(perturb.subdivide(chair), rng),
        "noisy": perturb.add_noise(chair, rng),
        "mug": mug,
        "coarser": perturb.decimate(mug),
        "plate": merge_meshes([gear, inner, replace(mug, vertices=mug.vertices + 500)]),
    }
    kinds = {"chair": "seat", "moved": "seat", "mug": "vessel", "coarser": "vessel"}
    for name, mesh in meshes.items():
        file = ModelFile(f"{name}.stl", stl_bytes(mesh), "mm")
        shapes.add(
            file,
            id=name,
            metadata={"kind": kinds[name]} if name in kinds else {},
            parts=name == "plate",
        )
    return chair


def _compare(shapes: Collection, page: PageCalls, chair: Mesh) -> None:
    for copy in ("moved", "shuffled", "finer"):
        shapes.compare("chair", copy)
    shapes.compare("mug", "coarser")
    shapes.comparison_picture("chair", "noisy")
    comparison = shapes.compare("chair", "mug")
    page.get_deviation(shapes.name, ShapeRef("chair"), ShapeRef("mug"), comparison)
    page.get_surface(shapes.name, ShapeRef("chair"))
    page.draw_turned(shapes.name, "moved", ModelArrays(chair.vertices.ravel(), chair.faces.ravel()))
    shapes.duplicates(rescaled=True, mirrored=True, near_variants=True)


def _search(shapes: Collection) -> None:
    for method in METHODS.keys() - {"deep"}:
        shapes.search(shapes.file("mug"), method=method, rerank=True)
        shapes.search(id="chair", method=method)
    shapes.search(id="chair", good="moved", bad="mug")
    shapes.search(id="chair", verify=True)
    shapes.thumbnail("chair")
    shapes.embed(id="chair")
    shapes.families()
    shapes.suggest("kind")
    shapes.evaluate(sample=1)


def _search_for_pieces(shapes: Collection, chair: Mesh) -> None:
    rng = np.random.default_rng(0)
    shapes.search(ModelFile("piece.ply", ply_bytes(damage.piece(chair, rng))), match="part")
    points = "".join(f"{x} {y} {z}\n" for x, y, z in damage.scan(chair, rng))
    scan = ModelFile("scan.xyz", points.encode())
    shapes.search(scan)
    shapes.search(scan, match="contents")
    shapes.thumbnail(model=scan)
    shapes.search(id="plate", match="contents")


def _search_for_holes(shapes: Collection) -> None:
    holes = [circle(1.6, centre=(x, y)) for x in (-15.5, 15.5) for y in (-15.5, 15.5)]
    flange = extrude(circle(30), 4, holes)
    shapes.add(flange, id="flange")
    shapes.features("flange")
    shapes.search(text="NEMA 17", match="holes")
    cracked = replace(flange, faces=flange.faces[1:])
    _ = feature_table(cracked).face_features  # as `compare` reads them
    shapes.compare(flange, extrude(circle(30), 5, holes[1:]))


def _read_each_format() -> None:
    """Formats that are missing here have no kernels of their own."""
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("3D/3dmodel.model", _3MF_MODEL)
    for name, content in (*_MESHES, ("triangle.3mf", package.getvalue())):
        recover_surfaces(read_model(name, content))  # open meshes need a kernel of their own
    rng = np.random.default_rng(0)
    literal_runs = b"".join(b"\x1f" + rng.bytes(32) for _ in range(30))  # LZF at its simplest
    read_cloud("packed.pcd", _PCD + bytes(8) + literal_runs)


def _match_a_picture() -> None:
    """The calls themselves need a network, which may not be here."""
    square = np.ones((8, 8), np.float32)
    masks.regions(square.astype(np.int64))
    outlines.misfits(outlines.outline_of(square), np.ones((1, 3 * outlines.POINTS), np.int8))
    with_looks = np.ones((2, LENGTH + 1), np.int8)
    rerank(with_looks[0], with_looks, with_looks[:0], with_looks[:0])


def _as_in_a_large_collection(engine: Engine) -> None:
    for replica in engine.database.replicas():
        replica.warm()
    rows = np.zeros((2, 64), np.int8)
    view.squared_distances(rows[0], rows)
