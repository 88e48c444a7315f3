import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from numba.extending import is_jitted

from meshdex.server import rehearsal, warm_up
from meshdex_shapes.errors import UnavailableError
from meshdex_shapes.kernels import cache
from meshdex_workers import sandbox

ROOT = Path(__file__).parents[3]


def unreached_kernels():
    """Those that Python code calls, and that a rehearsal with no child processes has not run."""
    sandbox.run = lambda _, function, *arguments: function(*arguments)
    sandbox.run_each = lambda function, calls, _: [function(*each) for _, each in calls]
    rehearsal.rehearse(1)
    unreached = set()
    for path in (*ROOT.glob("shapes/**/*.py"), *ROOT.glob("index/**/*.py")):
        if "kernel" not in (source := path.read_text("utf-8")):
            continue
        module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts[1:]))
        kernels = {name: each for name, each in vars(module).items() if is_jitted(each)}
        for kernel in kernels.values():
            source = source.replace(inspect.getsource(kernel.py_func), "")
        unreached |= {
            f"{kernel.py_func.__module__}.{name}"
            for name, kernel in kernels.items()
            if re.search(rf"(?<![\w.]){name}\(", source) and not kernel.signatures
        }
    return sorted(unreached)


def test_the_rehearsal_reaches_every_kernel():
    program = f"from {__name__} import unreached_kernels; print(unreached_kernels())"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "[]\n"


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The cache's folders, with a rehearsal that leaves one kernel in the first."""
    folders = [tmp_path / "own"]
    monkeypatch.setattr(cache, "folders", lambda: folders)
    monkeypatch.setattr(rehearsal, "rehearse", lambda _: (folders[0] / "a.kernel").write_text("ab"))
    return folders


def test_it_is_done_once_and_again_when_a_kernel_is_lost_or_the_processor_differs(
    folders, monkeypatch
):
    assert [warm_up.compile_kernels(1), warm_up.compile_kernels(1)] == [True, False]
    (folders[0] / "a.kernel").write_text("a")
    assert [warm_up.compile_kernels(1), warm_up.compile_kernels(1)] == [True, False]
    monkeypatch.setattr(cache, "compilation_target", lambda: "another")
    assert not warm_up.is_compiled()


def test_an_image_needs_no_warm_up(folders, tmp_path):
    warm_up.compile_kernels(1)
    folders.insert(0, tmp_path / "empty volume")
    assert warm_up.is_compiled()


def test_it_says_what_to_set_if_kernels_cannot_be_kept(folders):
    folders[0].touch()
    with pytest.raises(UnavailableError, match="NUMBA_CACHE_DIR"):
        warm_up.compile_kernels(1)
    assert not warm_up.is_compiled()
