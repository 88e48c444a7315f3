import numpy as np
import pytest

import meshdex
from benchmarks import alterations
from meshdex_shapes.generate.solids import box, circle, extrude
from meshdex_shapes.geometry.perturb import mirror, random_motion
from meshdex_shapes.geometry.topology import compact, face_areas, merge_meshes
from meshdex_shapes.kernels.vec3 import transform_points
from meshdex_shapes.partial import FULL_COVERAGE, damage
from meshdex_shapes.partial.judging import covers_as_much, explains_as_much
from meshdex_shapes.registration.bvh_queries import distances_to_mesh
from tests.models import generated, scaled, write_model

ANIMAL = next(shape for shape in generated(16) if shape.family == "animal")


def stored(shapes, family):
    shape_id = next(each for each in shapes.ids() if f"/{family}/" in each)
    return shape_id, meshdex.read(shapes.file(shape_id))


def test_a_piece_finds_its_whole_and_its_place(stocked):
    shape_id, whole = stored(stocked, "animal")
    piece = damage.piece(whole, np.random.default_rng(0))
    first, second = stocked.search(piece, match="part", k=2)
    assert (first.id, first.size_ratio) == (shape_id, pytest.approx(1))
    assert first.coverage >= FULL_COVERAGE > second.coverage
    assert covers_as_much(piece, whole, whole, np.reshape(first.transform, (4, 4)))


def test_an_array_of_points_is_a_scan_at_any_scale(stocked):
    shape_id, whole = stored(stocked, "animal")
    [hit] = stocked.search(damage.scan(whole, np.random.default_rng(1)) / 3, k=1)
    assert (hit.id, hit.size_ratio) == (shape_id, pytest.approx(3, rel=0.02))
    assert hit.coverage >= FULL_COVERAGE
    assert hit.found


def test_whole_matches_have_no_placement(stocked):
    [hit] = stocked.search(id=stocked.ids()[0], k=1)
    assert (hit.coverage, hit.transform) == (None, ())


@pytest.fixture(scope="module")
def local(tmp_path_factory, library):
    with meshdex.open(str(tmp_path_factory.mktemp("partial") / "db.meshdex")) as shapes:
        shapes.add(library)
        yield shapes


def test_a_model_on_supports_finds_the_plain_one(local):
    shape_id, model = stored(local, "figure")
    query = damage.on_supports(model, np.random.default_rng(2))
    hit = local.search(query, match="contents")[0]
    assert (hit.id, hit.found) == (shape_id, True)
    assert explains_as_much(query, model, model, np.reshape(hit.transform, (4, 4)))


def test_a_plate_finds_each_of_its_models_the_largest_first(local):
    rng, models = np.random.default_rng(3), dict(stored(local, f) for f in ("gear", "mug", "bolt"))
    plate = merge_meshes([random_motion(mesh, rng) for mesh in models.values()])
    hits = local.search(plate, match="contents", k=3, size_within=0.01)
    assert [hit.id for hit in hits] == sorted(models, key=lambda each: -local.get(each).area)
    assert all(hit.found for hit in hits)


def test_filters_apply_and_a_missing_whole_is_not_found(local):
    _, whole = stored(local, "animal")
    piece = damage.piece(whole, np.random.default_rng(4))
    hits = local.search(piece, match="part", where="shape.triangles<300", k=3)
    assert len(hits) == 3
    assert all(local.get(hit.id).triangles < 300 and hit.coverage < FULL_COVERAGE for hit in hits)
    assert local.search(piece, match="part", where="shape.triangles<2") == []


def test_real_size_wins_a_tie_and_size_within_bounds_the_scale(tmp_path):
    for name, factor in {"half": 0.5, "real": 1, "thrice": 3}.items():
        write_model(tmp_path / "models" / f"{name}.stl", scaled(ANIMAL.mesh, factor))
    piece = damage.piece(ANIMAL.mesh, np.random.default_rng(5))
    with meshdex.open(str(tmp_path / "db.meshdex")) as shapes:
        shapes.add(tmp_path / "models")
        hits = shapes.search(piece, match="part")
        assert hits[0].id == "models/real.stl"
        assert sorted(hit.size_ratio for hit in hits) == pytest.approx([0.5, 1, 3], rel=0.01)
        near = shapes.search(piece, match="part", size_within=0.1, min_similarity=FULL_COVERAGE)
        assert [hit.id for hit in near] == ["models/real.stl"]
        [inches] = shapes.search(scaled(piece, 1 / 25.4), match="part", k=1)
        assert (inches.id, inches.size_ratio) == ("models/real.stl", pytest.approx(25.4))
        others = shapes.search(id="models/real.stl", match="part")
        assert {hit.id for hit in others} == {"models/half.stl", "models/thrice.stl"}


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        (ANIMAL.mesh, {"match": "piece"}, "choose from whole, part, contents"),
        (ANIMAL.mesh, {"match": "part", "method": "d2"}, "do not apply"),
        (np.eye(3), {}, "needs 32 distinct points"),
        (np.ones((500, 3)), {}, "needs 32 distinct points"),
        (np.ones((500, 2)), {}, r"shape \(n, 3\)"),
        (np.full((500, 3), np.nan), {}, "no valid point"),
        (np.eye(3), {"match": "whole"}, "points but no faces"),
    ],
)
def test_bad_queries_name_their_cause(local, query, options, cause):
    with pytest.raises(meshdex.InputError, match=cause):
        local.search(query, **options)


