import math
import re

import numpy as np
import pytest
import trimesh

from meshdex_shapes.readers import read_bodies, read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    TRIANGLES,
    VERTICES,
    VOLUME,
    area,
    assert_bracket,
    ordinary,
    refusal,
    volume,
)

STEP = ordinary("step_mm.step")
PART = f'<object id="1">{bracket.three_mf_mesh()}</object>'
QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


def box(mesh):
    return pytest.approx([*mesh.vertices.min(axis=0), *mesh.vertices.max(axis=0)], abs=1e-3)


def test_gltf_scales_then_turns_then_moves_and_mirrors_keep_their_outside():
    child = {"mesh": 0, "scale": [-2, 1, 1], "rotation": QUARTER_TURN, "translation": [0, 0, 5]}
    mesh = read_model("a.gltf", bracket.gltf([{"scale": [0.001] * 3, "children": [1]}, child]))
    assert box(mesh) == [-35, -120, 5, 0, 0, 25]
    assert volume(mesh) == pytest.approx(2 * VOLUME)


def test_a_skinned_gltf_mesh_follows_its_joints_and_not_its_node():
    nodes = [
        {"children": [1, 2], "scale": [0.5] * 3},
        {"mesh": 0, "skin": 0, "scale": [7] * 3},
        {"scale": [0.001] * 3},
    ]
    inverse_bind = np.diag([2.0, 2, 2, 1]).reshape(1, 16)
    content = bracket.gltf(nodes, [inverse_bind], skins=[{"joints": [2], "inverseBindMatrices": 2}])
    assert_bracket(read_model("a.gltf", content))


@pytest.mark.parametrize("joints", [[[1], [2]], [[1, 2], [2, 1]], [[2], [1, 2]]])
def test_skinned_gltf_meshes_stay_together_when_a_joint_is_not_at_rest(joints):
    nodes = [
        {"children": [1, 3, 4]},
        {"children": [2]},
        {"translation": [500, 0, 0], "rotation": QUARTER_TURN},
        {"mesh": 0, "skin": 0},
        {"mesh": 0, "skin": 1},
    ]
    content = bracket.gltf(nodes, skins=[{"joints": each} for each in joints])
    assert box(read_model("a.gltf", content)) == [0, 0, 0, 60_000, 35_000, 20_000]


def test_gltf_meshes_of_two_skeletons_stay_apart():
    nodes = [
        {"children": [1, 2, 5, 6]},
        {"children": [3]},
        {"children": [4], "translation": [500, 0, 0]},
        *[{}, {}, {"mesh": 0, "skin": 0}, {"mesh": 0, "skin": 1}],
    ]
    content = bracket.gltf(nodes, skins=[{"joints": [3]}, {"joints": [4]}])
    assert box(read_model("a.gltf", content)) == [0, 0, 0, 560_000, 35_000, 20_000]


def test_gltf_default_morph_weights_apply():
    primitive = {"attributes": {"POSITION": 0}, "indices": 1, "targets": [{"POSITION": 2}]}
    content = bracket.gltf(
        [{"mesh": 0}], [VERTICES], meshes=[{"primitives": [primitive], "weights": [0.5]}]
    )
    assert_bracket(read_model("a.gltf", content), 1500)


def test_only_gltf_extensions_that_could_change_the_shape_are_refused():
    assert_bracket(
        read_model(
            "a.gltf", bracket.gltf([{"mesh": 0}], extensionsRequired=["KHR_texture_basisu"])
        ),
        1000,
    )
    assert "ACME_warp" in refusal(
        "a.gltf", bracket.gltf([{"mesh": 0}], extensionsRequired=["ACME_warp"])
    )


def test_gltf_indices_may_have_a_decimal_point():
    assert_bracket(read_model("a.gltf", bracket.gltf([{"mesh": 0.0}], scene=0.0)), 1000)


def test_bodies_are_each_mesh_once_for_each_scale():
    copies = [
        {"mesh": 0},
        {"mesh": 0, "rotation": QUARTER_TURN},
        {"mesh": 0, "scale": [1, -1, 1]},
        {"mesh": 0, "scale": [2] * 3},
    ]
    content = bracket.gltf([{"children": [1, 2, 3, 4]}, *copies])
    small, large = read_bodies("a.gltf", content)
    assert_bracket(small, 1000)
    assert_bracket(large, 2000)
    assert len(read_model("a.gltf", content).faces) == 4 * 36


