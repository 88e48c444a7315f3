import numpy as np
import trimesh

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry import perturb
from tests.models import generated, scaled
from tests.shapes.machined import bracket, elsewhere, mesh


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
    for shape_id, model in {**copies, **{"z" + s.name: s.mesh for s in generated(8)}}.items():
        shapes.add(model, id=shape_id, wait=False)
    for job in shapes.jobs.list():
        shapes.jobs.wait(job.id)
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


def test_small_differences_do_not_chain_unlike_shapes_together(shapes):
    for step in range(12):
        shapes.add(scaled(left_hand_bracket(), (1.02**step, 1, 1)), id=f"{step:02}")
    groups = shapes.duplicates(near_variants=True)
    assert len(groups) > 1
    for group in groups:
        assert all(shapes.compare(group.ids[0], i).verdict == "near variant" for i in group.ids[1:])


def test_many_mirror_images_do_not_hide_a_copy(shapes):
    left = mesh(bracket())
    for name, part, count in (("left", left, 6), ("right", perturb.mirror(left), 12)):
        for seed in range(count):
            shapes.add(elsewhere(part, seed), id=f"{name} {seed}")
    assert [len(group.ids) for group in shapes.duplicates()] == [6, 12]


def test_a_leader_that_cannot_be_compared_is_named(shapes, monkeypatch, caplog):
    def too_slow(subject, *_):
        raise MeshError(f"{subject}: not done in time")

    shapes.add(left_hand_bracket(), id="a")
    shapes.add(elsewhere(left_hand_bracket()), id="b")
    monkeypatch.setattr("meshdex_workers.sandbox.run", too_slow)
    assert shapes.duplicates() == []
    assert "copies of a may be missed" in caplog.text