def test_an_evaluation_without_labels_measures_partial_matches(local):
    run = local.evaluate(methods=["part", "contents"], sample=2)
    assert run.methods["part"].robustness == {"piece": 1, "scan": 1}
    assert run.methods["contents"].robustness == {"supported": 1}
    with pytest.raises(meshdex.InputError, match="without labels"):
        local.evaluate("folders", methods="part")


def test_compare_places_a_piece_or_a_scan_on_its_whole():
    rng = np.random.default_rng(6)
    piece = damage.piece(ANIMAL.mesh, rng)
    forward, backward = meshdex.compare(ANIMAL.mesh, piece), meshdex.compare(piece, ANIMAL.mesh)
    assert (forward.verdict, forward.scale, forward.mirrored) == ("different", 1, False)
    assert (forward.first_share, forward.second_share) == pytest.approx((1 / 3, 1), abs=0.03)
    assert (backward.first_share, backward.second_share) == pytest.approx((1, 1 / 3), abs=0.03)
    assert covers_as_much(piece, ANIMAL.mesh, ANIMAL.mesh, np.reshape(forward.transform, (4, 4)))
    scanned = meshdex.compare(ANIMAL.mesh, damage.scan(ANIMAL.mesh, rng) / 2)
    assert scanned.scale == pytest.approx(2, rel=0.02)
    assert scanned.second_share >= FULL_COVERAGE > 0.7 > scanned.first_share > 0.15


def test_compare_says_how_much_two_revisions_have_in_common(stocked):
    shared = face_areas(ANIMAL.mesh).sum()
    side, far = np.sqrt(shared / 24), 3 * np.abs(ANIMAL.mesh.vertices).max()
    first = merge_meshes([ANIMAL.mesh, box((side, side, side), (far, 0, 0))])
    second = merge_meshes([ANIMAL.mesh, box((side, side, side), (0, far, 0))])
    found = stocked.compare(first, random_motion(second, np.random.default_rng(7)))
    assert found.verdict == "different"
    assert (found.first_share, found.second_share) == pytest.approx((0.8, 0.8), abs=0.02)


def test_duplicates_pairs_a_supported_print_with_its_model(tmp_path):
    rng, others = np.random.default_rng(8), {shape.family: shape.mesh for shape in generated(16)}
    meshes = {
        "plain": ANIMAL.mesh,
        "moved": random_motion(ANIMAL.mesh, rng),
        "larger": scaled(ANIMAL.mesh, 1.5),
        "supported": damage.on_supports(ANIMAL.mesh, rng),
        "gear": others["gear"],
    }
    with meshdex.open(str(tmp_path / "db.meshdex")) as shapes:
        shapes.add([write_model(tmp_path / f"{name}.stl", mesh) for name, mesh in meshes.items()])
        copies, held = shapes.duplicates(contained=True)
        assert sorted(copies.ids) == ["moved.stl", "plain.stl"]
        assert (held.ids[0], sorted(held.ids[1:])) == ("supported.stl", sorted(copies.ids))
        assert held.verdicts == ["", "contained", "contained"]
        assert "larger.stl" in shapes.duplicates(contained=True, rescaled=True)[-1].ids


BRACKET = extrude(
    np.array([(0, 0), (60, 0), (60, 12), (25, 18), (14, 45), (0, 40)], float),
    9,
    [circle(3, centre=(48, 6)), circle(4, centre=(9, 30)), circle(2.5, centre=(15, 9))],
)
# The pin leaves it no plane of symmetry, so its mirror image is another shape.
PINNED = alterations.as_mesh(
    alterations.as_solid(BRACKET)
    + alterations.as_solid(extrude(circle(5, centre=(30, 8)), 25)).translate((0, 0, 1))
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, library):
    with meshdex.open(str(tmp_path_factory.mktemp("shop") / "db.meshdex")) as shapes:
        shapes.add(library)
        shapes.add(PINNED, id="pinned")
        shapes.add(box((90, 60, 12)), id="bar")
        yield shapes


