"""One assembly in several formats, with mirrored twins and a part that is used twice."""

import numpy as np
import trimesh
from manifold3d import Manifold
from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeCylinder
from OCP.gp import gp_Ax2, gp_Dir, gp_Pnt, gp_Trsf, gp_Vec
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_DocumentTool

from tests.shapes.machined import mesh
from tests.shapes.readers.bracket import three_mf_mesh, three_mf_model, zipped
from tests.shapes.readers.solids import new_document

# Each part is a block about the origin with a blind hole from above: its sides, then the hole's
# x, y and radius.
PARTS = {
    "left": ((60, 35, 12), (15, 8, 6)),
    "plate": ((50, 50, 4), (0, 0, 5)),
    "right": ((60, 35, 12), (15, -8, 6)),
    "bush": ((9, 10, 30), (0, 0, 3)),
}
USES = ("left", "plate", "right", "left", "bush")  # 100 apart along x


def part(name, sides=24):
    (size, (x, y, radius)) = PARTS[name]
    hole = Manifold.cylinder(size[2], radius, -1, sides).translate((x, y, 0))
    return mesh(Manifold.cube(size, True) - hole)


def which_part(body):
    """The name of the part that a mesh is, at any scale and wherever it lies."""
    low, high = body.vertices.min(axis=0), body.vertices.max(axis=0)
    points = (body.vertices - (low + high) / 2) / (high - low)
    floor = points[abs(points[:, 2]) < 0.01]
    found = [*(high - low)[1:] / (high - low)[0], (floor[:, 1].min() + floor[:, 1].max()) / 2]
    for name, ((x, y, z), hole) in PARTS.items():
        if np.allclose(found, (y / x, z / x, hole[1] / y), atol=0.02):
            return name
    raise AssertionError(f"no part has the proportions {found}")


def as_step(path, uses=USES):
    document = new_document()
    tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    assembly, labels = tool.NewShape(), {}
    for name in dict.fromkeys(uses):
        size, (x, y, radius) = PARTS[name]
        block = BRepPrimAPI_MakeBox(gp_Pnt(*(-side / 2 for side in size)), *size).Shape()
        hole = BRepPrimAPI_MakeCylinder(gp_Ax2(gp_Pnt(x, y, 0), gp_Dir(0, 0, 1)), radius, size[2])
        labels[name] = tool.AddShape(BRepAlgoAPI_Cut(block, hole.Shape()).Shape(), False)
    for place, name in enumerate(uses):
        motion = gp_Trsf()
        motion.SetTranslation(gp_Vec(100 * place, 0, 0))
        tool.AddComponent(assembly, labels[name], TopLoc_Location(motion))
    tool.UpdateAssemblies()
    STEPCAFControl_Writer().Perform(document, str(path))


def as_glb(path, uses=USES):
    scene = trimesh.Scene({name: part(name).to_trimesh() for name in dict.fromkeys(uses)})
    scene.graph.clear()
    for place, name in enumerate(uses):
        scene.graph.update(f"node{place}", translation=(100 * place, 0, 0), geometry=name)
    path.write_bytes(scene.export(file_type="glb"))


def as_3mf(path, uses=USES):
    numbers = {name: number for number, name in enumerate(dict.fromkeys(uses), 1)}
    objects = "".join(
        f'<object id="{number}">{three_mf_mesh(part(name).vertices, part(name).faces)}</object>'
        for name, number in numbers.items()
    )
    items = "".join(
        f'<item objectid="{numbers[name]}" transform="1 0 0 0 1 0 0 0 1 {100 * place} 0 0"/>'
        for place, name in enumerate(uses)
    )
    path.write_bytes(zipped(three_mf_model(objects, items)))


def as_fbx(path, uses=USES):
    """In centimetres, after a hidden copy of the plate that is half as large."""
    placed = [
        (np.add(part(name).vertices, (100 * n, 0, 0)), part(name).faces)
        for n, name in enumerate(uses)
    ]
    objects = links = ""
    for number, (vertices, faces) in enumerate([(placed[1][0] / 2, placed[1][1]), *placed], 1):
        corners = np.column_stack([faces[:, :2], ~faces[:, 2]])
        objects += f"""Geometry: {100 + number}, "Geometry::", "Mesh" {{
Vertices: *{vertices.size} {{ a: {",".join(map(str, vertices.ravel()))} }}
PolygonVertexIndex: *{corners.size} {{ a: {",".join(map(str, corners.ravel()))} }}
}}
Model: {number}, "Model::", "Mesh" {{
Properties70: {{
P: "Visibility", "", "", "",{int(number > 1)}
}}
}}
"""
        links += f'C: "OO",{number},0\nC: "OO",{100 + number},{number}\n'
    path.write_text(f"""; FBX 7.4.0 project file
GlobalSettings: {{ Properties70: {{ P: "UnitScaleFactor", "", "", "",1 }} }}
Objects: {{
{objects}}}
Connections: {{
{links}}}
""")


WRITERS = {"a.step": as_step, "a.glb": as_glb, "a.3mf": as_3mf, "a.fbx": as_fbx}
