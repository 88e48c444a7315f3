"""The learning step, with a stand-in for the network."""

import os
import threading

import numpy as np
import pytest

import meshdex
from meshdex_index.catalog import collections, leases
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_workers.steps import learning


def pretend(model, network):
    """Notes each model in a file: it runs in another process."""
    if model.name == "mug-001.stl":
        os._exit(1)
    with open(network.partition("@")[0], "a") as seen:  # noqa: PTH123
        print(model.name, file=seen)
    return {each.name: np.ones(each.length, each.dtype) for each in (DEEP, DEEP_SHORTLIST)}


@pytest.fixture
def learn(stepped, tmp_path, monkeypatch):
    """Adds files to a collection with some weights. Gives the report and what the network saw."""
    monkeypatch.setattr(learning, "describe_learned", pretend)
    monkeypatch.setattr(leases, "batch_size", lambda _: 8)
    catalog, seen = stepped.database.catalog, tmp_path / "seen"

    def learn(name, weights, files, **options):
        seen.write_text("")
        with catalog.write() as writer:
            key = collections.ensure(writer, name).key
            collections.configure(writer, key, deep_model=f"{seen}@{weights}")
        shapes = meshdex.Collection(stepped.engine, name)
        job = shapes.add(files, wait=False, **options).job
        stepped.drain()
        while claim := leases.claim(catalog, ["deep"], 60, None):
            learning.run(stepped.database, claim, threading.Semaphore())
        assert shapes.status().pending == 0
        return shapes.jobs.wait(job), seen.read_text().split()

    return learn


def test_a_file_that_crashes_the_network_costs_only_itself(learn, library):
    report, seen = learn("a", "first", library / "mug")
    assert (report.learned, [failure.id for failure in report.failed]) == (3, ["mug/mug-001.stl"])
    assert sorted(seen) == ["mug-000.stl", "mug-002.stl", "mug-003.stl"]


def test_the_same_content_goes_through_the_same_network_once(learn, library):
    file = library / "gear" / "gear-000.stl"
    for name, weights, options, runs in (
        ("a", "first", {}, 1),
        ("b", "first", {}, 0),
        ("c", "second", {}, 1),
        ("d", "first", {"units": "in"}, 1),
    ):
        report, seen = learn(name, weights, file, **options)
        assert (report.learned, len(seen)) == (1, runs), name
