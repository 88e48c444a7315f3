"""Whatever the mess, and wherever a run is killed, nothing is lost and all can be undone."""

import contextlib
import io
import itertools
import os
import random
import tarfile
import threading
import zipfile

import pytest

import meshdex
from meshdex.engine import Engine
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import obj_bytes, ply_bytes, stl_bytes
from tests.models import scaled
from tests.services.tidying.folders import (
    files_in,
    inside,
    is_in_step,
    part,
    state_of,
    stl,
    tarred,
    three_mf,
    turned,
    write,
    zipped,
)
from tests.systems import needs_links

PLACES = ["", "Downloads/", "sorted/toys/", "old/", "né e/"]


class Mess:
    """A collector's folder. It knows which files are mere exports of which."""

    def __init__(self, folder, seed, designs=4, events=14):
        self.folder, self.rng, self.numbers = folder, random.Random(seed), itertools.count()
        self.original_of = {}
        self.needs = {}  # by the content of a file, the path and content of the one that it names
        self.designs = [self.design(number) for number in range(designs)]
        for number, files in enumerate(self.designs):
            write(folder, self.rng.choice([inside, self.packed])(f"design {number}", files))
        for _ in range(events):
            self.rng.choice([self.download, self.download, self.export, self.vary, self.link])()

    def design(self, number):
        files = {"README.txt": b"about %d" % number, "LICENSE.txt": b"CC BY"}
        files |= {f"files/{n}.stl": stl(n) for n in (2 * number, 2 * number + 1)}
        if self.rng.random() < 0.3:
            files["plate.scad"] = b'import("files/%d.stl");' % (2 * number)
            self.needs[files["plate.scad"]] = f"files/{2 * number}.stl", stl(2 * number)
        if self.rng.random() < 0.3:
            files["painted.obj"] = b"mtllib paint.mtl\n" + obj_bytes(part(2 * number))
            files["paint.mtl"] = b"Kd %d 0 0" % number
            self.needs[files["painted.obj"]] = "paint.mtl", files["paint.mtl"]
        return files

    def packed(self, name, files):
        if self.rng.random() < 0.2:
            files = {"inner.zip": zipped(files)}
        suffix, pack = self.rng.choice([("zip", zipped), ("zip", zipped), ("tar", tarred)])
        return {f"{name}.{suffix}": pack(files)}

    def name(self):
        ending = self.rng.choice(["", " (1)", " copy"])
        return f"{self.rng.choice(PLACES)}thing {next(self.numbers)}{ending}"

    def some_part(self):
        return self.rng.randrange(2 * len(self.designs))

    def download(self):
        files = dict(self.rng.choice(self.designs))
        if self.rng.random() < 0.3:
            files[self.rng.choice(["README.txt", "a/notes"])] = b"mine %d" % next(self.numbers)
        write(self.folder, self.rng.choice([inside, self.packed])(self.name(), files))

    def export(self):
        mesh = part(number := self.some_part())
        exports = {"obj": obj_bytes(mesh), "ply": ply_bytes(mesh), "3mf": three_mf(mesh)}
        suffix, content = self.rng.choice(
            [*exports.items(), ("stl", turned(number)), ("STL", stl(number))]
        )
        self.original_of[content] = stl(number)
        write(self.folder, {f"{self.name()}.{suffix}": content})

    def vary(self):
        mesh = part(self.some_part())
        others = [perturb.mirror(mesh), scaled(mesh, 25.4), scaled(mesh, (1.002, 1, 1))]
        project = ".3mf", three_mf(mesh, f"infill = {next(self.numbers)}")
        suffix, content = self.rng.choice([project, *((".stl", stl_bytes(m)) for m in others)])
        write(self.folder, {self.name() + suffix: content})

    def link(self):
        loose = [name for name in files_in(self.folder) if name.endswith(".stl")]
        if loose and not needs_links.args[0]:
            make = self.rng.choice([os.link, os.symlink])
            target = (self.folder / self.rng.choice(loose)).resolve()
            make(target, self.folder / f"link {next(self.numbers)}.stl")

    def distinct_files(self):
        """Each with whether it lies unpacked."""
        found = set()
        for name, content in files_in(self.folder).items():
            for each in unpacked(name, content):
                thing = self.original_of.get(each, each)
                found |= {(thing, False), (thing, each == content)}
        return found

    def check_nothing_dangles(self):
        assert all(path.exists() for path in self.folder.rglob("*"))
        for name, content in files_in(self.folder).items():
            if content in self.needs:
                path, needed = self.needs[content]
                assert ((self.folder / name).parent / path).read_bytes() == needed


