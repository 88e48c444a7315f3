import numpy as np
import pytest
import trimesh

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.search.methods import BEST
from meshdex_index.settings import Settings
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated, scaled
from tests.shapes.machined import bracket, elsewhere, mesh, rod


def left_hand_bracket():
    boxes = [((40, 10, 6), (20, 5, 3)), ((8, 25, 6), (4, 22.5, 3)), ((6, 6, 14), (36, 4, 13))]
    joined = trimesh.util.concatenate(
        [trimesh.creation.box(s).apply_translation(at) for s, at in boxes]
    )
    return perturb.Mesh(np.array(joined.vertices), np.array(joined.faces, np.int32))


def test_groups_hold_copies_and_the_other_kinds_only_when_asked(shapes):
    rng, part = np.random.default_rng(0), left_hand_bracket()
    copies = {
        "a": part,
        "b twin": part,
        "c moved": perturb.random_motion(part, rng),
        "d remeshed": perturb.subdivide(part),
        "e larger": scaled(part, 1.5),
        "f mirrored": perturb.mirror(part),
        "g stretched": scaled(part, (1.015, 1, 1)),
    }
    add_all(shapes, {**copies, **{"z" + s.name: s.mesh for s in generated(8)}})
    (group,) = shapes.duplicates()
    assert (group.ids, group.verdicts) == (
        list(copies)[:4],
        ["", "identical file", "same shape", "same shape"],
    )
    (group,) = shapes.duplicates(mirrored=True)
    assert group.ids[4:] == ["f mirrored"]
    (group,) = shapes.duplicates(rescaled=True, mirrored=True, near_variants=True)
    assert group.verdicts[4:] == ["rescaled", "mirrored", "near variant"]
    assert len(shapes) == 15


def test_small_differences_do_not_chain_unlike_shapes_together(local):
    for step in range(12):
        local.add(scaled(left_hand_bracket(), (1.02**step, 1, 1)), id=f"{step:02}")
    groups = local.duplicates(near_variants=True)
    assert len(groups) > 1
    for group in groups:
        assert all(local.compare(group.ids[0], i).verdict == "near variant" for i in group.ids[1:])


def test_many_mirror_images_do_not_hide_a_copy(local):
    left = mesh(bracket())
    for name, part, count in (("left", left, 6), ("right", perturb.mirror(left), 12)):
        for seed in range(count):
            local.add(elsewhere(part, seed), id=f"{name} {seed}")
    assert [len(group.ids) for group in local.duplicates()] == [6, 12]


@pytest.fixture
def local(tmp_path):
    """For what neither the catalog nor the connection bears on."""
    with meshdex.open(tmp_path / "db") as shapes:
        yield shapes


def add_all(shapes, models):
    for shape_id, model in models.items():
        shapes.add(model, id=shape_id, wait=False)
    for job in shapes.jobs.list():
        shapes.jobs.wait(job.id)


def bolt(length, sides=48):
    return mesh(rod(length, 4, sides, at=(0, 0, -length / 2)) + rod(5, 7.5, 6))


def test_a_remeshed_bolt_is_told_from_its_close_variants(shapes):
    add_all(shapes, {f"bolt {n:02}": bolt(60 + n / 5) for n in range(2, 10)})
    remeshed = elsewhere(bolt(61.4, 30))
    first, second = shapes.search(remeshed, k=2, verify=True)
    assert (first.id, first.verdict, second.verdict) == ("bolt 07", "same shape", "near variant")
    assert 0.09 < second.max_deviation < 0.25
    assert first.score > second.score
    assert not shapes.search(remeshed, k=1)[0].verdict

    add_all(shapes, {"a copy": remeshed, "z copy": elsewhere(bolt(60.4, 100))})
    assert [g.ids for g in shapes.duplicates()] == [["a copy", "bolt 07"], ["bolt 02", "z copy"]]
    assert [group.ids[0] for group in shapes.last_duplicates()] == ["a copy", "bolt 02"]
    assert [g.ids[0] for g in shapes.duplicates(where="shape.length<63")] == ["bolt 02"]
    distinct = [hit.id for hit in shapes.search(remeshed, k=20, distinct=True)]
    assert (len(distinct), distinct[0]) == (8, "a copy")


def test_a_large_copy_of_a_variant_goes_with_that_variant(local):
    plain = mesh(bracket())
    pricked = mesh(bracket() - rod(10, 0.02, 8, at=(0, -9, 0)))
    for name, part in (("a", plain), ("b", pricked)):
        finer = perturb.subdivide(part)
        add_all(local, {name: part, f"{name} 2": finer, f"{name} 3": perturb.subdivide(finer)})
    assert [g.ids for g in local.duplicates()] == [["a", "a 2", "a 3"], ["b", "b 2", "b 3"]]


