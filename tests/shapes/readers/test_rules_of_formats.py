"""The rules that docs/design/reading.md states for several formats, in each that it names.

Those about text, padding and polygons are in test_faults_in_every_format.py.
"""

import io
import re
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
from OCP.BRep import BRep_Builder
from OCP.BRepBuilderAPI import BRepBuilderAPI_MakeEdge
from OCP.gp import gp_Pnt, gp_Trsf, gp_Vec
from OCP.STEPControl import STEPControl_Reader
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Compound

from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.formats import FORMATS, suffix_of
from tests.shapes.readers import bracket, solids
from tests.shapes.readers.bracket import (
    AREA,
    FILES,
    POLYGONS,
    STEP,
    TRIANGLES,
    VERTICES,
    area,
    assert_bracket,
    bounds,
    read_bodies,
    usd_mesh,
    usda,
)

MILLIMETRES = [0.001] * 3  # a glTF node's scale
VRML, X3D = bracket.vrml(VERTICES, POLYGONS), bracket.x3d(VERTICES, POLYGONS)
NO_SCENES = {FORMATS[suffix] for suffix in (".stl", ".obj", ".off", ".ply")}


def solid_at(x):
    reader, motion = STEPControl_Reader(), gp_Trsf()
    reader.ReadStream("", io.BytesIO(STEP))
    reader.TransferRoots()
    motion.SetTranslation(gp_Vec(x, 0, 0))
    return reader.OneShape().Moved(TopLoc_Location(motion))


def compound(*shapes):
    BRep_Builder().MakeCompound(whole := TopoDS_Compound())
    for shape in shapes:
        BRep_Builder().Add(whole, shape)
    return whole


def cad_files(shape):
    with tempfile.TemporaryDirectory() as folder:
        step = solids.step_assembly(Path(folder, "a.step"), {"part": (shape, 1)})
        iges = solids.iges(Path(folder, "a.igs"), shape, as_solid=True)
    objects = {"Part": ("Part::Feature", {"Shape": '<Part file="a.brp"/>'})}
    freecad = solids.freecad(objects, {"a.brp": solids.brep(shape)})
    return {"a.step": step, "a.igs": iges, "a.brep": solids.brep(shape), "a.FCStd": freecad}


def x3d_with(nodes):
    return X3D.replace(b"<Shape>", b"<Shape DEF='part'>").replace(b"</Scene>", nodes + b"</Scene>")


def three_mf(objects, *items):
    return bracket.zipped(bracket.three_mf_model(objects, *items))


def with_a_copy_at(x):
    """The bracket at the origin, and again `x` further along, in each format that has scenes."""
    instance = '<instance_geometry url="#g"/>'
    moved_fbx = f'P: "Lcl Translation", "Lcl Translation", "", "A",{x},0,0'
    track = bracket.chunk_3ds(0xB020, struct.pack("<10xI6x3f", 1, x, 0, 0))
    return cad_files(compound(solid_at(0), solid_at(x))) | {
        "a.gltf": bracket.gltf(
            [
                {"children": [1, 2], "scale": MILLIMETRES},
                {"mesh": 0},
                {"mesh": 0, "translation": [x, 0, 0]},
            ]
        ),
        "a.3mf": three_mf(
            bracket.PART,
            f'<item objectid="1"/><item objectid="1" transform="1 0 0 0 1 0 0 0 1 {x} 0 0"/>',
        ),
        "a.dae": bracket.collada(
            VERTICES,
            POLYGONS,
            f"<node>{instance}</node><node><translate>{x} 0 0</translate>{instance}</node>",
        ),
        "a.fbx": bracket.ascii_fbx(VERTICES, POLYGONS, [("", 0), (moved_fbx, 0)]).replace(
            b"Connections: {", b'Connections: {\nC: "OO",9007199254740993,1'
        ),
        "a.usda": usda(
            f'{usd_mesh()}\ndef "b" (references = </bracket>) {{\n{bracket.usd_moved(x)}}}'
        ),
        "a.amf": bracket.amf(VERTICES, TRIANGLES).replace(
            b"</amf>",
            b"<constellation id='1'><instance objectid='0'/><instance objectid='0'>"
            b"<deltax>%r</deltax></instance></constellation></amf>" % x,
        ),
        "a.3ds": bracket.three_ds(
            [bracket.mesh_3ds(b"a")], [bracket.node_3ds(b"a"), bracket.node_3ds(b"a", track)]
        ),
        "a.wrl": VRML + b"Transform { translation %r 0 0 children USE part }" % x,
        "a.x3d": x3d_with(b"<Transform translation='%r 0 0'><Shape USE='part'/></Transform>" % x),
    }