def unpacked(name, content):
    if name.endswith(".zip"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = {each: archive.read(each) for each in archive.namelist()}
    elif name.endswith(".tar"):
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            members = {each.name: archive.extractfile(each).read() for each in archive}
    else:
        return [content]
    return [file for member in members.items() for file in unpacked(*member)]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("tidy") / "shapes.meshdex"


@contextlib.contextmanager
def added(database, mess):
    with meshdex.open(database, mess.folder.parent.name) as shapes:
        shapes.add(mess.folder)
        for number, shape_id in enumerate(shapes.ids()):
            shapes.update(shape_id, {f"note {number}": "typed", "rating": mess.rng.randrange(3)})
        yield shapes


def keys_in(shapes):
    return {key for shape in shapes for key in shape.metadata}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIDY_SEEDS", "6"))))
def test_every_distinct_file_stays_and_undo_restores_all(database, tmp_path, seed):
    mess, aside = Mess(tmp_path / "prints", seed), tmp_path / "aside"
    with added(database, mess) as shapes:
        before, distinct, keys = state_of(tmp_path, shapes), mess.distinct_files(), keys_in(shapes)
        size = sum(map(len, files_in(mess.folder).values()))
        loosely = {"rescaled": True, "mirrored": True, "near_variants": True, "tolerance": 0.5}
        plan = shapes.plan_tidy(shapes.duplicates(**(loosely if seed % 2 else {})))
        report = shapes.tidy(plan, aside)
        assert (sorted(report.moved), report.refused) == (sorted(s.path for s in plan.moves), {})
        saved = size - sum(map(len, files_in(mess.folder).values()))
        assert 0 < report.bytes == plan.bytes_saved <= saved  # a hard link frees nothing
        assert (mess.distinct_files(), keys_in(shapes)) == (distinct, keys)
        mess.check_nothing_dangles()
        assert is_in_step(mess.folder, shapes)
        assert not shapes.undo_tidy(aside).refused
        assert state_of(tmp_path, shapes) == before
        assert is_in_step(mess.folder, shapes)


@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("TIDY_SEEDS", "3"))))
def test_no_plan_however_it_was_edited_loses_anything(database, tmp_path, seed):
    mess, aside = Mess(tmp_path / "prints", seed), tmp_path / "aside"
    paths = [path.as_posix() for path in sorted([mess.folder, *mess.folder.rglob("*")])]
    with added(database, mess) as shapes:
        before, distinct = state_of(tmp_path, shapes), mess.distinct_files()
        for share in (0.2, 0.3, 0.5, 1):
            steps = [
                meshdex.TidyStep("move", path, keeper=mess.rng.choice(["", "", *paths[:2], path]))
                for path in mess.rng.sample(paths, round(share * len(paths)))
            ]
            shapes.tidy(meshdex.TidyPlan(steps), aside)
            assert mess.distinct_files() == distinct
            mess.check_nothing_dangles()
        shapes.tidy(shapes.plan_tidy(shapes.duplicates()), aside)  # chance may have moved nothing
        assert shapes.undo_tidy(aside).moved
        assert state_of(tmp_path, shapes) == before


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_at(step, folder):
    """From this change to `folder` or to a collection on, none happens, as after a kill."""
    steps, thread, outcome = itertools.count(), threading.current_thread(), []

    def mortal(call, is_watched):
        def checked(first, *more, **named):
            if threading.current_thread() is thread and is_watched(first) and next(steps) >= step:
                raise Killed
            return call(first, *more, **named)

        return checked

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "mkdir", "rmdir", "unlink"):
            patch.setattr(os, name, mortal(getattr(os, name), lambda at: str(folder) in str(at)))
        for name in ("update_shape", "apply_sync", "start_job"):
            patch.setattr(Engine, name, mortal(getattr(Engine, name), bool))
        try:
            yield outcome
        except Killed:
            outcome.append("killed")


@pytest.mark.parametrize("case", ["undone", "resumed", "undo resumed"])
def test_a_run_may_be_killed_at_any_step(database, tmp_path, case):
    mess, aside = Mess(tmp_path / "prints", 0, designs=0, events=0), tmp_path / "aside"
    kit = {"a.stl": stl(0), "README": b"text"}
    write(mess.folder, inside("kit", kit) | inside("kit (1)", kit) | {"kit.zip": zipped(kit)})
    with added(database, mess) as shapes:
        before, distinct, keys = state_of(tmp_path, shapes), mess.distinct_files(), keys_in(shapes)
        plan = shapes.plan_tidy()
        for step in itertools.count():
            if case == "undo resumed":
                shapes.tidy(plan, aside)
            with killed_at(step, tmp_path) as was_killed:
                shapes.undo_tidy(aside) if case == "undo resumed" else shapes.tidy(plan, aside)
            assert (mess.distinct_files(), keys_in(shapes)) == (distinct, keys)
            if case == "resumed":
                assert not shapes.tidy(plan, aside).refused
                assert (files_in(mess.folder), keys_in(shapes)) == (inside("kit", kit), keys)
                assert is_in_step(mess.folder, shapes)
            with contextlib.suppress(meshdex.NotFoundError):  # if nothing was moved, or is left
                assert not shapes.undo_tidy(aside).refused
            with contextlib.suppress(FileNotFoundError):
                aside.rmdir()
            assert state_of(tmp_path, shapes) == before
            if not was_killed:
                break
        assert step > 10
