import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh

import meshdex
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated, write_model

MESH_FILES = Path(__file__).parents[2] / "mesh-files"
A, B, C = (shape.mesh for shape in generated(3))


@pytest.fixture
def models(tmp_path):
    write_model(tmp_path / "models" / "a.stl", A)
    write_model(tmp_path / "models" / "sub" / "b.stl", B)
    return tmp_path / "models"


def test_ids_start_at_the_added_folder_and_a_lone_file_gets_its_name(shapes, models, tmp_path):
    report = shapes.add([models, write_model(tmp_path / "c.stl", C)])
    assert (report.added, report.unchanged, report.failed) == (3, 0, [])
    assert shapes.ids() == ["c.stl", "models/a.stl", "models/sub/b.stl"]
    assert len(shapes) == 3


def test_adding_a_folder_and_then_its_subfolder_doubles_nothing(shapes, models):
    shapes.add(models)
    report = shapes.add(models / "sub")
    assert (report.added, report.unchanged, len(shapes)) == (0, 1, 2)


def test_a_changed_file_replaces_its_shape_and_keeps_its_metadata(shapes, models):
    shapes.add(models)
    shapes.update("models/a.stl", {"material": "pla"})
    write_model(models / "a.stl", C)
    report = shapes.add(models)
    assert (report.added, report.replaced, report.unchanged) == (1, 1, 1)
    assert shapes.get("models/a.stl").metadata == {"material": "pla"}
    assert shapes.file("models/a.stl").content == stl_bytes(C)
    assert shapes.search(C, k=1)[0].similarity > 0.99


def test_a_moved_library_is_unchanged_and_is_followed_from_then_on(shapes, models, tmp_path):
    shapes.add(models)
    moved = Path(shutil.move(models, tmp_path / "elsewhere" / "models"))
    assert shapes.add(moved).unchanged == 2
    write_model(moved / "a.stl", C)
    assert shapes.add(moved).replaced == 1


def test_other_content_takes_an_id_only_with_replace(shapes, models, tmp_path):
    shapes.add(models / "a.stl")
    for other in (write_model(tmp_path / "a.stl", B), meshdex.ModelFile("a.stl", stl_bytes(B))):
        (failure,) = shapes.add(other).failed
        assert failure.id == "a.stl"
        assert "replace" in failure.reason
    assert shapes.file("a.stl").content == stl_bytes(A)
    assert shapes.add(tmp_path / "a.stl", replace=True).replaced == 1
    assert shapes.file("a.stl").content == stl_bytes(B)


def test_of_two_files_with_one_name_the_first_is_kept_and_the_second_reported(shapes, tmp_path):
    report = shapes.add([write_model(tmp_path / f / "x.stl", m) for f, m in (("1", A), ("2", B))])
    assert (report.added, len(report.failed)) == (1, 1)
    assert shapes.file("x.stl").content == stl_bytes(A)


def test_bad_files_are_reported_and_stop_no_other(shapes, models):
    (models / "empty.stl").touch()
    (models / "cut.stl").write_bytes(stl_bytes(C)[:500])
    (models / "texture.png").write_bytes(b"png")
    (models / "part.SLDPRT").write_bytes(b"binary")
    report = shapes.add(models)
    reasons = {failure.id: failure.reason for failure in report.failed}
    assert (report.added, report.skipped, len(reasons)) == (2, 1, 2)
    assert "empty" in reasons["models/empty.stl"].removeprefix("empty.stl")
    assert "cut short" in reasons["models/cut.stl"]
    assert [(f.id, "STEP" in f.reason) for f in report.unsupported] == [
        ("models/part.SLDPRT", True)
    ]


def test_a_file_that_breaks_leaves_its_earlier_version_searchable(shapes, models):
    shapes.add(models)
    (models / "a.stl").write_bytes(b"")
    assert len(shapes.add(models).failed) == 1
    assert shapes.search(A, k=1)[0].id == "models/a.stl"


def test_a_missing_path_is_an_error_before_anything_is_added(shapes, models):
    with pytest.raises(meshdex.NotFoundError, match="nowhere"):
        shapes.add([models, models / "nowhere"])
    assert (len(shapes), shapes.jobs.list()) == (0, [])


def test_archives_and_manifests_are_sources(shapes, models):
    with zipfile.ZipFile(models / "kit.zip", "w") as archive:
        archive.writestr("Zahnräd.STL", stl_bytes(C))
    manifest = models.parent / "parts.csv"
    manifest.write_text("path;id;grams\nmodels/a.stl;P-007;12\n")
    shapes.add([manifest, models / "kit.zip"], metadata={"batch": 1})
    assert shapes.ids() == ["P-007", "kit.zip/Zahnräd.STL"]
    assert shapes.get("P-007").metadata == {"batch": 1, "grams": 12}
    manifest.write_text("path;id;grams\nmodels/a.stl;P-007;13\n")
    assert shapes.add(manifest).unchanged == 1
    assert shapes.get("P-007").metadata == {"batch": 1, "grams": 13}


def test_a_mesh_in_memory_is_stored_to_the_last_bit(shapes, tmp_path):
    far = trimesh.Trimesh(A.vertices + 5e6, A.faces, process=False)
    with pytest.raises(meshdex.InputError, match="id"):
        shapes.add(far)
    shapes.add(far, id="survey")
    file = shapes.file("survey")
    (tmp_path / file.name).write_bytes(file.content)
    assert np.array_equal(meshdex.read(tmp_path / file.name).vertices, far.vertices)


