import os
import subprocess
import sys

import pytest

OUTER = """from meshdex_shapes.kernels.jit import kernel
from toy.inner import (
    step,
)

@kernel
def twice(number):
    return step(step(number))
"""
INNER = """from meshdex_shapes.kernels.jit import kernel
from toy import constants

@kernel
def step(number):
    return number + constants.STEP
"""


@pytest.fixture
def run(tmp_path):
    """Calls a kernel in a new process, and gives its result and the notices."""
    (package := tmp_path / "toy").mkdir()
    for name, source in (("outer", OUTER), ("inner", INNER), ("constants", "STEP = 1")):
        (package / f"{name}.py").write_text(source)

    def run(cache=tmp_path / "cache", **more):
        done = subprocess.run(
            [sys.executable, "-B", "-c", "from toy.outer import twice; print(twice(0))"],
            cwd=tmp_path,
            env={**os.environ, "NUMBA_CACHE_DIR": str(cache), **more},
            capture_output=True,
            text=True,
            check=True,
        )
        return int(done.stdout), done.stderr

    return run


def test_a_kernel_is_compiled_once_and_again_when_what_it_imports_changes(run, tmp_path):
    assert run() == (2, "Compiling kernels that are used for the first time here.\n")
    assert run() == (2, "")
    (tmp_path / "toy" / "constants.py").write_text("STEP = 5")
    assert run()[0] == 10


def test_a_damaged_cache_mends_itself(run, tmp_path):
    run()
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert run()[0] == 2
    assert run() == (2, "")


def test_an_image_serves_its_kernels_to_a_container_with_an_empty_cache(run, tmp_path):
    image = str(tmp_path / "image")
    run(image, MESHDEX_IMAGE_KERNELS=image)
    assert run(MESHDEX_IMAGE_KERNELS=image) == (2, "")
    assert not (tmp_path / "cache").exists()


def test_without_a_writable_cache_it_works_and_says_what_to_set(run, tmp_path):
    result, notices = run(tmp_path / "toy" / "outer.py" / "cache")
    assert result == 2
    assert "set NUMBA_CACHE_DIR" in notices
