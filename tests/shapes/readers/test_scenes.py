import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    PART,
    POLYGONS,
    VERTICES,
    assert_bracket,
    ordinary,
    read_bodies,
    refusal,
    step_with,
)
from tests.shapes.readers.test_gltf import QUARTER_TURN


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


def test_collada_that_names_another_file_is_refused():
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
