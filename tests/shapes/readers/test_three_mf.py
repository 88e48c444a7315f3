import numpy as np
import pytest
import trimesh

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    PART,
    TRIANGLES,
    VERTICES,
    area,
    assert_bracket,
    read_bodies,
    refusal,
    volume,
)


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


def test_a_prusa_negative_volume_spares_the_parts_after_it():
    volumes = [
        ("ModelPart", *cube([0, 0, 0], 10)),
        ("NegativeVolume", *cube([5, -5, -5], 40)),
        ("ModelPart", *cube([20, 0, 0], 2)),
        ("NegativeVolume", *cube([-1, -1, 1], 40)),
    ]
    assert volume(read_model("a.3mf", prusa_project(volumes))) == pytest.approx(50 + 4)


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


def test_a_3mf_beam_lattice_is_refused_by_name():
    part = PART.replace(
        "</mesh>", "<b:beamlattice><b:beams><b:beam/></b:beams></b:beamlattice></mesh>"
    )
    assert "beam lattice" in refusal("a.3mf", bracket.zipped(bracket.three_mf_model(part)))
