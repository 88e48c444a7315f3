"""Whatever calls are mixed, nothing that a user typed is lost or lands on another part."""

import contextlib
import itertools
import os
import random
import sqlite3
from dataclasses import dataclass, field

import pytest
from manifold3d import Manifold

import meshdex
from meshdex_index.backup import backup, restore
from meshdex_index.catalog import tallies
from meshdex_index.settings import Settings
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import stl_bytes
from tests.shapes.known_solids import moved
from tests.shapes.machined import block, mesh

PATHS = [f"lib/{folder}{number}.stl" for folder in ("", "sub/") for number in range(4)]
UPLOADS = ["upload-1", "upload-2"]
PARTS = [(length, hand) for length in (45, 54, 65, 80) for hand in (-1, 1)]  # mirrored twins


@dataclass(eq=False)
class Assembly:
    """A file through all of its versions, and what the user has typed about it."""

    parts: list = field(default_factory=list)
    content: bytes = b""
    units: str = ""
    typed: dict = field(default_factory=dict)  # by part, or None for the file: its own metadata

    def redesign(self, rng):
        """Keeps some parts, and places and tessellates them all anew."""
        kept = [part for part in self.parts if rng.random() < 0.7]
        self.parts = list(dict.fromkeys([*kept, *rng.sample(PARTS, 2)]))[:4]
        rng.shuffle(self.parts)
        sides, bodies = rng.choice([9, 12, 20]), []
        for length, hand in self.parts:
            hole = Manifold.cylinder(12, 6, -1, sides).translate((12, 8 * hand, 0))
            solid = mesh(block(length, 35, 12) - hole)
            bodies.append(moved(solid, rng.randrange(10**6), shift=3000))
        self.content = stl_bytes(merge_meshes(bodies))

    def metadata(self, part):
        return self.typed.get(None, {}) | self.typed.get(part, {})


class TooFewFilesError(Exception):
    pass


