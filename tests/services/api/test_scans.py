import numpy as np
import pytest

import meshdex
from meshdex_shapes.generate.solids import box, translate
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.kernels.vec3 import transform_points
from meshdex_shapes.partial import damage
from tests.models import write_model
from tests.tables import frame_of, things

FAMILIES = "animal", "mug", "chair"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    with meshdex.open(str(folder / "db.meshdex")) as shapes:
        meshes = things() | {"block": box((150, 100, 60))}
        shapes.add([write_model(folder / f"{name}.stl", mesh) for name, mesh in meshes.items()])
        shapes.update("animal.stl", {"alive": True})
        yield shapes


def misplacement(hit, family, pose):
    """In millimetres, at the most."""
    vertices = things()[family].vertices
    seen = transform_points(pose, vertices / 1000)
    return np.abs(transform_points(np.reshape(hit.transform, (4, 4)), seen) - vertices).max()


def test_a_loose_box_finds_its_thing_in_other_units_and_places_it(shapes):
    frame = frame_of(*FAMILIES)
    first, *others = shapes.search(frame.boxed(0, np.random.default_rng(0)))
    assert (first.id, first.found, first.size_ratio) == ("animal.stl", True, pytest.approx(1000))
    assert misplacement(first, "animal", frame.poses[0]) < 15
    assert len(others) == 9
    assert not any(hit.found for hit in others)


def test_nothing_is_found_for_a_thing_that_is_left_out(shapes):
    points = frame_of(*FAMILIES).boxed(0, np.random.default_rng(0))
    hits = shapes.search(points, where="alive!=true")
    assert hits
    assert not any(hit.found for hit in hits)
    assert shapes.search(points, where="shape.triangles<2") == []
    assert shapes.search(points, size_within=0.1) == []


def test_a_frame_gives_what_stands_in_it_and_a_shape_that_is_there_twice_comes_twice(shapes):
    frame = frame_of("animal", "chair", "animal")
    found = [hit for hit in shapes.search(frame.cloud(), match="contents") if hit.found]
    assert sorted(hit.id for hit in found) == ["animal.stl", "animal.stl", "chair.stl"]
    for pose in frame.poses[[0, 2]]:
        assert min(misplacement(hit, "animal", pose) for hit in found) < 15


def test_a_scan_that_was_merged_from_all_sides_may_have_a_table_too(shapes):
    animal = things()["animal"]
    standing = translate(animal, (0, 0, -animal.vertices[:, 2].min()))
    rng, middle = np.random.default_rng(0), standing.vertices.mean(axis=0) * (1, 1, 0)
    scene = merge_meshes([standing, box((300, 300, 0.01), middle)])
    points = damage.random_points(scene, rng, 30_000) + rng.normal(scale=0.3, size=(30_000, 3))
    for match in ("part", "contents"):
        first = shapes.search(points, match=match)[0]
        assert (first.id, first.found) == ("animal.stl", True)


@pytest.mark.parametrize("match", ["part", "contents"])
def test_a_flat_patch_and_a_line_are_found_on_nothing(shapes, match):
    rng = np.random.default_rng(0)
    patch = rng.uniform(0, 40, (3000, 3)) * (1, 1, 0.002)
    hits = shapes.search(patch, match=match)
    assert not any(hit.found for hit in hits)
    assert match == "contents" or any(hit.plain for hit in hits)
    assert not any(hit.found for hit in shapes.search(patch * (1, 0, 0), match=match))
