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
    extents,
    read_bodies,
    refusal,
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


def three_ds(objects):
    def chunk(kind, *content):
        return struct.pack("<HI", kind, 6 + sum(map(len, content))) + b"".join(content)

    def mesh(name, vertices):
        faces = np.column_stack([TRIANGLES, np.zeros(36)]).astype("<u2")
        points = chunk(0x4110, struct.pack("<H", 20), vertices.astype("<f4").tobytes())
        colour = chunk(0x4130, b"gr\xfcn\0", struct.pack("<3H", 2, 0, 1))
        corners = chunk(0x4120, struct.pack("<H", 36), faces.tobytes(), colour)
        return chunk(0x4000, name + b"\0", chunk(0x4100, points, corners))

    material = chunk(0xAFFF, chunk(0xA000, b"gr\xfcn\0"))
    meshes = chunk(0x3D3D, material, *(mesh(*each) for each in objects.items()))
    nodes = (chunk(0xB002, chunk(0xB010, name + bytes(5) + b"\xff\xff")) for name in objects)
    return chunk(0x4D4D, meshes, chunk(0xB000, *nodes))


def test_3ds_objects_keep_their_names_and_axes():
    content = three_ds({b"arm": VERTICES, b"Tr\xe4ger": 2 * VERTICES})
    small, large = read_bodies("a.3DS", content + bytes(9))
    assert_bracket(small)
    assert_bracket(large, 2)
    assert small.name == "arm"
    assert "cut short" in refusal("a.3ds", content[:-10])
    assert "not a 3DS file" in refusal("a.3ds", bracket.binary_ply(VERTICES, POLYGONS)[4:])


def test_a_gzip_file_of_several_members_is_not_read_in_part():
    assert "several gzip files" in refusal("a.x3dz", 2 * gzip.compress(x3d(CUBE)))