class User:
    """Each public method is one thing that a user does. It leaves the collection up to date."""

    def __init__(self, home, rng):
        self.home, self.rng, self.numbers = home, rng, itertools.count(1)
        self.db = home / "db"
        self.shapes = meshdex.open(self.db, workers=1)
        self.files = {}  # by id, which for a file on disk is its path
        self.bin = []  # deleted files: where each is now, and what it is
        self.suggested = []  # each with the content that it was made for
        for folder in ("lib/sub", "bin"):
            (home / folder).mkdir(parents=True)

    def _pick(self, among, count=1, stored=True):
        return self._sample([each for each in among if (each in self.files) == stored], count)

    def _sample(self, choices, count):
        if len(choices) < count:
            raise TooFewFilesError
        return self.rng.sample(choices, count)

    def _save(self, shape_id, units=None):
        content, path = self.files[shape_id].content, self.home / shape_id
        if shape_id in UPLOADS:
            file = meshdex.ModelFile("upload.stl", content)
            self.shapes.add(file, id=shape_id, units=units, parts=True, replace=True)
        elif units:
            self.shapes.add(path, units=units, replace=True)
        else:
            path.write_bytes(content)
            os.utime(path, (0, next(self.numbers)))
            self.shapes.add(self.home / "lib", parts=True)

    def _sync(self):
        if self.rng.random() < 0.5:
            self.shapes.sync(self.home / "lib" / "sub", prefix="lib/", parts=True, force=True)
        self.shapes.sync(self.home / "lib", parts=True, force=True)

    def create(self):
        (shape_id,) = self._pick(PATHS + UPLOADS, stored=False)
        self.files[shape_id] = Assembly()
        self.files[shape_id].redesign(self.rng)
        self._save(shape_id)
        for _ in range(3):
            self.type(shape_id)

    def type(self, shape_id=None):
        file = self.files[shape_id := shape_id or self._pick(self.files)[0]]
        number, part = self.rng.choice(list(enumerate([None, *file.parts])))
        note = {"note" if part else "kind": next(self.numbers)}
        self.shapes.update(f"{shape_id}#{number}" if part else shape_id, note)
        file.typed.setdefault(part, {}).update(note)

    def edit(self):
        (shape_id,) = self._pick(self.files)
        self.files[shape_id].redesign(self.rng)
        self._save(shape_id)

    def correct_units(self):
        (shape_id,) = self._pick(self.files)
        units = self.files[shape_id].units = self.rng.choice(["in", "cm", "mm"])
        self._save(shape_id, units)

    def add_all_again(self):
        self.shapes.add(self.home / "lib", replace=True)

    def upload_the_wrong_file(self):
        (shape_id,) = self._pick(self.files)
        (wrong := Assembly()).redesign(self.rng)
        self.shapes.add(meshdex.ModelFile("a.stl", wrong.content), id=shape_id, replace=True)
        self.shapes.revert(shape_id)

    def rename(self):
        (old,), (new,) = self._pick(PATHS), self._pick(PATHS, stored=False)
        (self.home / old).rename(self.home / new)
        self.files[new] = self.files.pop(old)
        self._sync()

    def swap(self):
        first, second = self._pick(PATHS, 2)
        for old, new in ((first, "spare"), (second, first), ("spare", second)):
            (self.home / old).rename(self.home / new)
        self.files[first], self.files[second] = self.files[second], self.files[first]
        self._sync()

    def delete(self):
        (name,) = self._pick(PATHS)
        kept = (self.home / name).rename(self.home / "bin" / str(next(self.numbers)))
        self.bin.append((kept, self.files.pop(name)))
        self._sync()

    def bring_back(self):
        (name,), (entry,) = self._pick(PATHS, stored=False), self._sample(self.bin, 1)
        self.bin.remove(entry)
        entry[0].rename(self.home / name)
        self.files[name] = entry[1]
        self._sync()

    def accept_and_suggest(self):
        """Accepts what was suggested the last time, however much has changed since."""
        for suggestion, content in self.suggested:
            if self.shapes.accept(suggestion):
                shape = self.shapes.get(suggestion.id)
                file = self.files[shape.file]
                assert file.content == content
                file.typed[file.parts[shape.body - 1]] = {"note": suggestion.value}
        with contextlib.suppress(meshdex.InputError):  # too few notes
            found = [each for each in self.shapes.suggest("note") if "#" in each.id][:3]
            self.suggested = [(s, self.files[s.id.partition("#")[0]].content) for s in found]

    def upgrade(self):
        """Makes the shapes look as an older reader left them, which stored no identities."""
        with contextlib.closing(sqlite3.connect(self.db / "catalog.sqlite")) as catalog, catalog:
            catalog.execute("DELETE FROM descriptors WHERE name = 'identity'")
            catalog.execute(
                "UPDATE shapes SET version = 'old', triangles = triangles + slot, "
                "size = size / 10, area = area / 100 * (1 - 0.001 * (slot % 3))"
            )
        with self.shapes._service.catalog.write() as writer:
            tallies.recount(writer)
        assert not self.shapes.reindex().warnings

    def back_up_and_restore(self):
        copy, restored = (self.home / f"copy-{next(self.numbers)}" for _ in range(2))
        assert not backup(Settings(db=str(self.db)), copy).lost
        self.shapes.close()
        restore(copy, Settings(db=str(restored)))
        self.db, self.shapes = restored, meshdex.open(restored, workers=1)


def check(user):
    stored = {shape.id: shape for shape in user.shapes}
    status = user.shapes.status()
    assert (status.shapes, status.stale) == (len(stored), 0)
    expected = {
        f"{shape_id}#{number}" if number else shape_id: (file.metadata(part), file.units)
        for shape_id, file in user.files.items()
        for number, part in enumerate([None, *file.parts])
    }
    assert {key: (each.metadata, each.given_units) for key, each in stored.items()} == expected
    kept = [each.metadata for each in user.shapes.removed()]
    for shape_id, file in user.files.items():
        assert user.shapes.file(shape_id).content == file.content
        for part in file.typed.keys() - {None, *file.parts}:
            assert file.typed[part]["note"] in [each.get("note") for each in kept]
    for _, file in user.bin:
        assert file.metadata(None) in kept


@pytest.mark.parametrize("seed", range(int(os.environ.get("WRITE_SEEDS", 1))))
def test_nothing_typed_is_lost_or_lands_on_another_part(tmp_path, seed):
    rng = random.Random(seed)
    user = User(tmp_path.resolve(), rng)
    actions = [name for name in vars(User) if not name.startswith("_")]
    try:
        for action in ["create"] * 4 + rng.sample(actions * 3, 3 * len(actions)):
            with contextlib.suppress(TooFewFilesError):
                getattr(user, action)()
            check(user)
    finally:
        user.shapes.close()
