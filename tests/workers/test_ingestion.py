"""The guarantees, with the workers' steps played in the worst order."""

import itertools
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import meshdex
from meshdex.sources import entries
from meshdex_index.catalog import schema, shapes, tallies
from meshdex_index.search.methods import METHODS
from meshdex_index.values import AddOptions, FileEntry
from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_workers import sandbox
from tests.models import generated, write_library
from tests.workers import toy

FILES = [meshdex.ModelFile("a.stl", stl_bytes(shape.mesh)) for shape in generated(3)]
A, B, _ = FILES


def stored_files(stepped):
    return list(Path(stepped.database.store.location).rglob("*.zst"))


@pytest.fixture
def described(monkeypatch):
    """The names of the files that reach a parser."""
    names, run_each = [], sandbox.run_each

    def recording(function, calls, seconds):
        names.extend(name for name, _ in calls)
        return run_each(function, calls, seconds)

    monkeypatch.setattr(sandbox, "run_each", recording)
    return names


def test_a_batch_that_is_done_twice_counts_once(stepped):
    job = stepped.queue(A)
    claim = stepped.claim()
    stepped.finish(claim)
    stepped.finish(claim)
    assert (len(stepped.shapes), stepped.shapes.jobs.get(job).added) == (1, 1)


def test_a_late_task_does_not_revive_a_removed_shape(stepped):
    job = stepped.queue(A)
    late = stepped.claim()
    assert stepped.shapes.remove("a.stl") == 1
    stepped.finish(late)
    assert (len(stepped.shapes), stepped.shapes.jobs.get(job).state) == (0, "done")


def test_a_late_task_does_not_overwrite_a_newer_version(stepped):
    older = stepped.queue(A)
    late = stepped.claim()
    stepped.queue(B, replace=True)
    stepped.drain()
    stepped.finish(late)
    assert stepped.shapes.file("a.stl").content == B.content
    assert stepped.shapes.jobs.get(older).state == "done"


def test_metadata_of_an_overtaken_add_is_kept(stepped):
    stepped.queue(A, metadata={"first": 1, "both": "old"})
    late = stepped.claim()
    stepped.queue(A, metadata={"both": "new"})
    stepped.drain()
    stepped.finish(late)
    assert stepped.shapes.get("a.stl").metadata == {"first": 1, "both": "new"}


_ids = itertools.count()


@settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([0, 1, 2, "remove"]), min_size=1, max_size=5), st.randoms())
def test_the_last_acknowledged_write_wins_whatever_order_workers_finish_in(stepped, writes, random):
    shape_id, claims = f"shape{next(_ids)}", []
    for write in writes:
        if write == "remove":
            stepped.shapes.remove(shape_id, missing_ok=True)
        elif claim := stepped.claim(stepped.queue(FILES[write], id=shape_id, replace=True)):
            claims.append(claim)
        if claims and random.random() < 0.4:
            stepped.finish(random.choice(claims))
    for claim in random.sample(claims, len(claims)):
        stepped.finish(claim)
    found = stepped.shapes.file(shape_id).content if shape_id in stepped.shapes else None
    assert found == (None if writes[-1] == "remove" else FILES[writes[-1]].content)


def test_a_file_that_kills_its_worker_is_set_aside_after_three_tries(stepped, tmp_path):
    job = stepped.queue(write_library(tmp_path / "models", 16))
    killer, tries = None, 0
    while claim := stepped.claim(seconds=0):
        killer = killer or claim.items[1].id
        if killer in [item.id for item in claim.items]:
            tries += 1
        else:
            stepped.finish(claim)
    report = stepped.shapes.jobs.wait(job)
    assert (tries, report.added, [failure.id for failure in report.failed]) == (3, 15, [killer])
    stepped.shapes.jobs.retry(job)
    stepped.drain()
    assert len(stepped.shapes) == 16


def test_one_file_does_not_wait_behind_a_bulk_job(stepped, library):
    stepped.queue(library)
    urgent = stepped.queue(A)
    assert stepped.claim().job.id == urgent


def test_cancelling_keeps_what_is_done_and_a_retry_does_the_rest(stepped, library):
    job = stepped.queue(library)
    done, late = stepped.claim(), stepped.claim()
    stepped.finish(done)
    assert stepped.shapes.jobs.cancel(job).state == "cancelled"
    stepped.finish(late)
    stepped.database.tidy()
    assert stepped.claim() is None
    report = stepped.shapes.jobs.wait(job)
    assert (len(stepped.shapes), report.added) == (len(done.items),) * 2
    assert (report.state, report.added + report.cancelled) == ("cancelled", 64)
    assert stepped.shapes.jobs.retry(job).state == "running"
    stepped.drain()
    report = stepped.shapes.jobs.wait(job)
    assert (report.state, report.added, report.cancelled, len(stepped.shapes)) == (
        "done",
        64,
        0,
        64,
    )


@pytest.mark.parametrize("expected", [0, 3])
def test_files_that_never_arrive_are_counted_and_no_retry_calls_the_job_done(stepped, expected):
    engine = stepped.engine
    job = engine.start_job("", AddOptions(expected=expected)).id
    files = [FileEntry(f"{n}.stl", content=file.content, stamp="1") for n, file in enumerate(FILES)]
    assert engine.offer_files(job, files) == [0, 1, 2]
    engine.upload_files(job, files[:1])
    engine.cancel_job(job)
    engine.retry_job(job)
    stepped.drain()
    ended = engine.get_job(job)
    assert (ended.state, ended.added, ended.unsent) == ("interrupted", 1, 2)
    with pytest.raises(meshdex.ConflictError, match="never sent"):
        engine.retry_job(job)