def test_units_scale_a_file_that_declares_none_and_stay_with_it(shapes, models):
    shapes.add(models / "a.stl")
    plain = shapes.get("a.stl")
    assert shapes.add(models / "a.stl", units="in", replace=True).replaced == 1
    assert shapes.add(models / "a.stl").unchanged == 1
    inches = shapes.get("a.stl")
    assert (plain.units, inches.units) == (None, "mm")
    assert inches.size == pytest.approx(25.4 * plain.size)


def test_a_gltf_takes_its_buffers_along(shapes):
    file = MESH_FILES / "ordinary" / "gltf_external.gltf"
    assert shapes.add(file).added == 1
    assert shapes.search(file)[0].similarity == pytest.approx(1)


def test_an_upload_may_pass_the_four_megabytes_of_grpc(shapes):
    ball = trimesh.creation.icosphere(6)
    big = meshdex.ModelFile("ball.stl", ball.export(file_type="stl") + bytes(200_000))
    assert len(big.content) > 4 << 20
    assert shapes.add(big).added == 1
    assert shapes.file("ball.stl").content == big.content
    assert shapes.search(big)[0].id == "ball.stl"


def test_the_bodies_of_a_plate_are_found_and_go_with_it(shapes, tmp_path):
    parts = [trimesh.creation.box((9, 20, 31)), trimesh.creation.annulus(4, 9, 3)]
    placed = [parts[n % 2].copy().apply_translation((70 * n, 0, 0)) for n in range(3)]
    trimesh.util.concatenate(placed).export(tmp_path / "plate.stl")
    shapes.add(tmp_path / "plate.stl", parts=True, metadata={"project": "arm"})
    assert shapes.ids() == ["plate.stl", "plate.stl#1", "plate.stl#2"]
    hit = shapes.search(parts[1], k=1)[0]
    assert (hit.file, hit.id, hit.metadata) == (
        "plate.stl",
        f"plate.stl#{hit.body}",
        {"project": "arm"},
    )
    assert hit.similarity > 0.98
    assert shapes.compare(hit.id, parts[1]).verdict == "same shape"
    assert (shapes.remove("plate.stl"), len(shapes)) == (3, 0)


def test_a_job_can_be_left_watched_and_retried(shapes, models):
    (models / "empty.stl").touch()
    job = shapes.add(models, wait=False).job
    *_, last = shapes.jobs.watch(job)
    assert (last.state, last.added, last.failed, last.pending) == ("done", 2, 1, 0)
    assert [each.id for each in shapes.jobs.list()] == [job]
    shapes.jobs.retry(job)
    assert [failure.id for failure in shapes.jobs.wait(job).failed] == ["models/empty.stl"]
    with pytest.raises(meshdex.NotFoundError):
        shapes.jobs.get("nothing")


def write_plate(path, *parts):
    placed = [part.copy().apply_translation((70 * n, 0, 0)) for n, part in enumerate(parts)]
    trimesh.util.concatenate(placed).export(path)
    return path


def test_a_body_is_not_removed_alone_and_keeps_its_notes_when_the_plate_changes(shapes, tmp_path):
    box, ring = trimesh.creation.box((9, 20, 31)), trimesh.creation.annulus(4, 9, 3)
    plate = write_plate(tmp_path / "plate.stl", box, ring)
    shapes.add(plate, parts=True, metadata={"rev": 1})
    with pytest.raises(meshdex.InputError, match=r"remove plate\.stl"):
        shapes.remove("plate.stl#1")
    shapes.update(shapes.search(ring, k=1)[0].id, {"note": "ring"})
    write_plate(plate, trimesh.creation.icosphere(2, 30), trimesh.creation.cone(20, 40), box, ring)
    shapes.add(plate, metadata={"rev": 2})
    assert shapes.search(ring, k=1)[0].metadata == {"rev": 2, "note": "ring"}
    assert sum("note" in shape.metadata for shape in shapes) == 1


def test_an_interrupted_add_is_finished_by_running_it_again(shapes, library, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "empty.stl").touch()
    with pytest.raises(KeyboardInterrupt):
        shapes.add([tmp_path / "empty.stl", library], progress=interrupt)
    (job,) = shapes.jobs.list()
    assert shapes.jobs.wait(job.id).state == "interrupted"
    assert len(shapes.add([tmp_path / "empty.stl", library]).failed) == 1
    assert (len(shapes), shapes.status().pending) == (64, 0)


def test_declared_units_win_and_numpy_values_are_ordinary(shapes):
    path = MESH_FILES / "ordinary" / "3mf_inches.3mf"
    shapes.add(path, metadata={"n": np.int64(3)}, replace=np.True_)
    (hit,) = shapes.search(
        meshdex.read(path), units="ft", k=np.int64(1), where={"n": (np.int8(3),)}
    )
    assert (hit.size_ratio, hit.metadata) == (pytest.approx(1), {"n": 3})
    for call in (shapes.get, shapes.remove, lambda number: shapes.add(A, id=number)):
        with pytest.raises(meshdex.InputError, match="text"):
            call(0)
    shapes.close()
    with pytest.raises(meshdex.UnavailableError, match="closed"):
        shapes.search(A)