def test_a_file_without_a_scene_is_one_body():
    (body,) = read_bodies("a.obj", ordinary("obj_negative_interleaved.obj"), "cm")
    assert_bracket(body, 10)


@pytest.mark.parametrize(
    ("unit", "scale"), [("micron", 0.001), ("centimeter", 10), ("foot", 304.8), ("meter", 1000)]
)
def test_3mf_units_become_millimetres(unit, scale):
    assert_bracket(
        read_model("a.3mf", bracket.zipped(bracket.three_mf_model(PART, unit=unit))), scale
    )


def test_3mf_lists_may_be_spelled_in_any_valid_way():
    rows = "".join(
        f"<m:vertex z = ' {z} ' y='{y}' x='{x}' max='x=\"9\">'></m:vertex>"
        "<!-- <vertex x='1' y='1' z='1'/> -->"
        for x, y, z in VERTICES + 5e6
    )
    faces = "".join(
        f'<triangle p1="3" v3="{c}" v1="{a}" v2="{b}" paint_color="4C"/>' for a, b, c in TRIANGLES
    )
    mesh = f"<!-- <vertices> --><m:vertices >{rows}</m:vertices ><triangles>{faces}</triangles>"
    model = bracket.three_mf_model(f'<object id="1"><mesh>{mesh}</mesh></object>')
    assert_bracket(read_model("a.3mf", bracket.zipped(model)))


def test_a_bambu_mesh_that_is_both_part_and_modifier_counts_once():
    component = (
        '<component p:path="/3D/Objects/Würfel 1.model" objectid="1" '
        'transform="{0} 0 0 0 {0} 0 0 0 {0} 0 0 0"/>'
    )
    components = component.format(3) + component.format(1)
    model = bracket.three_mf_model(f'<object id="1"><components>{components}</components></object>')
    parts = '<part id="1" subtype="support_blocker"/><part id="1" subtype="normal_part"/>'
    others = {
        "3D/Objects/Würfel 1.model": bracket.three_mf_model(PART, items=""),
        "Metadata/model_settings.config": f'<config><object id="1">{parts}</object></config>',
    }
    assert_bracket(read_model("a.3mf", bracket.zipped(model, others)))


def cube(corner, side):
    solid = trimesh.creation.box(bounds=[corner, np.add(corner, side)])
    return solid.vertices, solid.faces


def prusa_project(volumes):
    """Each volume is its type, its vertices and its triangles."""
    vertices, triangles, settings = [], [], ""
    for kind, points, faces in volumes:
        settings += (
            f'<volume firstid="{len(triangles)}" lastid="{len(triangles) + len(faces) - 1}">'
            f'<metadata type="volume" key="volume_type" value="{kind}"/></volume>'
        )
        triangles += np.add(faces, len(vertices)).tolist()
        vertices += points.tolist()
    mesh = bracket.three_mf_mesh(vertices, triangles)
    config = f'<config><object id="1">{settings}</object></config>'
    model = bracket.three_mf_model(f'<object id="1">{mesh}</object>')
    return bracket.zipped(model, {"Metadata/Slic3r_PE_model.config": config})


def test_a_prusa_negative_volume_is_subtracted():
    volumes = [
        ("ModelPart", *cube([0, 0, 0], 10)),
        ("ParameterModifier", *cube([0, 0, 0], 30)),
        ("NegativeVolume", *cube([2, 2, -1], [3, 3, 12])),
    ]
    mesh = read_model("a.3mf", prusa_project(volumes))
    assert (area(mesh), volume(mesh), mesh.warnings) == (pytest.approx(702), pytest.approx(910), ())