def assert_each(files):
    for name, content in files.items():
        try:
            assert_bracket(read_model(name, content))
        except AssertionError as error:
            error.add_note(name)
            raise


@pytest.mark.parametrize("x", [100, 5412345.5], ids=["near", "on a map grid"])
def test_scenes_are_flattened_and_keep_their_precision(x):
    files = with_a_copy_at(x)
    assert {FORMATS[suffix_of(name)] for name in files} == set(FORMATS.values()) - NO_SCENES
    for name, content in files.items():
        mesh = read_model(name, content)
        assert bounds(mesh) == [0, 0, 0, x + 60, 35, 20], name
        assert area(mesh) == pytest.approx(2 * AREA), name


@pytest.mark.parametrize("axis", "YZ")
def test_a_declared_up_axis_turns_nothing(axis):
    setting = b'GlobalSettings: {\nProperties70: {\nP: "UpAxis", "int", "", "",%d\n}\n}\nObjects:'
    assert_each(
        {
            "a.dae": bracket.collada(VERTICES, POLYGONS).replace(
                b"</asset>", b"<up_axis>%b_UP</up_axis></asset>" % axis.encode()
            ),
            "a.fbx": bracket.ascii_fbx(VERTICES, POLYGONS).replace(
                b"Objects:", setting % "XYZ".index(axis)
            ),
            "a.usda": usda(usd_mesh(), f'metersPerUnit = 0.001\nupAxis = "{axis}"'),
        }
    )


def test_what_a_file_hides_is_left_out():
    both = with_a_copy_at(100)
    blanked = re.compile(rb"(?ms)(.*^ {5}186.{56})..(?=\d{6}D)")  # the last solid's status
    hiding = b"#9000=INVISIBILITY((#9001));#9001=STYLED_ITEM('',(),%b);ENDSEC;\nEND-ISO"
    last_solid = re.findall(rb"(#\d+) = MANIFOLD_SOLID", both["a.step"])[-1]
    objects = {
        "Shown": ("Part::Feature", {"Shape": '<Part file="a"/>'}),
        "Hidden": ("Part::Feature", {"Shape": '<Part file="a"/>'}),
    }
    views = {"Hidden": {"Visibility": '<Bool value="false"/>'}}
    hidden_node = {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}}
    assert_each(
        {
            "a.step": both["a.step"].replace(b"ENDSEC;\nEND-ISO", hiding % last_solid),
            "a.igs": blanked.sub(rb"\g<1>01", both["a.igs"]),
            "a.FCStd": solids.freecad(objects, {"a": solids.brep(solid_at(0))}, views),
            "a.gltf": bracket.gltf(
                [{"mesh": 0, "children": [1], "scale": MILLIMETRES}, hidden_node]
            ),
            "a.fbx": both["a.fbx"].replace(b'P: "Lcl', b'P: "Visibility", "", "", "A",0\nP: "Lcl'),
            "a.usda": both["a.usda"].replace(
                b"double3", b'token visibility = "invisible"\ndouble3'
            ),
            "a.3ds": bracket.three_ds(
                [bracket.mesh_3ds(b"a"), bracket.mesh_3ds(b"b", flags=bracket.chunk_3ds(0x4010))]
            ),
            "a.wrl": VRML + b"Switch { choice USE part }",
            "a.x3d": both["a.x3d"].replace(b"<Transform", b"<Transform visible='false'"),
        }
    )


def test_the_finest_level_of_detail_counts():
    coarser = {"extensions": {"MSFT_lod": {"ids": [1]}}}
    group = bracket.ascii_fbx(VERTICES, POLYGONS, [("", 0), ("", 1), ("", 1)])
    assert_each(
        {
            "a.gltf": bracket.gltf([{"mesh": 0, "scale": MILLIMETRES} | coarser, {"mesh": 0}]),
            "a.fbx": group.replace(b'"Model::m", "Mesh"', b'"Model::m", "LodGroup"', 1).replace(
                b"Connections: {", b'Connections: {\nC: "OO",9007199254740993,2'
            ),
            "a.wrl": VRML.replace(b"DEF part", b"LOD { level [") + b"Shape { geometry Box {} } ] }",
            "a.x3d": x3d_with(b"<Shape><Box/></Shape></LOD>").replace(b"<Scene>", b"<Scene><LOD>"),
        }
    )