def test_a_job_in_which_nothing_could_be_done_has_failed(stepped):
    job = stepped.queue(meshdex.ModelFile("empty.stl", b""))
    stepped.drain()
    assert stepped.shapes.jobs.get(job).state == "failed"


def test_other_units_need_replace_which_alone_drops_none(stepped):
    def add(**options):
        job = stepped.queue(A, **options)
        stepped.drain()
        return stepped.shapes.jobs.wait(job).failed, stepped.shapes.get("a.stl").given_units

    assert add(units="in") == add(units="inch") == add() == ([], "in")
    (failure,), units = add(units="mm")
    assert ("pass replace" in failure.reason, units) == (True, "in")
    assert (add(units="mm", replace=True), add(replace=True)) == (([], "mm"), ([], "mm"))


def test_a_search_ends_though_its_hits_keep_being_removed(stepped, library, monkeypatch):
    def after_a_removal(*arguments):
        stepped.shapes.remove(ids.pop())
        return hit_fields(*arguments)

    stepped.queue(library)
    stepped.drain()
    ids, hit_fields = stepped.shapes.ids(), shapes.hit_fields
    monkeypatch.setattr(shapes, "hit_fields", after_a_removal)
    hits = stepped.shapes.search(id=ids[0], k=100)
    assert sorted(hit.id for hit in hits) == ids[1:]
    assert len(ids) == 61


def test_identical_content_is_computed_once_even_by_two_workers(stepped, described):
    stepped.queue([meshdex.ModelFile(f"{number}.stl", A.content) for number in range(40)])
    first = stepped.claim()
    assert stepped.claim() is None
    stepped.finish(first)
    stepped.drain()
    assert (len(stepped.shapes), len(described), len(stored_files(stepped))) == (40, 1, 1)


def test_unchanged_files_are_not_even_read(stepped, library, monkeypatch):
    monkeypatch.setattr(entries, "SETTLING_NANOSECONDS", 0)
    stepped.queue(library / "mug")
    stepped.drain()
    monkeypatch.setattr(entries.LocalEntry, "content", lambda _: pytest.fail("read"))
    assert stepped.shapes.add(library / "mug").unchanged == 4


def test_a_stored_file_goes_with_its_last_user(stepped):
    stepped.queue(A, id="one")
    stepped.queue(A, id="two")
    stepped.drain()
    stepped.shapes.remove("one")
    assert stepped.shapes.file("two").content == A.content
    stepped.shapes.remove("two")
    assert stored_files(stepped) == []


def test_reindex_redoes_older_descriptors_and_never_mixes_them(stepped, library, described):
    stepped.queue(library / "mug", metadata={"kept": 1})
    stepped.drain()
    ids = stepped.shapes.ids()
    before = stepped.shapes.search(id=ids[0])
    with stepped.database.catalog.write() as writer:
        writer.execute(schema.shapes.update().values(version="older"))
        writer.execute(schema.descriptors.update().values(version=0, data=b"other"))
        tallies.recount(writer)
    stepped.database.forget_replica(1)
    assert stepped.shapes.status().stale == 4
    with pytest.raises(meshdex.ConflictError, match="reindex"):
        stepped.shapes.search(id=ids[0])

    stepped.shapes.reindex(wait=False)
    stepped.finish(stepped.claim())
    assert len(stepped.shapes.search(library / ids[0])) == 1
    stepped.drain()
    assert (stepped.shapes.status().stale, stepped.shapes.search(id=ids[0])) == (0, before)


def test_reindex_does_not_undo_a_replacement(stepped):
    stepped.queue(A)
    stepped.drain()
    with stepped.database.catalog.write() as writer:
        writer.execute(schema.shapes.update().values(version="older"))
        tallies.recount(writer)
    replacing = stepped.claim(stepped.queue(B, replace=True))
    refreshing = stepped.claim(stepped.shapes.reindex(wait=False).job)
    stepped.finish(replacing)
    stepped.finish(refreshing)
    assert stepped.shapes.file("a.stl").content == B.content


def test_a_new_descriptor_is_the_only_one_computed_for_stored_shapes(stepped, library, monkeypatch):
    def slots():
        with stepped.database.catalog.read() as reader:
            return {row.id: row.slot for row in reader.execute(schema.shapes.select())}

    def recording(function, calls, seconds):
        computed.extend([each.name for each in arguments[2]] for _, arguments in calls)
        return run_each(function, calls, seconds)

    stepped.queue([library / "mug", library / "gear"])
    stepped.drain()
    first, computed, run_each = stepped.shapes.ids()[0], [], sandbox.run_each
    before = slots(), stepped.shapes.search(id=first)
    monkeypatch.setitem(DESCRIPTORS, toy.DESCRIPTOR.name, toy.DESCRIPTOR)
    monkeypatch.setitem(METHODS, toy.METHOD.name, toy.METHOD)
    assert stepped.shapes.status().stale == 8
    with pytest.raises(meshdex.ConflictError, match="reindex"):
        stepped.shapes.search(id=first, method="proportions")
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "run_each", recording)
        stepped.shapes.reindex(wait=False)
        stepped.drain()
    assert computed == [["proportions"]] * 8
    assert (stepped.shapes.status().stale, slots(), stepped.shapes.search(id=first)) == (0, *before)
    assert stepped.shapes.search(library / first, method="proportions")[0].id == first
