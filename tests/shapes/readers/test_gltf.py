import math

import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    VERTICES,
    VOLUME,
    assert_bracket,
    bounds,
    read_bodies,
    refusal,
    volume,
)

QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


def test_gltf_scales_then_turns_then_moves_and_mirrors_keep_their_outside():
    child = {"mesh": 0, "scale": [-2, 1, 1], "rotation": QUARTER_TURN, "translation": [0, 0, 5]}
    mesh = read_model("a.gltf", bracket.gltf([{"scale": [0.001] * 3, "children": [1]}, child]))
    assert bounds(mesh) == [-35, -120, 5, 0, 0, 25]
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
    assert bounds(read_model("a.gltf", content)) == [0, 0, 0, 60_000, 35_000, 20_000]


def test_gltf_meshes_of_two_skeletons_stay_apart():
    nodes = [
        {"children": [1, 2, 5, 6]},
        {"children": [3]},
        {"children": [4], "translation": [500, 0, 0]},
        *[{}, {}, {"mesh": 0, "skin": 0}, {"mesh": 0, "skin": 1}],
    ]
    content = bracket.gltf(nodes, skins=[{"joints": [3]}, {"joints": [4]}])
    assert bounds(read_model("a.gltf", content)) == [0, 0, 0, 560_000, 35_000, 20_000]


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


def test_a_gltf_nodes_morph_weights_override_those_of_its_mesh():
    primitive = {"attributes": {"POSITION": 0}, "indices": 1, "targets": [{"POSITION": 2}]}
    nodes = [{"mesh": 0, "children": [1]}, {"mesh": 0, "weights": [2]}]
    meshes = [{"primitives": [primitive], "weights": [1]}]
    bodies = read_bodies("a.gltf", bracket.gltf(nodes, [VERTICES], meshes=meshes))
    for body, scale in zip(bodies, (2000, 3000), strict=True):
        assert_bracket(body, scale)
