"""The files that benchmarks/reading.py measures on: a bumpy torus, and files past each limit."""

import base64
import gzip
import json
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits

TRIMESH_EXPORTS: dict[str, dict[str, str]] = {
    "binary.stl": {"file_type": "stl"},
    "ascii.stl": {"file_type": "stl_ascii"},
    "torus.obj": {"file_type": "obj"},
    "torus.off": {"file_type": "off"},
    "binary.ply": {"file_type": "ply"},
    "ascii.ply": {"file_type": "ply", "encoding": "ascii"},
    "torus.glb": {"file_type": "glb"},
    "torus.3mf": {"file_type": "3mf"},
    "torus.dae": {"file_type": "dae"},
}
NAMES = [*TRIMESH_EXPORTS, "torus.wrl", "ascii.fbx"]  # trimesh reads neither of the last two


def torus(triangles: int) -> tuple[NDArray, NDArray]:
    """Vertices and exactly so many faces."""
    side = int(np.ceil(np.sqrt(triangles / 2)))
    around, through = np.indices((side, side)) * (2 * np.pi / side)
    tube = 10 + np.random.default_rng(0).random((side, side))
    ring = 40 + tube * np.cos(through)
    vertices = np.stack([ring * np.cos(around), ring * np.sin(around), tube * np.sin(through)], -1)
    a = np.arange(side * side, dtype=np.int32).reshape(side, side)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    return vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)[:triangles]


def saved(name: str, triangles: int) -> bytes:
    """The torus as one of NAMES."""
    vertices, faces = torus(triangles)
    if name in TRIMESH_EXPORTS:
        import trimesh

        content = trimesh.Trimesh(vertices, faces, process=False).export(**TRIMESH_EXPORTS[name])
        return content.encode() if isinstance(content, str) else bytes(content)
    points = ",\n".join(f"{x:.6f},{y:.6f},{z:.6f}" for x, y, z in vertices.tolist())
    if name.endswith(".wrl"):
        corners = ",\n".join(f"{a},{b},{c},-1" for a, b, c in faces.tolist())
        geometry = f"coord Coordinate {{ point [{points}] }} coordIndex [{corners}]"
        return f"#VRML V2.0 utf8\nShape {{ geometry IndexedFaceSet {{ {geometry} }} }}".encode()
    corners = ",\n".join(f"{a},{b},{~c}" for a, b, c in faces.tolist())
    return (
        f'Objects: {{ Geometry: 1, "", "Mesh" {{ Vertices: {{ a: {points} }}\n'
        f'PolygonVertexIndex: {{ a: {corners} }} }} Model: 2, "", "Mesh" {{ }} }}\n'
        'Connections: { C: "OO",2,0 C: "OO",1,2 }'
    ).encode()


def _scan(path: Path) -> None:
    vertices, faces = torus(10_000_000)
    records = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")])
    records["corners"] = vertices.astype(np.float32)[faces]
    records["corners"][5] = np.nan  # so that validation has to move everything
    with path.open("wb") as file:
        file.write(bytes(80) + struct.pack("<I", len(records)))
        records.tofile(file)


def _zeros_stl(triangles: int) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.write(bytes(80) + struct.pack("<I", triangles))
            file.truncate(84 + 50 * triangles)

    return write


def _nested_glb(levels: int, branches: int, triangles: int) -> Callable[[Path], object]:
    def write(path: Path) -> object:
        vertices, faces = torus(triangles)
        data = vertices[faces].astype("<f4").tobytes()
        nodes = [{"children": [level + 1] * branches} for level in range(levels)]
        document = {
            "asset": {"version": "2.0"},
            "nodes": [*nodes, {"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [
                {"bufferView": 0, "componentType": 5126, "count": 3 * triangles, "type": "VEC3"}
            ],
            "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
            "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode()}],
        }
        return path.write_text(json.dumps(document))

    return write


def _zip_bomb(path: Path) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("3D/3dmodel.model", "w") as part,
    ):
        for _ in range(300):
            part.write(b" " * 1_000_000)


def _text(make: Callable[[], str]) -> Callable[[Path], object]:
    return lambda path: path.write_text(make())


_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))

AT_THE_LIMITS: dict[str, Callable[[Path], object]] = {
    "ten-million.stl": _scan,
    "bytes.stl": _zeros_stl(limits.MAX_FILE_BYTES // 50 + 1),
    "triangles.stl": _zeros_stl(limits.MAX_TRIANGLES + 1),
    "triangles.obj": _text(lambda: "v 0 0 0\n" + "f 1 1 1\n" * (limits.MAX_TRIANGLES + 1)),
    "header.off": _text(lambda: "OFF\n2000000000 2000000000 0\n0 0 0\n"),
    "instanced-triangles.glb": _nested_glb(levels=5, branches=10, triangles=1000),
    "instances.glb": _nested_glb(levels=40, branches=2, triangles=8),
    "many-nodes.glb": _text(lambda: json.dumps({"nodes": [{}] * (limits.MAX_INSTANCES + 1)})),
    "nesting.glb": _nested_glb(levels=100_000, branches=1, triangles=8),
    "zip-bomb.3mf": _zip_bomb,
    "gzip-bomb.wrl": lambda path: path.write_bytes(gzip.compress(bytes(300_000_000))),
    "entities.dae": _text(lambda: f'<!DOCTYPE a [<!ENTITY e0 "a">{_ENTITIES}]><a>&e10;</a>'),
    "elements.dae": _text(lambda: "<COLLADA>" + "<a/>" * (limits.MAX_ELEMENTS + 1)),
}
