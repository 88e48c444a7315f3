"""A search by holes gives what a plain check of every stored hole does."""

import itertools
from random import Random

import numpy as np
import pytest

import meshdex
from benchmarks.blending import generated_id, indexed_file
from benchmarks.drilling import hole_table, on_faces
from meshdex_index.backup import backup
from meshdex_index.catalog import descriptors, schema
from meshdex_index.catalog import shapes as catalog_of_shapes
from meshdex_index.replica import upkeep
from meshdex_index.search import hole_trials
from meshdex_index.settings import Settings
from meshdex_shapes.footprints.screws import SCREWS
from tests.drilled import add_parts


def store(shapes, tables):
    files = [indexed_file(number, {"features": table}, 1.0) for number, table in tables.items()]
    catalog_of_shapes.insert(shapes._service.catalog, 1, files)


def seen_along_each_axis(table):
    """For each direction: the (n,) places x + iy and the (n,) diameters of the narrowest holes."""
    left = table[np.argsort(table["diameter"], kind="stable")]
    while len(left):
        is_parallel = np.abs(left["axis"] @ left["axis"][0]) > 0.9999
        x, y = (left["position"][is_parallel] @ np.linalg.svd(left["axis"][:1])[2][1:].T).T
        kept = {}
        for place, diameter in zip(x + 1j * y, left["diameter"][is_parallel], strict=True):
            if all(abs(place - other) > 0.4 for other in kept):
                kept[place] = diameter
        yield np.array(list(kept)), np.array(list(kept.values()))
        left = left[~is_parallel]


def take_one_screw(diameters, others):
    least, most = np.transpose([screw.holes for screw in SCREWS.values()])
    ours, theirs = ((least <= d[:, None]) & (d[:, None] <= most) for d in (diameters, others))
    return ours @ theirs.T


def most_in_common(first, second):
    """Lays every two holes on every two, from either side."""
    (ours, diameters), (theirs, others) = first, second
    fit, best = take_one_screw(diameters, others), 0
    spans, their_spans = (abs(places[:, None] - places) for places in (ours, theirs))
    for i, j in itertools.combinations(range(len(ours)), 2):
        onto = fit[i][:, None] & fit[j] & (abs(their_spans - spans[i, j]) <= 0.4)
        for a, b in np.argwhere(onto):
            inside = np.maximum(spans[i], spans[j]) <= spans[i, j] + 0.4
            also = np.maximum(their_spans[a], their_spans[b]) <= their_spans[a, b] + 0.4
            here, there = (
                (places - (places[p] + places[q]) / 2)
                / np.exp(1j * np.angle(places[q] - places[p]))
                for places, p, q in ((ours, i, j), (theirs, a, b))
            )
            for seen in (here, here.conj()):
                partners = fit & (abs(seen[:, None] - there) <= 0.2) & inside[:, None] & also
                best = max(best, partners.any(axis=1).sum())
    return best


def brute_force(query, stored):
    """Each shape's id and count of matched holes, in the order of the hits."""
    ranked = []
    for shape_id, views in stored.items():
        count = max(itertools.starmap(most_in_common, itertools.product(query, views)), default=0)
        totals = [sum(len(places) for places, _ in each) for each in (query, views)]
        if count:
            ranked.append((-count, abs(totals[0] - totals[1]), shape_id))
    return [(shape_id, -count) for count, _, shape_id in sorted(ranked)]


def shaken(table, rng):
    """With each hole so far from its place that many lie near the tolerance."""
    table = table.copy()
    table["position"] += rng.normal(0, rng.choice([1e-3, 0.05, 0.12]), (len(table), 3))
    return table