def test_the_part_itself_comes_first_among_more_sizes_than_the_shortlist_holds(local, monkeypatch):
    monkeypatch.setattr(BEST, "_size", 8)
    monkeypatch.setattr("meshdex_index.search.copies_first._CROWD", 8)
    washer = rod(1.6, 8, 48) - rod(2, 4.2, 48)
    add_all(local, {f"{n:02}": scaled(mesh(washer), 1 + n / 1000) for n in range(10, 30)})
    query = elsewhere(scaled(mesh(rod(1.6, 8, 32) - rod(2, 4.2, 32)), 1.021))
    assert local.search(query, k=1)[0].id == "21"
    assert {hit.id for hit in local.search(id="21", k=2)} == {"20", "22"}


@pytest.mark.parametrize("part", [bracket, lambda sides: rod(1.6, 8, sides) - rod(2, 4.2, sides)])
def test_a_remeshed_copy_lies_within_the_reach_that_searches_rely_on(part):
    coarse, fine = (
        describe(each, ["shortlist"]) for each in (mesh(part(16)), elsewhere(mesh(part(128))))
    )
    gap = coarse.arrays["shortlist"].astype(float) - fine.arrays["shortlist"]
    assert np.linalg.norm(gap) < 0.75 * BEST._copy_reach


def test_the_very_file_comes_before_its_twins(local, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.stl").write_bytes(name.encode() + stl_bytes(mesh(bracket()))[1:])
        local.add(tmp_path / f"{name}.stl")
    hits = local.search(tmp_path / "c.stl", verify=True)
    assert [hit.verdict for hit in hits] == ["identical file", "same shape", "same shape"]
    assert local.search(tmp_path / "c.stl", k=1)[0].id == "c.stl"


def test_a_file_without_a_unit_is_grouped_with_the_part_in_millimetres(local, tmp_path):
    for name, factor, units in (("a", 1, "mm"), ("b", 1 / 25.4, None), ("c", 1 / 3, None)):
        (tmp_path / f"{name}.stl").write_bytes(
            stl_bytes(elsewhere(scaled(mesh(bracket()), factor)))
        )
        local.add(tmp_path / f"{name}.stl", units=units)
    (group,) = local.duplicates()
    assert (group.ids, group.verdicts) == (["a.stl", "b.stl"], ["", "same shape in other units"])


def test_one_collection_is_checked_against_another(tmp_path):
    with meshdex.open(tmp_path, "train") as train, meshdex.open(tmp_path, "test") as test:
        add_all(train, {"short": bolt(60), "long": bolt(80), "again": elsewhere(bolt(80))})
        add_all(test, {"leak": elsewhere(bolt(80, 32)), "new": bolt(60.2), "twice": bolt(60.2)})
        (group,) = test.duplicates(against="train")
        assert (group.ids, group.against) == (["leak", "again", "long"], "train")
        with pytest.raises(meshdex.NotFoundError):
            test.duplicates(against="absent")


@pytest.mark.parametrize("lost", ["a", "b"])
def test_a_lost_file_is_named_and_not_passed_over(tmp_path, lost):
    with meshdex.open(tmp_path) as shapes:
        add_all(shapes, {"a": left_hand_bracket(), "b": elsewhere(left_hand_bracket())})
        (stored,) = tmp_path.rglob(f"*{shapes.get(lost).sha256[8:]}*")
        stored.unlink()
        with pytest.raises(meshdex.MeshdexError, match=f"{lost} cannot be compared.*lost"):
            shapes.duplicates()


def test_a_read_only_key_gets_the_groups_without_a_job(tmp_path):
    keys = {"write_keys": ["w" * 32], "read_keys": ["r" * 32]}
    with Server(Settings(db=str(tmp_path)), ServeOptions(port=0, **keys)) as server:
        with meshdex.connect(server.address, api_key="w" * 32) as shapes:
            add_all(shapes, {"a": left_hand_bracket(), "b": left_hand_bracket()})
        with meshdex.connect(server.address, api_key="r" * 32) as shapes:
            assert [group.ids for group in shapes.duplicates()] == [["a", "b"]]
            assert {job.kind for job in shapes.jobs.list()} == {"add"}


def test_a_tolerance_groups_the_parts_that_could_replace_each_other(shapes):
    add_all(shapes, {"a": bolt(60), "b": bolt(60.08, 32), "c": bolt(59.92), "d": bolt(60.3)})
    assert shapes.duplicates() == []
    (group,) = shapes.duplicates(tolerance=0.1)
    assert (group.ids, group.verdicts) == (["a", "b"], ["", "within tolerance"])
    assert shapes.compare("a", "c", tolerance=0.1).verdict == "within tolerance"
    with pytest.raises(meshdex.InputError, match="tolerance"):
        shapes.compare("a", "c", tolerance=-1)


def test_verify_gives_the_figures_of_compare_and_compare_the_changes(shapes):
    add_all(shapes, {"longer": bolt(62), "larger": scaled(bolt(62), 3)})
    for hit in shapes.search(bolt(60), verify=True):
        found = shapes.compare(bolt(60), hit.id)
        assert (hit.verdict, hit.scale) == (found.verdict, found.scale)
        assert hit.max_deviation == found.max_deviation
    (change,) = shapes.compare(bolt(60), "longer").changes
    assert (change.kind, change.before, change.after) == ("face moved", 0, pytest.approx(2))
    assert change.position == pytest.approx((0, 0, -61), abs=0.01)
