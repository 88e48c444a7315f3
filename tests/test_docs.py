"""Runs the commands and Python examples of each page, in order, as a reader would."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import meshdex
from meshdex.cli import main
from meshdex_shapes.geometry.writing import ply_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage
from tests.models import generated, write_library, write_model
from tests.pictures import render
from tests.servers import free_port, meshdex_process
from tests.services.web.parts import HOLED_PLATE, PLATE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Commands that go on running, with what they print once they are up.
READY = {
    "serve": "Serving",
    "worker": "ready",
    "beat": "ready",
    "--watch": "added",
    "--web": "page",
}


def blocks(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def cases():
    for page in filter(blocks, PAGES):
        yield pytest.param(page, id=page.name, marks=[pytest.mark.deep] * (page.name == "deep.md"))


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    write_library(tmp_path / "models", 48)
    write_library(tmp_path / "more", 4, seed=2)
    others = {shape.family: shape.mesh for shape in generated(16, seed=1)}
    write_model(tmp_path / "query.stl", others["chair"])
    write_model(tmp_path / "bracket.stl", others["bracket"])
    write_model(tmp_path / "old.stl", PLATE)
    write_model(tmp_path / "new.stl", HOLED_PLATE)
    seen = damage.scan(generated(1)[0].mesh, np.random.default_rng(0))
    for name in ("scan.ply", "frame.ply"):
        (tmp_path / name).write_bytes(ply_bytes(Mesh(seen, np.zeros((0, 3), np.int32))))
    rows = (f"{shape.name},{shape.family}\n" for shape in generated(48))
    (tmp_path / "labels.csv").write_text("id,class\n" + "".join(rows))
    return tmp_path


@pytest.mark.parametrize("page", list(cases()))
def test_the_examples_of_a_page_run(page, reader, postgres, redis_server):
    if page.name == "deep.md":  # each shape takes the network half a second
        shutil.rmtree(reader / "models")
        write_library(reader / "models", 3)
        render(generated(1)[0].mesh).convert("RGB").save(reader / "photo.jpg")
    if page.name == "tidy.md":
        shutil.copytree(reader / "models" / "gear", reader / "models" / "gear (1)")
    port, web_port = str(free_port()), str(free_port())
    os.environ |= {"MESHDEX_PORT": port, "MESHDEX_WEB_PORT": web_port}
    here = {
        "50051": port,
        "8050": web_port,
        "9090": "0",
        "postgresql://meshdex@db.example/meshdex": postgres.new_database(),
        "redis://redis.example:6379/0": redis_server.url,
        "/mnt/meshdex": str(reader / "store"),
        "/srv/models": str(reader / "more"),
    }
    os.environ["MESHDEX_INDEX_FOLDER"] = str(reader / "indexes")
    if not any("meshdex add" in text for _, text in blocks(page)):
        run_command(["add", "models/"], None)
    with contextlib.ExitStack() as running:
        for language, text in blocks(page):
            for written, real in here.items():
                text = text.replace(written, real)
            if language == "python":
                exec(compile(text, page.name, "exec"), {})
                continue
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True) or [""]
                if program == "export":
                    os.environ.update([arguments[0].split("=", 1)])
                elif program == "meshdex":
                    run_command(arguments, running)
                elif program == "curl":
                    subprocess.run(
                        ["curl", "--fail-with-body", "-sS", "--noproxy", "*", *arguments],
                        check=True,
                    )
                elif program == "python":  # a benchmark, which takes minutes
                    assert (ROOT / arguments[1].replace(".", "/")).with_suffix(".py").exists()
                elif program == "make":
                    subprocess.run(["make", "-n", *arguments], cwd=ROOT, check=True)
                else:
                    assert program in ("", "pip", "source"), f"nothing runs {line!r}"


def run_command(arguments, running):
    if "JOB" in arguments:
        with meshdex.open() as shapes:
            arguments[arguments.index("JOB")] = shapes.jobs.list()[0].id
    if ready := next((READY[word] for word in arguments if word in READY), None):
        running.enter_context(meshdex_process(Path.cwd(), *arguments)).wait_for(ready)
    else:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, (arguments, result.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_every_page_is_listed():
    for index, folder in ((ROOT, "docs"), (ROOT / "docs" / "design", "")):
        text = (index / "README.md").read_text("utf-8")
        pages = (page.relative_to(index).as_posix() for page in (index / folder).glob("*.md"))
        assert [page for page in pages if f"]({page})" not in text] in ([], ["README.md"])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