def test_a_skinned_mesh_is_in_its_bind_pose():
    """Each file has one joint, which is bound at the origin and posed elsewhere."""
    binding = """{
        rel skel:skeleton = </a/bones>
        int[] primvars:skel:jointIndices = [0] (interpolation = "constant")
        float[] primvars:skel:jointWeights = [1] (interpolation = "constant")"""
    skeleton = f"""def SkelRoot "a" {{
        def Skeleton "bones" {{
            uniform token[] joints = ["j"]
            uniform matrix4d[] bindTransforms = [((1,0,0,0), (0,1,0,0), (0,0,1,0), (0,0,0,1))]
            uniform matrix4d[] restTransforms = [((2,0,0,0), (0,1,0,0), (0,0,1,0), (0,0,0,1))]
        }}
        {usd_mesh().replace("{", binding, 1)}
    }}"""
    controller = "<library_controllers><controller id='c'><skin source='#g'/></controller>"
    nodes = (
        "<node id='j' type='JOINT'><scale>2 1 1</scale></node>"
        "<node><instance_controller url='#c'><skeleton>#j</skeleton></instance_controller></node>"
    )
    joint = 'P: "Lcl Scaling", "Lcl Scaling", "", "A",2,1,1'
    deformers = b'Deformer: 7, "Deformer::", "Skin" {\n}\nDeformer: 8, "Sub::", "Cluster" {\n}\n'
    links = b'C: "OO",7,9007199254740993\nC: "OO",8,7\nC: "OO",1,8\n'
    fbx = bracket.ascii_fbx(VERTICES, POLYGONS, [(joint, 0), ("", 0)])
    assert_each(
        {
            "a.usda": usda(skeleton),
            "a.dae": bracket.collada(
                VERTICES, POLYGONS, nodes, libraries=f"{controller}</library_controllers>"
            ),
            "a.fbx": fbx.replace(
                b"}\nConnections: {\n", deformers + b"}\nConnections: {\n" + links
            ),
        }
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e31])
def test_stray_vertices_and_triangles_that_are_points_or_out_of_bounds_are_dropped(bad):
    vertices = np.vstack([VERTICES, [1e6, 0, 0], [0, bad, 0], [2e6, 0, 0]])
    triangles = [*TRIANGLES, [0, 20, 21], [22, 22, 22]]
    mesh = {"primitives": [{"attributes": {"POSITION": 2}, "indices": 3}]}
    arrays = [vertices, np.array(triangles, "<u4").reshape(-1, 1)]
    files = {name: write(vertices, triangles) for name, write in bracket.WRITERS.items()} | {
        "a.gltf": bracket.gltf([{"mesh": 0, "scale": MILLIMETRES}], arrays, meshes=[mesh]),
        "a.3mf": three_mf(f'<object id="1">{bracket.three_mf_mesh(vertices, triangles)}</object>'),
        "a.amf": bracket.amf(vertices, triangles),
        "a.usda": usda(usd_mesh(vertices, triangles)),
        "a.3ds": bracket.three_ds([bracket.mesh_3ds(b"a", vertices, triangles)]),
    }
    if bad == 1e31:  # in metres, the limit is on the file's own numbers
        del files["a.gltf"]
    assert {FORMATS[suffix_of(name)] for name in files} >= {
        each for each in FORMATS.values() if not each.is_brep and each != FORMATS[".gltf"]
    }
    assert_each(files)