def test_a_bambu_negative_part_is_subtracted_where_it_is_placed():
    objects = (
        f'<object id="2">{bracket.three_mf_mesh(*cube([0, 0, 0], 10))}</object>'
        '<object id="1"><components><component objectid="2"/><component objectid="2" '
        'transform="-.3 0 0 0 .3 0 0 0 2 5 2 -1"/></components></object>'
    )
    settings = (
        '<config><object id="1"><metadata key="name" value="Spacer"/><part id="2" '
        'subtype="normal_part"/><part id="2" subtype="negative_part"/></object></config>'
    )
    others = {"Metadata/model_settings.config": settings}
    (body,) = read_bodies("a.3mf", bracket.zipped(bracket.three_mf_model(objects), others))
    assert (area(body), volume(body)) == pytest.approx((702, 910))
    assert body.name == "Spacer"


def test_a_negative_volume_in_an_open_part_is_a_warning():
    vertices, faces = cube([0, 0, 0], 10)
    volumes = [("ModelPart", vertices, faces[1:]), ("NegativeVolume", *cube([2, 2, 2], 20))]
    mesh = read_model("a.3mf", prusa_project(volumes))
    assert area(mesh) == pytest.approx(550)
    assert "not subtracted" in mesh.warnings[0]


NAMED_TWICE = {
    "a.gltf": bracket.gltf(
        [{"name": "kit", "children": [1, 2]}, {"name": "arm", "mesh": 0}, {"mesh": 0}]
    ),
    "a.3mf": bracket.zipped(
        bracket.three_mf_model(
            PART.replace('id="1"', 'id="1" name=" arm&#10;"'), '<item objectid="1"/>' * 2
        )
    ),
    "a.dae": bracket.collada(
        VERTICES, POLYGONS, '<node name="arm"><instance_geometry url="#g"/></node>' * 2
    ),
    "a.fbx": bracket.ascii_fbx(VERTICES, POLYGONS, [("", 0), ("", 0)]).replace(b"::g", b"::arm")[
        :-2
    ]
    + b'C: "OO",9007199254740993,1 }',
    "a.wrl": bracket.vrml(VERTICES, POLYGONS).replace(b"DEF part", b"DEF arm") + b"USE arm",
}


@pytest.mark.parametrize("name", NAMED_TWICE)
def test_a_body_has_the_name_and_quantity_that_its_file_gives(name):
    (body,) = read_bodies(name, NAMED_TWICE[name])
    assert (body.name, body.quantity) == ("arm", 2)


def test_a_3mf_beam_lattice_is_refused_by_name():
    part = PART.replace(
        "</mesh>", "<b:beamlattice><b:beams><b:beam/></b:beams></b:beamlattice></mesh>"
    )
    assert "beam lattice" in refusal("a.3mf", bracket.zipped(bracket.three_mf_model(part)))


@pytest.mark.parametrize(
    ("primitive", "expected"),
    [
        ("<polygons>INPUT<ph><p>0 1 2 3</p><h>4 5 6</h></ph></polygons>", 15.5),
        ("<polygons>INPUT<p>0 1 2 3</p><p>4 5 6</p></polygons>", 16.5),
        ("<trifans>INPUT<p>0 1 2 3</p></trifans>", 16),
        ("<tristrips>INPUT<p>0 1 3 2</p></tristrips>", 16),
        ("<triangles>INPUT<input semantic='NORMAL' offset='1'/><p>0 9 1 9 2 9</p></triangles>", 8),
    ],
)
def test_each_collada_primitive_is_read(primitive, expected):
    points = np.array([[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0], [1, 1, 0], [2, 1, 0], [1, 2, 0]])
    assert area(read_model("a.dae", bracket.collada(points, [], primitive=primitive))) == expected


def test_collada_follows_library_nodes_and_controllers():
    libraries = (
        '<node id="n"><instance_controller url="#c"/></node><controller id="c"><skin source="#g">'
        "<bind_shape_matrix>2 0 0 1 0 2 0 0 0 0 2 0 0 0 0 1</bind_shape_matrix></skin></controller>"
    )
    steps = "<translate>0 0 5</translate><rotate>0 0 1 90</rotate>"
    nodes = f'<node>{steps}<instance_node url="#n"/></node>'
    mesh = read_model("a.dae", bracket.collada(VERTICES, POLYGONS, nodes, libraries=libraries))
    assert box(mesh) == [-70, 1, 5, 0, 121, 45]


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
    assert box(read_model("a.wrl", b"#VRML V2.0 utf8\n" + scene)) == [0, -6, -1, 2, 0, 1]


