import math

import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers.bracket import (
    area,
    bounds,
    ordinary,
    refusal,
    volume,
)


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("Shape { geometry Box { size 1 2 3 } }", 22),
        ("Shape { geometry Sphere { radius 2 } }", 16 * math.pi),
        ("Shape { geometry Cylinder { height 3 top FALSE } }", 7 * math.pi),
        ("Shape { geometry Cone { bottomRadius 3 height 4 } }", 24 * math.pi),
        (
            "Shape { geometry ElevationGrid { xDimension 3 zDimension 2 zSpacing 4 "
            "height [0 0 0 3 3 3] } }",
            10,
        ),
        (
            "Switch { whichChoice 1 "
            "choice [ Shape { geometry Sphere {} } Shape { geometry Box {} } ] }",
            24,
        ),
        ("LOD { level [ Shape { geometry Box {} } Shape { geometry Sphere {} } ] }", 24),
        ("PROTO P [] { Box {} } Shape { geometry P {} }", 24),
        (
            "PROTO B [ field SFVec3f s 1 2 3 eventIn SFBool on ] { Shape { geometry Box "
            "{ size IS s } } Shape { geometry Sphere {} } } B {} B { s 1 1 1 }",
            28,
        ),
        (
            "PROTO In [ field MFNode c [] field SFVec3f k 1 1 1 ] { Transform { scale IS k "
            "children IS c } } PROTO Out [ field SFVec3f c 2 2 2 ] { In { k IS c c Shape { "
            "geometry Box {} } } } Out {}",
            96,
        ),
        (
            'WorldInfo { info "# { [" } PROTO Red [] { Material {} } '
            "ROUTE a.b TO c.d Shape{geometry Box{}}",
            24,
        ),
    ],
)
def test_vrml_nodes_give_what_a_viewer_draws(scene, expected):
    mesh = read_model("a.wrl", f"#VRML V2.0 utf8\n{scene}".encode())
    assert area(mesh) == pytest.approx(expected, rel=0.004)
    assert volume(mesh) >= -1e-9


def test_a_vrml_transform_turns_about_its_centre():
    scene = (
        b"Transform { center 1 0 0 rotation 0 0 1 1.5707963 scale 3 1 1 "
        b"children Shape { geometry Box {} } }"
    )
    assert bounds(read_model("a.wrl", b"#VRML V2.0 utf8\n" + scene)) == [0, -6, -1, 2, 0, 1]


def test_a_vrml_1_transform_lasts_until_its_separator_ends():
    scene = (
        b"Separator { Separator { Scale { scaleFactor 9 9 9 } } "
        b"Group { Translation { translation 5 0 0 } } Cube { depth 4 } }"
    )
    assert bounds(read_model("a.wrl", b"#VRML V1.0 ascii\n" + scene)) == [4, -1, -2, 6, 1, 2]


@pytest.mark.parametrize("scene", ['Inline { url "b.wrl" }', 'EXTERNPROTO P [] "b.wrl#P" P {}'])
def test_vrml_that_would_lose_a_part_is_refused_by_name(scene):
    assert scene.split()[0] in refusal("a.wrl", ordinary("wrl_plain.wrl") + scene.encode())
