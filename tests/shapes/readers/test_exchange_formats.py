"""X3D, AMF and 3DS."""

import gzip
import struct

import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    TRIANGLES,
    VERTICES,
    area,
    assert_bracket,
    chunk_3ds,
    extents,
    mesh_3ds,
    node_3ds,
    read_bodies,
    refusal,
    three_ds,
)

SQUARE = "<Coordinate point='0 0 0, 4 0 0, 4 4 0, 0 4 0'/>"
CUBE = "<Shape><Box/></Shape>"


def x3d(scene, head=""):
    return f"<X3D><head>{head}</head><Scene>{scene}</Scene></X3D>".encode()


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (f"<Shape><IndexedTriangleSet index='0 1 2'>{SQUARE}</IndexedTriangleSet></Shape>", 8),
        (f"<Shape><TriangleFanSet fanCount='4'>{SQUARE}</TriangleFanSet></Shape>", 16),
        (f"<Shape><QuadSet>{SQUARE}</QuadSet></Shape>", 16),
        (f"<IndexedTriangleStripSet index='0 1 3 2 -1'>{SQUARE}</IndexedTriangleStripSet>", 16),
        (f"<Switch whichChoice='1'><MetadataSet/><Shape><Cone/></Shape>{CUBE}</Switch>", 24),
        (f"<LOD>{CUBE}<Shape><Sphere/></Shape></LOD>", 24),
        (f"<Collision><Group containerField='proxy'>{CUBE}</Group>{CUBE}</Collision>", 24),
        (f"<CADPart scale='2 2 2'><CADFace>{CUBE}</CADFace></CADPart>", 96),
        (f"<Group DEF='a'>{CUBE}</Group><Group USE='a'/><Group visible='false'>{CUBE}</Group>", 48),
    ],
)
def test_x3d_nodes_give_what_a_viewer_draws(scene, expected):
    assert area(read_model("a.x3d", x3d(scene))) == pytest.approx(expected)


def test_x3d_may_declare_its_lengths_and_angles():
    head = (
        "<unit category='length' name='cm' conversionFactor='0.01'/>"
        "<unit category='angle' name='degrees' conversionFactor='0.0174532925199'/>"
    )
    scene = "<Transform rotation='0 0 1 90'><Shape><Box size='1 2 3'/></Shape></Transform>"
    mesh = read_model("a.x3dz", gzip.compress(x3d(scene, head)))
    assert extents(mesh) == pytest.approx([20, 10, 30])


@pytest.mark.parametrize("kind", ["Inline", "ProtoInstance", "NurbsPatchSurface", "Extrusion"])
def test_x3d_that_would_lose_a_part_is_refused_by_name(kind):
    assert kind in refusal("a.x3d", x3d(f"{CUBE}<{kind}/>"))


@pytest.mark.parametrize(
    ("kind", "scene"),
    [
        ("GeoTransform", f"<GeoTransform translation='9 0 0'>{CUBE}</GeoTransform>"),
        ("GeoLOD", "<GeoLOD rootUrl='a.x3d'/>"),
        ("GeoCoordinate", "<IndexedFaceSet coordIndex='0 1 2'><GeoCoordinate/></IndexedFaceSet>"),
    ],
)
def test_x3d_geographic_nodes_are_refused_by_name(kind, scene):
    assert kind in refusal("a.x3d", x3d(CUBE + scene))


def test_an_amf_constellation_places_objects_of_several_volumes():
    content = bracket.amf(VERTICES, TRIANGLES).replace(
        b"</triangle>", b"</triangle></volume><volume>", 1
    )
    instances = (
        b"<instance objectid='0'/><instance objectid='0'><deltax>200</deltax><rz>90</rz></instance>"
    )
    content = content.replace(
        b"</amf>", b"<constellation id='0'>%b</constellation></amf>" % instances
    )
    assert extents(read_model("a.amf", content)) == pytest.approx([200, 60, 20])
    (body,) = read_bodies("a.amf", bracket.zipped(content.replace(b"millimeter", b"inch")))
    assert_bracket(body, 25.4)
    assert (body.name, body.quantity) == ("part", 2)


def test_3ds_objects_keep_their_names_and_axes():
    meshes = [mesh_3ds(b"arm"), mesh_3ds(b"Tr\xe4ger", 2 * VERTICES)]
    content = three_ds(meshes, [node_3ds(b"arm"), node_3ds(b"Tr\xe4ger")])
    small, large = read_bodies("a.3DS", content + bytes(9))
    assert_bracket(small)
    assert_bracket(large, 2)
    assert small.name == "arm"
    assert "cut short" in refusal("a.3ds", content[:-10])
    assert "not a 3DS file" in refusal("a.3ds", bracket.binary_ply(VERTICES, POLYGONS)[4:])


def test_3ds_nodes_place_copies_of_a_mesh_from_its_own_frame():
    def track(kind, *values):
        return chunk_3ds(kind, struct.pack(f"<10xI4xH4x{len(values)}f", 1, 1, *values))

    frame = struct.pack("<12f", 1, 0, 0, 0, 1, 0, 0, 0, 1, 500, 0, 0)
    mesh = mesh_3ds(b"arm", np.add(VERTICES, (500, 0, 0)), frame=chunk_3ds(0x4160, frame))
    nodes = [
        node_3ds(b"$$$DUMMY", track(0xB020, 0, 0, 100)),
        node_3ds(b"arm", track(0xB021, np.pi / 2, 0, 0, 1), parent=0),
        node_3ds(b"arm", track(0xB020, 0, 0, 0)),
    ]
    content = three_ds([mesh], nodes)
    assert bracket.bounds(read_model("a.3ds", content)) == [0, -60, 0, 60, 35, 120]
    assert [body.quantity for body in read_bodies("a.3ds", content)] == [2]


def test_3ds_leaves_out_hidden_objects_and_nodes():
    meshes = [mesh_3ds(b"a"), mesh_3ds(b"b", flags=chunk_3ds(0x4010)), mesh_3ds(b"c")]
    assert_bracket(read_model("a.3ds", three_ds(meshes, [node_3ds(b"c", flags=0x800)])))


def test_3ds_nodes_that_are_each_others_parents_are_refused():
    nodes = [node_3ds(b"a", parent=1), node_3ds(b"a", parent=0)]
    assert "cycle" in refusal("a.3ds", three_ds([mesh_3ds(b"a")], nodes))


def test_a_gzip_file_of_several_members_is_not_read_in_part():
    assert "several gzip files" in refusal("a.x3dz", 2 * gzip.compress(x3d(CUBE)))