@pytest.mark.parametrize("seed", [0, 1])
def test_the_hits_are_those_of_a_check_of_every_hole(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(hole_trials, "_FIRST_BATCH", 2)
    monkeypatch.setattr(hole_trials, "_STRIDE", (16, 3)[seed % 2])
    monkeypatch.setattr(upkeep, "SNAPSHOT_FROM", 0)
    random, rng = Random(seed), np.random.default_rng(seed)
    kinds = [table for _ in range(70) if len(table := hole_table(random)) < 30]
    kinds += [table[rng.random(len(table)) < 0.8] for table in kinds]
    tables = {number: shaken(table, rng) for number, table in enumerate(kinds)}
    stored = {generated_id(n): list(seen_along_each_axis(table)) for n, table in tables.items()}

    def check(where=None):
        usable = [name for name, views in stored.items() if any(len(v[0]) > 1 for v in views)]
        among = [shape.id for shape in shapes.find(where=where)]
        for query in random.sample(usable, 4):
            expected = brute_force(stored[query], {n: stored[n] for n in among if n != query})
            for k in (1, 5, 1000):
                hits = shapes.search(id=query, match="holes", k=k, where=where)
                assert [(hit.id, len(hit.holes)) for hit in hits] == expected[:k]

    with meshdex.open(tmp_path) as shapes:
        for numbers in np.array_split(list(tables), [100, 110, 111]):
            store(shapes, {number: tables[number] for number in numbers.tolist()})
            shapes.search(text="NEMA 17", match="holes")
        check()
        check(["half=0", "shape.hole=M3"])
        for _ in range(2):  # the second time, the index is built anew
            removed = random.sample(sorted(stored), len(stored) // 3)
            shapes.remove(removed)
            stored = {name: views for name, views in stored.items() if name not in removed}
            upkeep.maintain(shapes._service.database.replica(1))
            check()


def grid(rows, columns):
    return [(complex(x, y) * 10, 3.2) for x in range(rows) for y in range(columns)]


def test_a_sheet_keeps_every_one_of_its_thousands_of_holes(tmp_path, monkeypatch):
    mount = [(900 + complex(x, y) * 31, 3.4) for x in (0, 1) for y in (0, 1)]
    faces = [grid(60, 50) + mount, grid(9, 9), grid(8, 12)]
    with meshdex.open(tmp_path) as shapes:
        store(shapes, {n: on_faces([face], Random(n)) for n, face in enumerate(faces)})
        assert [shape.holes for shape in shapes] == [3004, 81, 96]
        (hit, *_) = shapes.search(text="NEMA 17", match="holes")
        assert sorted(each.hole for each in hit.holes) == [3000, 3001, 3002, 3003]
        hits = shapes.search(id=generated_id(1), match="holes")
        assert [len(hit.holes) for hit in hits] == [81, 72]

        with pytest.raises(meshdex.InputError, match=r"3,004 parallel holes.*pick"):
            shapes.search(id=generated_id(0), match="holes")
        monkeypatch.setattr(hole_trials, "MAX_STEPS", 100)
        with pytest.raises(meshdex.InputError, match=r"too many ways.*pick"):
            shapes.search(id=generated_id(1), match="holes")


def test_a_backup_has_the_holes(tmp_path):
    with meshdex.open(tmp_path / "first") as shapes:
        store(shapes, {number: on_faces([grid(2, 3)], Random(number)) for number in range(3)})
        expected = shapes.search(id=generated_id(0), match="holes")
    backup(Settings(db=str(tmp_path / "first")), tmp_path / "copy")
    with meshdex.open(tmp_path / "copy") as shapes:
        assert shapes.search(id=generated_id(0), match="holes", where="shape.hole=M3") == expected
    assert len(expected) == 2


def test_no_answer_leaves_out_shapes_that_wait_for_their_holes(location):
    with meshdex.open(**location) as shapes:
        expected = add_parts(shapes).search(id="motor", match="holes")
        table = shapes.features("bracket")
        with shapes._service.catalog.write() as writer:
            descriptors.delete(writer, 1, ["features"], [0, 1])
            unknown = schema.shapes.update().values(holes=None, hole_diameters="[]")
            writer.execute(unknown.where(schema.shapes.c.slot < 2))
    with meshdex.open(**location) as shapes:
        assert shapes.features("bracket") == table
        for query in ({"id": "motor"}, {"text": "NEMA 17"}):
            with pytest.raises(meshdex.ConflictError, match=r"holes of 2 shapes.*reindex"):
                shapes.search(**query, match="holes")
        with pytest.raises(meshdex.ConflictError, match=r"2 shapes.*reindex"):
            list(shapes.find(where="shape.hole!=22"))
        assert shapes.reindex().added == 2
        assert shapes.search(id="motor", match="holes") == expected
        assert [shape.id for shape in shapes.find(where="shape.hole=22")] == ["bracket"]
