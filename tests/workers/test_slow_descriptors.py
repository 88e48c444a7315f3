"""Descriptors on the queue `deep`, with a stand-in for the network."""

import os
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa

import meshdex
from meshdex_index.catalog import collections, leases, schema
from meshdex_shapes.descriptors.registry import DESCRIPTORS, descriptors_on
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model
from meshdex_workers.steps import ingestion
from tests.models import generated


def pretend(posed):
    """Notes each mesh in a file: it runs in another process."""
    log, _, weights = posed.network.partition("@")
    if weights == f"crash on {posed.mesh.vertices.sum()}":
        os._exit(1)
    with open(log, "a") as seen:  # noqa: PTH123
        print(posed.mesh.vertices.sum(), file=seen)
    return np.ones(1)


@pytest.fixture
def learn(stepped, tmp_path, monkeypatch):
    """Adds files to a collection with some weights. Gives the report and what the network saw."""
    for each in descriptors_on("deep"):
        monkeypatch.setitem(DESCRIPTORS, each.name, replace(each, compute=pretend, length=1))
    monkeypatch.setattr(leases, "batch_size", lambda _: 8)
    catalog, seen = stepped.database.catalog, tmp_path / "seen"

    def learn(name, weights, files, **options):
        seen.write_text("")
        with catalog.write() as writer:
            key = collections.ensure(writer, name).key
            collections.update(writer, key, deep_model=f"{seen}@{weights}")
        shapes = meshdex.Collection(stepped.engine, name)
        job = shapes.add(files, wait=False, **options).job
        stepped.drain()
        while claim := leases.claim(catalog, ["deep"], 60, None):
            ingestion.run(stepped.database, claim)
        assert shapes.status().pending == 0
        return shapes.jobs.wait(job), seen.read_text().split()

    return learn


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_file_that_crashes_the_network_costs_only_itself(learn, library):
    killer = read_model("a.stl", (library / "mug" / "mug-001.stl").read_bytes())
    report, seen = learn("a", f"crash on {killer.vertices.sum()}", library / "mug")
    assert (report.learned, [failure.id for failure in report.failed]) == (3, ["mug/mug-001.stl"])
    assert len(seen) == len(set(seen)) == 3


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


def test_a_file_that_is_read_again_keeps_its_arrays_unless_its_surface_has_changed(learn, stepped):
    chair, stored = generated(1)[0].mesh, schema.descriptors.c
    for name, vertices in ("kept", chair.vertices), ("turned", np.roll(chair.vertices, 1, axis=1)):
        learn("default", "first", Mesh(vertices, chair.faces), id=name)
    with stepped.database.catalog.write() as writer:
        # As if an older reader had turned the chair of the first file.
        content = writer.scalar(sa.select(schema.shapes.c.sha256).filter_by(id="kept"))
        writer.execute(schema.shapes.update().values(version="older", sha256=content))
    stepped.shapes.reindex(wait=False)
    stepped.drain()
    with stepped.database.catalog.read() as reader:
        seen = sa.select(stored.slot).where(stored.name == "deep")
        ids = sa.select(schema.shapes.c.id, schema.shapes.c.slot.in_(seen))
        rows = reader.execute(ids.where(schema.shapes.c.version != "older")).all()
    assert dict(rows) == {"kept": True, "turned": False}