def test_lines_are_dropped():
    far = np.vstack([VERTICES, [900, 0, 0]])
    edge = BRepBuilderAPI_MakeEdge(gp_Pnt(), gp_Pnt(900, 0, 0)).Edge()
    primitives = [
        {"attributes": {"POSITION": 0}, "indices": 1},
        {"attributes": {"POSITION": 2}, "mode": 3},
    ]
    line = b"coord Coordinate { point [0 0 0, 900 0 0] } coordIndex [0 1]"
    curve = 'def BasisCurves "c" {\npoint3f[] points = [(0, 0, 0), (900, 0, 0)]\n}'
    assert_each(
        cad_files(compound(solid_at(0), edge))
        | {
            name: write(far, [*POLYGONS, [0, 20]])
            for name, write in bracket.WRITERS.items()
            if name != "ascii.stl"
        }
        | {
            "lines.obj": bracket.obj(far, POLYGONS) + b"l 1 21\np 21\n",
            "lines.dae": bracket.collada(far, POLYGONS).replace(
                b"</mesh>",
                b"<lines><input semantic='VERTEX' source='#v'/><p>0 20</p></lines></mesh>",
            ),
            "lines.wrl": VRML + b"Shape { geometry IndexedLineSet { %b } }" % line,
            "lines.x3d": x3d_with(
                b"<Shape><PointSet><Coordinate point='900 0 0'/></PointSet></Shape>"
            ),
            "a.gltf": bracket.gltf(
                [{"mesh": 0, "scale": MILLIMETRES}], [far], meshes=[{"primitives": primitives}]
            ),
            "a.usda": usda(f"{usd_mesh()}\n{curve}"),
        }
    )


def named(name):
    """The bracket under a name, in each format that has names. `name` is written as it is."""
    three = (
        bracket.three_mf_model(bracket.PART).encode().replace(b'id="1">', b'id="1" name="NAME">')
    )
    document = (
        '<D><ObjectData><Object name="A"><Properties><Property name="Label"><S value="NAME"/>'
    )
    document += '</Property><Property name="Shape"><P file="a"/></Property></Properties></Object>'
    node = "<node name='NAME'><instance_geometry url='#g'/></node>"
    texts = {
        "a.obj": b"o NAME\n" + bracket.obj(VERTICES, POLYGONS),
        "a.stl": bracket.ascii_stl(VERTICES, TRIANGLES).replace(b"part", b"NAME"),
        "a.step": STEP.replace(b"'bracket'", b"'NAME'"),
        "a.gltf": bracket.gltf([{"mesh": 0, "scale": MILLIMETRES, "name": "NAME"}]),
        "a.dae": bracket.collada(VERTICES, POLYGONS, node),
        "a.fbx": bracket.ascii_fbx(VERTICES, POLYGONS).replace(b"::m", b"::NAME"),
        "a.usda": usda(usd_mesh().replace("{", '(displayName = "NAME") {', 1)),
        "a.amf": bracket.amf(VERTICES, TRIANGLES).replace(b">part<", b">NAME<"),
        "a.wrl": VRML.replace(b"part", b"NAME"),
        "a.x3d": X3D.replace(b"<Shape>", b"<Shape DEF='NAME'>"),
    }
    iges = cad_files(solid_at(0))["a.igs"]
    return {file: text.replace(b"NAME", name) for file, text in texts.items()} | {
        "a.3mf": bracket.zipped(three.replace(b"NAME", name)),
        "a.3ds": bracket.three_ds([bracket.mesh_3ds(name)]),
        "a.igs": re.sub(rb"(?m)^( {5}186.{48}) {8}( {7}0D)", rb"\g<1>%8b\2" % name, iges),
        "a.FCStd": bracket.zipped(
            "",
            {
                "Document.xml": f"{document}</ObjectData></D>".encode().replace(b"NAME", name),
                "a": (FILES / "written" / "bracket.brep").read_bytes(),
            },
        ),
    }


def test_a_name_may_be_in_any_code_page():
    for file, content in named(b"Tr\xe4ger").items():
        (body,) = read_bodies(file, content)
        assert_bracket(body)
        assert file in ("a.obj", "a.stl") or re.fullmatch("Tr.ger", body.name), file


def test_a_name_in_xml_may_have_an_ampersand_or_an_angle_bracket():
    files = named(b"a&b<3")
    for file in ("a.3mf", "a.dae", "a.amf", "a.x3d", "a.FCStd"):
        assert read_bodies(file, files[file])[0].name == "a&b<3", file


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode() + bytes(700),
    ],
)
def test_iges_may_have_any_encoding_line_ends_and_padding(resave):
    assert_bracket(read_model("a.igs", resave(cad_files(solid_at(0))["a.igs"].decode())))
