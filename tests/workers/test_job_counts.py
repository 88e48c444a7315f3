"""What a job says about files that were sent twice, or never, and about work that another did."""

import pytest

import meshdex
from meshdex_index.catalog import schema, tallies
from meshdex_index.store import FileStore
from meshdex_index.values import AddOptions, FileEntry
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated
from tests.shapes.readers.bracket import zipped

MEMBERS = {f"{number}.stl": b"solid %d" % number for number in range(9)}
KIT = FileEntry(name="kit.zip", content=zipped(b"", {**MEMBERS, "a.png": b"", "b.ipt": b""}))
LOOSE = FileEntry(name="a.stl", content=b"solid a")


def counts(job):
    return job.pending, job.unchanged, job.failed, job.unsupported, job.skipped, job.unsent


@pytest.mark.parametrize("expected", [5, 300])
def test_an_archive_arrives_as_one_of_the_announced_files(stepped, expected):
    job = stepped.engine.start_job("default", AddOptions(expected=expected)).id
    stepped.engine.upload_files(job, [LOOSE, KIT, FileEntry(name="bad.zip", content=b"junk")])
    closed = stepped.engine.close_job(job, [], 0, interrupted=True)
    assert (closed.state, closed.pending, closed.unsent) == ("running", 10, expected - 3)


def test_a_batch_that_is_sent_again_counts_once(stepped):
    job = stepped.engine.start_job("default", AddOptions(expected=3)).id
    first = stepped.engine.upload_files(job, [LOOSE, KIT], "1")
    assert counts(stepped.engine.upload_files(job, [LOOSE, KIT], "1")) == counts(first)
    assert (first.pending, first.unsupported, first.unsent) == (10, 1, 1)
    other = FileEntry(name="b.stl", content=b"solid b")
    assert stepped.engine.upload_files(job, [other], "1").pending == 11


def test_a_batch_that_broke_off_within_an_archive_is_completed(stepped, monkeypatch):
    job = stepped.engine.start_job("default", AddOptions(expected=2)).id
    puts, put = iter([True, True, False]), FileStore.put

    def put_until_the_store_is_lost(store, contents, anew):
        if not next(puts, True):
            raise meshdex.UnavailableError("the store is gone")
        put(store, contents, anew)

    monkeypatch.setattr(FileStore, "put", put_until_the_store_is_lost)
    with pytest.raises(meshdex.UnavailableError):
        stepped.engine.upload_files(job, [LOOSE, KIT], "1")
    partly = stepped.engine.get_job(job)
    assert (partly.pending, partly.unsent) == (5, 1)
    whole = stepped.engine.upload_files(job, [LOOSE, KIT], "1")
    assert (whole.pending, whole.unchanged, whole.unsent) == (10, 0, 0)


def test_an_offer_that_is_made_again_counts_once(stepped):
    job = stepped.engine.start_job("default", AddOptions()).id
    offer = [FileEntry(name="a.stl", source="/a.stl", stamp="1")]
    assert [stepped.engine.offer_files(job, offer, "1") for _ in range(2)] == [[0], [0]]
    assert stepped.engine.get_job(job).unsent == 1


def test_a_killed_reindex_ends_when_another_has_done_its_work(stepped):
    meshes = [shape.mesh for shape in generated(3)]
    stepped.queue([meshdex.ModelFile(f"{n}.stl", stl_bytes(m)) for n, m in enumerate(meshes)])
    stepped.drain()
    with stepped.database.catalog.write() as writer:
        writer.execute(schema.shapes.update().values(version="older"))
        tallies.recount(writer)
    killed = stepped.shapes.reindex(wait=False).job
    stepped.finish(stepped.claim(killed))
    stepped.claim(killed)  # its lease outlives it

    second = stepped.shapes.reindex(wait=False).job
    while claim := stepped.claim(second):
        stepped.finish(claim)
    list(stepped.engine.watch_job(second))
    ended = stepped.shapes.jobs.get(killed)
    assert (ended.state, ended.added, ended.unchanged) == ("done", 1, 2)
    assert stepped.shapes.status().pending == 0
