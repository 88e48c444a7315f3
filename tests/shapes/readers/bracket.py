"""The L-bracket of tests/mesh-files, and a writer of polygons for each format."""

import base64
import csv
import io
import json
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import read_model, read_model_and_bodies

FILES = Path(__file__).parents[2] / "mesh-files"
AREA, VOLUME, EXTENTS = 5804, 18420, (60, 35, 20)


def _measured(folder):
    """The rows of meshes, each with its `file` as a path from FILES."""
    with (FILES / folder / "expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    return [row | {"file": f"{folder}/{row['file']}"} for row in rows if ":" not in row["area"]]


MEASURED = _measured("measured") + _measured("more")


def ordinary(name):
    return (FILES / "ordinary" / name).read_bytes()


def step_without_a_wall():
    return re.sub(rb"(CLOSED_SHELL\('[^']*',\()#\d+,", rb"\1", ordinary("step_mm.step"))


def _rows(name):
    return [line.split() for line in ordinary(name).decode().splitlines()[2:]]


VERTICES = np.array(_rows("reference.off")[:20], float)
TRIANGLES = [list(map(int, row[1:])) for row in _rows("reference.off")[20:]]
POLYGONS = [list(map(int, row[1:])) for row in _rows("off_concave.off")[20:]]


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.faces] - mesh.vertices[0]).sum() / 6


def extents(mesh):
    return np.ptp(mesh.vertices, axis=0)


def assert_bracket(mesh, scale=1):
    assert area(mesh) == pytest.approx(AREA * scale**2, rel=1e-4)
    assert extents(mesh) / scale == pytest.approx(EXTENTS, abs=0.01)


def refusal(name, content):
    """The message without the file's name, which it must start with."""
    with pytest.raises(MeshError) as caught:
        read_model(name, content)
    assert str(caught.value).startswith(f"{name}: ")
    return str(caught.value).removeprefix(f"{name}: ")


def _words(values, separator=" "):
    return separator.join(map(repr, np.ravel(values).tolist()))


def _lines(rows, prefix=""):
    return "".join(f"{prefix}{_words(row)}\n" for row in rows)


def _counted(polygons):
    return _lines([len(polygon), *polygon] for polygon in polygons)


def off(vertices, polygons):
    header = f"OFF\n{len(vertices)} {len(polygons)} 0\n"
    return (header + _lines(vertices) + _counted(polygons)).encode()


def obj(vertices, polygons):
    return (_lines(vertices, "v ") + _lines([np.add(p, 1) for p in polygons], "f ")).encode()


def ascii_stl(vertices, polygons):
    loops = [_lines(vertices[polygon], "vertex ") for polygon in polygons]
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{v}endloop\nendfacet\n" for v in loops)
    return f"solid part\n{facets}endsolid part\n".encode()


def _ply_header(encoding, vertices, polygons):
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex {len(vertices)}\n"
        "property double x\nproperty double y\nproperty double z\n"
        f"element face {len(polygons)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def ascii_ply(vertices, polygons):
    rows = _lines(vertices) + _counted(polygons)
    return _ply_header("ascii", vertices, polygons) + rows.encode()


def binary_ply(vertices, polygons):
    rows = b"".join(struct.pack(f">B{len(p)}i", len(p), *p) for p in polygons)
    header = _ply_header("binary_big_endian", vertices, polygons)
    return header + vertices.astype(">f8").tobytes() + rows


