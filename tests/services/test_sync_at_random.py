"""Whatever is done to a folder between syncs, each file keeps what was typed about it."""

import contextlib
import itertools
import os
import random
import shutil

import pytest

import meshdex
from meshdex_shapes.geometry.writing import stl_bytes
from tests.shapes.known_solids import box

NAMES = [f"{folder}/{number:02}.stl" for folder in ("a", "b") for number in range(7)]


class Library:
    """Does things to files, and knows which note belongs at which path."""

    def __init__(self, folder, rng):
        self.folder, self.rng = folder, rng
        self.notes = {}  # by name; None for a file that has none yet
        self.bin = []  # of deleted files: where each is kept, and its note
        self.touched = set()  # since the last sync: names that were edited, made or vacated
        self.numbers = itertools.count(1)
        for name in ("a", "b", "../bin"):
            (folder / name).mkdir(parents=True)
        for name in NAMES[::2]:
            self.write(name)
            self.notes[name] = None

    def write(self, name):
        number = next(self.numbers)
        (self.folder / name).write_bytes(stl_bytes(box(number, 2, 3)))
        self.date(name)

    def date(self, name):
        """Real edits are further apart than the file system's clock ticks."""
        os.utime(self.folder / name, (0, next(self.numbers)))

    def pick(self, count, present):
        """A file that was edited and renamed between two syncs is a new file, to anyone."""
        names = [n for n in NAMES if (n in self.notes) == present and n not in self.touched]
        return self.rng.sample(names, count)

    def rename(self):
        (old,), (new,) = self.pick(1, True), self.pick(1, False)
        (self.folder / old).rename(self.folder / new)
        self.notes[new] = self.notes.pop(old)

    def swap(self):
        first, second = self.pick(2, True)
        for old, new in ((first, "spare"), (second, first), ("spare", second)):
            (self.folder / old).rename(self.folder / new)
        self.notes[first], self.notes[second] = self.notes[second], self.notes[first]

    def copy(self):
        (old,), (new,) = self.pick(1, True), self.pick(1, False)
        if new in self.synced:  # overwriting a file that the last sync saw is an edit
            return
        shutil.copy(self.folder / old, self.folder / new)
        self.date(new)
        self.notes[new] = None
        self.touched |= {old, new}

    def edit(self):
        (name,) = self.pick(1, True)
        if self.notes[name] == self.synced.get(name):
            self.write(name)
            self.touched.add(name)

    def delete(self):
        (name,) = self.pick(1, True)
        kept = self.folder.parent / "bin" / str(next(self.numbers))
        (self.folder / name).rename(kept)
        self.bin.append((kept, self.notes.pop(name)))

    def bring_back(self):
        (name,), (entry,) = self.pick(1, False), self.rng.sample(self.bin, 1)
        self.bin.remove(entry)
        entry[0].rename(self.folder / name)
        self.notes[name] = entry[1]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", 3))))
def test_no_metadata_is_lost_or_lands_on_another_part(tmp_path, seed):
    rng = random.Random(seed)
    library = Library(tmp_path / "lib", rng)
    changes = [
        getattr(library, name)
        for name in ("rename", "swap", "copy", "edit", "delete", "bring_back")
    ]
    part_of = {}  # by note: the contents that its file has had
    with meshdex.open(tmp_path / "db", workers=1) as shapes:
        for _ in range(12):
            shapes.sync(library.folder, force=True)
            stored = {shape.id.removeprefix("lib/"): shape for shape in shapes}
            assert stored.keys() == library.notes.keys()
            for name, shape in stored.items():
                note, expected = shape.metadata.get("note"), library.notes[name]
                assert shapes.file(shape.id).content == (library.folder / name).read_bytes()
                # A fresh copy at the path of a deleted file with that content is its return.
                assert note == expected or (not expected and shape.sha256 in part_of[note]), name
                library.bin = [entry for entry in library.bin if entry[1] != note]
                if note is None:
                    note = shapes.update(shape.id, {"note": f"{len(part_of)}"}).metadata["note"]
                library.notes[name] = note
                part_of.setdefault(note, set()).add(shape.sha256)
            kept = [shape.metadata["note"] for shape in (*shapes, *shapes.removed())]
            assert sorted(kept) == sorted(part_of)
            library.synced, library.touched = dict(library.notes), set()
            for change in rng.choices(changes, k=rng.randint(1, 5)):
                with contextlib.suppress(ValueError):  # too few files to pick from
                    change()