def test_a_broken_face_does_not_count_against_the_whole(shop):
    rng = np.random.default_rng(1)
    piece = scaled(alterations.broken(random_motion(PINNED, rng), rng), 1.7)
    first, *others = shop.search(piece, match="part")
    assert (first.id, first.found) == ("pinned", True)
    assert first.coverage < FULL_COVERAGE
    assert not any(hit.found for hit in others)


def test_a_face_with_holes_is_not_found_on_a_solid_bar(shop):
    centres = [(0, 0), (12, 12), (12, -12), (-12, 12), (-12, -12)]
    square = np.array([(-20, -20), (20, -20), (20, 20), (-20, 20)], float)
    plate = extrude(square, 3, [circle(4, centre=centre) for centre in centres])
    is_top = (plate.vertices[plate.faces, 2] == plate.vertices[:, 2].max()).all(axis=1)
    face = compact(plate.vertices, plate.faces[is_top], None)
    [bar] = shop.search(face, match="part", where="shape.triangles=12")
    assert bar.coverage >= FULL_COVERAGE
    assert (bar.found, bar.plain) == (False, False)


def test_the_corner_of_a_box_is_too_plain_to_be_found(shop):
    corner = damage.piece(box((20, 20, 20)), np.random.default_rng(0), 0.1)
    hits = shop.search(corner, match="part")
    assert hits[0].plain
    assert not any(hit.found for hit in hits)


@pytest.mark.parametrize(
    ("changes", "relation"),
    [
        (["smoothed", "rescaled"], "copy"),
        (["halved", "decimated"], "part"),
        (["cut in two", "mirrored"], "part"),
        (["given a base", "rescaled"], "holder"),
        (["halved", "given a base"], "overlap"),
    ],
)
def test_any_finds_an_altered_upload_and_says_how_it_relates(shop, changes, relation):
    upload, rng = PINNED, np.random.default_rng(2)
    for change in changes:
        upload = alterations.ALTERATIONS[change](upload, rng)
    hits = shop.search(upload, match="any")
    assert [(hit.id, hit.relation) for hit in hits if hit.found] == [("pinned", relation)]


def test_any_places_a_mirror_image(shop):
    upload = random_motion(mirror(PINNED), np.random.default_rng(0))
    hit = shop.search(upload, match="any")[0]
    assert (hit.id, hit.mirrored, hit.relation) == ("pinned", True, "copy")
    placed = transform_points(np.reshape(hit.transform, (4, 4)), upload.vertices)
    assert distances_to_mesh(PINNED, placed).max() < 0.3
    assert not shop.search(PINNED, match="any")[0].mirrored


def test_any_finds_the_models_of_a_plate_and_nothing_for_a_stranger(stocked):
    models = dict(stored(stocked, family) for family in ("gear", "mug"))
    plate = alterations.plated(PINNED, np.random.default_rng(0), [*models.values()])
    found = {hit.id: hit.relation for hit in stocked.search(plate, match="any") if hit.found}
    assert found == dict.fromkeys(models, "holder")
    assert not any(hit.found or hit.relation for hit in stocked.search(PINNED, match="any"))


def test_duplicates_finds_altered_uploads_in_another_collection(tmp_path):
    rng, db = np.random.default_rng(0), str(tmp_path / "db.meshdex")
    uploads = {
        "based": alterations.based(PINNED, rng),
        "half": alterations.halved(PINNED, rng),
        "moved": random_motion(PINNED, rng),
        "larger half": scaled(alterations.halved(PINNED, rng), 2),
        "stranger": ANIMAL.mesh,
    }
    with meshdex.open(db, "ours") as ours, meshdex.open(db, "uploads") as shapes:
        ours.add(PINNED, id="pinned")
        for name, mesh in uploads.items():
            shapes.add(mesh, id=name)
        groups = shapes.duplicates(contained=True, against="ours")
        assert sorted((*group.ids, group.verdicts[1], group.against) for group in groups) == [
            ("based", "pinned", "contained", "ours"),
            ("half", "pinned", "container", "ours"),
            ("moved", "pinned", "same shape", "ours"),
        ]
        assert len(shapes.duplicates(contained=True, rescaled=True, against="ours")) == 4