def collada(vertices, polygons, nodes="", primitive="", libraries=""):
    corners = "<input semantic='VERTEX' source='#v' offset='0'/>"
    primitive = primitive.replace("INPUT", corners) or (
        f"<polylist>{corners}<vcount>{_words([len(p) for p in polygons])}</vcount>"
        f"<p>{_lines(polygons)}</p></polylist>"
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA><asset><unit meter="0.001"/></asset>{libraries}
<library_geometries><geometry id="g"><mesh>
<source id="s"><float_array>{_lines(vertices)}</float_array></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>{primitive}
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene">
{nodes or '<node><instance_geometry url="#g"/></node>'}
</visual_scene></library_visual_scenes></COLLADA>""".encode()


def vrml(vertices, polygons):
    corners = _lines([*polygon, -1] for polygon in polygons)
    return f"""#VRML V2.0 utf8
DEF part Shape {{ geometry IndexedFaceSet {{ # a comment
coord Coordinate {{ point [{_lines(vertices)}] }} coordIndex [{corners}] }} }}
""".encode()


def x3d(vertices, polygons):
    corners = _lines([*polygon, -1] for polygon in polygons)
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE X3D PUBLIC "ISO//Web3D//DTD X3D 3.0//EN" "x3d-3.0.dtd">
<X3D version="3.0"><Scene><Shape><IndexedFaceSet coordIndex="{corners}">
<Coordinate point="{_lines(vertices)}"/></IndexedFaceSet></Shape></Scene></X3D>""".encode()


def amf(vertices, triangles):
    points = "".join(
        f"<vertex><coordinates><x>{x}</x><y>{y}</y><z>{z}</z></coordinates></vertex>\n"
        for x, y, z in vertices
    )
    faces = "".join(
        f"<triangle><v1>{a}</v1><v2>{b}</v2><v3>{c}</v3></triangle>\n" for a, b, c in triangles
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<amf unit="millimeter"><object id="0"><metadata type="name">part</metadata>
<mesh><vertices>{points}</vertices><volume>{faces}</volume></mesh></object></amf>""".encode()


def _fbx_corners(polygons):
    return [index for polygon in polygons for index in (*polygon[:-1], ~polygon[-1])]


def ascii_fbx(vertices, polygons, models=(("", 0),)):
    """`models` has each model's properties and parent. They are numbered from 1."""
    nodes = "".join(
        f'Model: {number}, "Model::m", "Mesh" {{\nProperties70: {{\n{properties}\n}}\n}}\n'
        for number, (properties, _) in enumerate(models, 1)
    )
    links = "".join(f'C: "OO",{n},{parent}\n' for n, (_, parent) in enumerate(models, 1))
    return f"""; FBX 7.4.0 project file
Objects: {{
Geometry: 9007199254740993, "Geometry::g", "Mesh" {{
Vertices: *{vertices.size} {{ a: {_words(vertices, ",")} }}
PolygonVertexIndex: *1 {{ a: {_words(_fbx_corners(polygons), ",")} }}
}}
{nodes}}}
Connections: {{
{links}C: "OO",9007199254740993,{len(models)}
}}
""".encode()


def binary_fbx(vertices, polygons, version=7400):
    header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")

    def value(item):
        if isinstance(item, int):
            return b"L" + struct.pack("<q", item)
        if isinstance(item, bytes):
            return b"S" + struct.pack("<I", len(item)) + item
        packed = zlib.compress(item.tobytes())
        return item.dtype.char.encode() + struct.pack("<III", item.size, 1, len(packed)) + packed

    def records(entries, at):
        data = b""
        for name, values, *children in entries:
            body = b"".join(map(value, values))
            start = at + len(data) + header.size + len(name) + len(body)
            nested = records(children, start) if children else b""
            data += header.pack(start + len(nested), len(values), len(body), len(name))
            data += name + body + nested
        return data + bytes(header.size)

    geometry = (
        b"Geometry",
        [1, b"g\0\1Geometry", b"Mesh"],
        (b"Vertices", [vertices]),
        (b"PolygonVertexIndex", [np.array(_fbx_corners(polygons), np.intc)]),
    )
    tree = [
        (b"Objects", [], geometry, (b"Model", [2, b"m\0\1Model", b"Mesh"])),
        (b"Connections", [], (b"C", [b"OO", 2, 0]), (b"C", [b"OO", 1, 2])),
    ]
    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version) + records(tree, 27)


def three_mf_mesh(vertices=VERTICES, triangles=TRIANGLES):
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in vertices)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>\n' for a, b, c in triangles)
    return f"<mesh><vertices>{points}</vertices><triangles>{faces}</triangles></mesh>"