def test_a_vrml_1_transform_lasts_until_its_separator_ends():
    scene = (
        b"Separator { Separator { Scale { scaleFactor 9 9 9 } } "
        b"Group { Translation { translation 5 0 0 } } Cube { depth 4 } }"
    )
    assert box(read_model("a.wrl", b"#VRML V1.0 ascii\n" + scene)) == [4, -1, -2, 6, 1, 2]


@pytest.mark.parametrize("scene", ['Inline { url "b.wrl" }', 'EXTERNPROTO P [] "b.wrl#P" P {}'])
def test_vrml_that_would_lose_a_part_is_refused_by_name(scene):
    assert scene.split()[0] in refusal("a.wrl", ordinary("wrl_plain.wrl") + scene.encode())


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
    assert box(read_model("a.fbx", bracket.ascii_fbx(VERTICES, POLYGONS, models))) == expected


def test_fbx_pivots_and_pre_rotations_apply():
    properties = fbx_properties(
        RotationActive=1, PreRotation="0,0,90", RotationPivot="60,0,0", GeometricTranslation="0,0,1"
    )
    mesh = read_model("a.fbx", bracket.ascii_fbx(VERTICES, POLYGONS, [(properties, 0)]))
    assert box(mesh) == [25, -60, 1, 60, 0, 21]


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


def test_a_gltf_nodes_morph_weights_override_those_of_its_mesh():
    primitive = {"attributes": {"POSITION": 0}, "indices": 1, "targets": [{"POSITION": 2}]}
    nodes = [{"mesh": 0, "children": [1]}, {"mesh": 0, "weights": [2]}]
    meshes = [{"primitives": [primitive], "weights": [1]}]
    bodies = read_bodies("a.gltf", bracket.gltf(nodes, [VERTICES], meshes=meshes))
    for body, scale in zip(bodies, (2000, 3000), strict=True):
        assert_bracket(body, scale)


def step_with(entities):
    return STEP.replace(b"ENDSEC;\nEND-ISO", entities.encode() + b"\nENDSEC;\nEND-ISO")


def step_placement(number, x):
    return (
        f"#{number + 1}=CARTESIAN_POINT('',({x}.,0.,0.));\n"
        f"#{number}=AXIS2_PLACEMENT_3D('',#{number + 1},$,$);\n"
    )


def test_step_inches_become_millimetres():
    content = step_with(
        "#400=(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.));\n"
        "#401=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#400);\n"
        "#402=DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);\n"
        "#403=(CONVERSION_BASED_UNIT('INCH',#401)LENGTH_UNIT()NAMED_UNIT(#402));"
    ).replace(b"((#359,", b"((#403,")
    assert_bracket(read_model("a.step", content), 25.4)


def test_a_step_assembly_places_each_copy():
    entities = step_placement(400, 0) + (
        "#410=PRODUCT('kit','kit','',(#365));\n#411=PRODUCT_DEFINITION_FORMATION('','',#410);\n"
        "#412=PRODUCT_DEFINITION('design','',#411,#368);\n#413=PRODUCT_DEFINITION_SHAPE('','',#412);\n"
        "#414=SHAPE_REPRESENTATION('',(#400,#500,#600),#362);\n"
        "#415=SHAPE_DEFINITION_REPRESENTATION(#413,#414);\n"
    )
    for n in (500, 600):
        entities += step_placement(n, n) + (
            f"#{n + 2}=NEXT_ASSEMBLY_USAGE_OCCURRENCE('{n}','','',#412,#369,$);\n"
            f"#{n + 3}=PRODUCT_DEFINITION_SHAPE('','',#{n + 2});\n"
            f"#{n + 4}=ITEM_DEFINED_TRANSFORMATION('','',#400,#{n});\n"
            f"#{n + 5}=(REPRESENTATION_RELATIONSHIP('','',#363,#414)"
            f"REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION(#{n + 4})"
            "SHAPE_REPRESENTATION_RELATIONSHIP());\n"
            f"#{n + 6}=CONTEXT_DEPENDENT_SHAPE_REPRESENTATION(#{n + 5},#{n + 3});\n"
        )
    content = step_with(entities).replace(b"(#358)", b"(#358,#400)")
    assert box(read_model("a.step", content)) == [500, 0, 0, 660, 35, 20]
    (body,) = read_bodies("a.step", content)
    assert_bracket(body)


