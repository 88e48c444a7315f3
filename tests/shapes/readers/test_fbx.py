import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    VERTICES,
    area,
    assert_bracket,
    bounds,
    refusal,
)


def fbx_properties(**values):
    return "\n".join(
        f'P: "{name.replace("_", " ")}", "", "", "",{value}' for name, value in values.items()
    )


@pytest.mark.parametrize(
    ("inheritance", "expected"),
    [(0, [-35, 0, 0, 0, 120, 20]), (1, [-70, 0, 0, 0, 60, 20]), (2, [-35, 0, 0, 0, 60, 20])],
)
def test_fbx_scale_is_inherited_in_each_of_three_ways(inheritance, expected):
    models = [
        (fbx_properties(Lcl_Scaling="2,1,1", GeometricScaling="9,9,9"), 0),
        (fbx_properties(Lcl_Rotation="0,0,90", InheritType=inheritance), 1),
    ]
    assert bounds(read_model("a.fbx", bracket.ascii_fbx(VERTICES, POLYGONS, models))) == expected


def test_fbx_pivots_and_pre_rotations_apply():
    properties = fbx_properties(
        RotationActive=1, PreRotation="0,0,90", RotationPivot="60,0,0", GeometricTranslation="0,0,1"
    )
    mesh = read_model("a.fbx", bracket.ascii_fbx(VERTICES, POLYGONS, [(properties, 0)]))
    assert bounds(mesh) == [25, -60, 1, 60, 0, 21]


@pytest.mark.parametrize(("factor", "scale"), [(1, 10), (100, 1000), (2.54, 25.4)])
def test_fbx_units_become_millimetres_whatever_the_caller_says(factor, scale):
    settings = f"GlobalSettings: {{ Properties70: {{ {fbx_properties(UnitScaleFactor=factor)} }} }}"
    content = bracket.ascii_fbx(VERTICES, POLYGONS) + settings.encode()
    assert_bracket(read_model("a.fbx", content, "ft"), scale)


def test_an_fbx_file_with_nothing_but_a_hidden_hull_is_that_hull():
    content = bracket.ascii_fbx(VERTICES, POLYGONS, [(fbx_properties(Visibility=0), 0)])
    assert_bracket(read_model("a.fbx", content.replace(b"Model::m", b"Model::UCX_m_LOD2")))


def test_fbx_5_is_refused_by_name():
    text = b'; FBX 5.0.0 project file\nModel: "Model::a" { Vertices: 0,0,0 }'
    for content in (text, bracket.binary_fbx(VERTICES, POLYGONS, version=5800)):
        assert "FBX version 5 is not supported" in refusal("a.fbx", content)


def test_fbx_6_keeps_its_mesh_in_the_model():
    content = b"""Objects: { Model: "Model::a", "Mesh" {
        Properties60: { Property: "Lcl Scaling", "Lcl Scaling", "A+",2,2,2 }
        Vertices: 0,0,0,1e0,0,0
        ,0,1,0
        Edges: 0,1
        PolygonVertexIndex: 0,1,-3 } }
        Connections: { Connect: "OO", "Model::a", "Model::Scene" }"""
    assert area(read_model("a.fbx", content)) == 2