def three_mf_model(objects, items='<item objectid="1"/>', unit="millimeter"):
    return f'<model unit="{unit}"><resources>{objects}</resources><build>{items}</build></model>'


def zipped(model, others=None):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"3D/3dmodel.model": model, **(others or {})}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def gltf(nodes, arrays=(), **entries):
    """Mesh 0 is the bracket, in accessors 0 and 1. `arrays` become accessors from 2 on."""
    tables = [VERTICES, np.array(TRIANGLES, "<u4").reshape(-1, 1), *arrays]
    tables = [table if table.dtype.kind == "u" else table.astype("<f4") for table in tables]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "buffers": [{"uri": "data:;base64," + base64.b64encode(t).decode()} for t in tables],
        "bufferViews": [{"buffer": n, "byteLength": t.nbytes} for n, t in enumerate(tables)],
        "accessors": [
            {
                "bufferView": place,
                "componentType": 5125 if table.dtype.kind == "u" else 5126,
                "count": len(table),
                "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[table.shape[1]],
            }
            for place, table in enumerate(tables)
        ],
    }
    return json.dumps(document | entries, indent=1).encode()


def chunk_3ds(kind, *content):
    return struct.pack("<HI", kind, 6 + sum(map(len, content))) + b"".join(content)


def mesh_3ds(name, vertices=VERTICES, triangles=TRIANGLES, frame=b"", flags=b""):
    faces = np.column_stack([triangles, np.zeros(len(triangles))]).astype("<u2")
    points = chunk_3ds(0x4110, struct.pack("<H", len(vertices)), vertices.astype("<f4").tobytes())
    colour = chunk_3ds(0x4130, b"gr\xfcn\0", struct.pack("<3H", 2, 0, 1))
    corners = chunk_3ds(0x4120, struct.pack("<H", len(faces)), faces.tobytes(), colour)
    return chunk_3ds(0x4000, name + b"\0", flags, chunk_3ds(0x4100, points, frame, corners))


def node_3ds(name, *tracks, parent=0xFFFF, flags=0):
    header = chunk_3ds(0xB010, name + struct.pack("<x3H", flags, 0, parent))
    return chunk_3ds(0xB002, header, *tracks)


def three_ds(meshes, nodes=()):
    material = chunk_3ds(0xAFFF, chunk_3ds(0xA000, b"gr\xfcn\0"))
    return chunk_3ds(0x4D4D, chunk_3ds(0x3D3D, material, *meshes), chunk_3ds(0xB000, *nodes))


def usd_mesh(vertices=VERTICES, polygons=POLYGONS):
    return f"""def Mesh "bracket" {{
    point3f[] points = {[tuple(point) for point in vertices.tolist()]}
    int[] faceVertexCounts = {[len(polygon) for polygon in polygons]}
    int[] faceVertexIndices = {[corner for polygon in polygons for corner in polygon]}
}}"""


def usda(prims, header="metersPerUnit = 0.001"):
    return f"#usda 1.0\n(\n{header}\n)\n{prims}\n".encode()


def usd_moved(x):
    order = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    return f"double3 xformOp:translate = ({x}, 0, 0)\n{order}\n"


TEXT_WRITERS = {
    "a.off": off,
    "a.obj": obj,
    "ascii.stl": ascii_stl,
    "ascii.ply": ascii_ply,
    "a.dae": collada,
    "a.wrl": vrml,
    "a.x3d": x3d,
    "ascii.fbx": ascii_fbx,
}
WRITERS = TEXT_WRITERS | {"binary.ply": binary_ply, "binary.fbx": binary_fbx}


STEP = ordinary("step_mm.step")


PART = f'<object id="1">{three_mf_mesh()}</object>'


def bounds(mesh):
    return pytest.approx([*mesh.vertices.min(axis=0), *mesh.vertices.max(axis=0)], abs=1e-3)


def step_with(entities):
    return STEP.replace(b"ENDSEC;\nEND-ISO", entities.encode() + b"\nENDSEC;\nEND-ISO")


def read_bodies(name, content, units=None):
    return read_model_and_bodies(name, content, units)[1]