def test_a_step_part_on_a_map_grid_keeps_its_shape():
    def moved(point):
        return point[1] + b"%f,%f,%f" % tuple(np.array(point[2].split(b","), float) + 5412345.678)

    mesh = read_model("a.step", re.sub(rb"(CARTESIAN_POINT\('',\()([^)]*)", moved, STEP))
    assert_bracket(mesh)
    assert mesh.vertices.min(axis=0) == pytest.approx([5412345.678] * 3, abs=1)


def test_step_is_refused_for_missing_geometry_but_not_for_a_missing_style():
    assert "#200 is missing" in refusal("a.step", STEP.replace(b"#200=", b"#999="))
    content = step_with("#400=STYLED_ITEM('Ann's #7',(#999),#358);")
    assert_bracket(read_model("a.step", content.replace(b"BREP('bracket'", b"BREP('Ann's #777'")))


def test_step_and_collada_that_name_other_files_are_refused():
    assert "external files" in refusal(
        "a.step", step_with("#400 = DOCUMENT_FILE /**/ ('b.step','','',#1,'','');")
    )
    nodes = '<node><instance_geometry url="b.dae#g"/></node>'
    assert "another file" in refusal("a.dae", bracket.collada(VERTICES, POLYGONS, nodes))


def _doubling(levels, last):
    """Each format's scene in which level n holds level n + 1 twice, and the last holds `last`."""
    links = [(n, n + 1) for n in range(2, levels + 2)] + [(levels + 2, last)]
    components = "".join(
        f'<object id="{n}"><components>'
        + f'<component objectid="{m}"/>' * 2
        + "</components></object>"
        for n, m in links
    )
    library = "".join(
        f'<node id="{n}">' + f'<instance_node url="#{m}"/>' * 2 + "</node>" for n, m in links
    )
    library += '<node id="1"><instance_geometry url="#g"/></node>'
    usages = [
        f"#{9000 + 2 * n + k}=NEXT_ASSEMBLY_USAGE_OCCURRENCE('','','',#{n},#{m},$);"
        for n, m in links
        for k in (0, 1)
    ]
    return {
        "a.gltf": bracket.gltf(
            [{"children": [2]}, {"mesh": 0}] + [{"children": [m, m]} for _, m in links]
        ),
        "a.3mf": bracket.zipped(bracket.three_mf_model(PART + components, '<item objectid="2"/>')),
        "a.dae": bracket.collada(
            VERTICES, POLYGONS, '<instance_node url="#2"/>', libraries=library
        ),
        "a.step": step_with("\n".join(usages)),
    }


@pytest.mark.parametrize("name", ["a.gltf", "a.3mf", "a.dae", "a.step"])
@pytest.mark.parametrize(
    ("levels", "last", "cause"), [(3, 2, "cycle"), (60, 1, "instances"), (900, 1, "nesting")]
)
def test_endless_scenes_are_refused_before_they_are_built(name, levels, last, cause):
    assert cause in refusal(name, _doubling(levels, last)[name])


def test_endless_vrml_and_fbx_scenes_are_refused():
    doubling = "".join(f"DEF n{n + 1} Group {{ children [USE n{n} USE n{n}] }}" for n in range(60))
    for scene, cause in [
        ("DEF a Group { children USE a }", "cycle"),
        ("DEF n0 Shape { geometry Box {} }" + doubling, "instances"),
        ("PROTO a [] {" * 900, "nesting"),
        ("Group { children [" * 900, "nesting"),
    ]:
        assert cause in refusal("a.wrl", f"#VRML V2.0 utf8\n{scene}".encode())
    assert "cycle" in refusal("a.fbx", bracket.ascii_fbx(VERTICES, POLYGONS, [("", 2), ("", 1)]))
