import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.errors import InputError
from meshdex_shapes.rendering.renderers import RENDERERS
from meshdex_shapes.rendering.views import Grid
from tests.shapes.known_solids import box, lopsided, moved, rectangle, shuffled


@pytest.fixture(scope="module")
def render():
    mesh = box(1, 1, 1)
    try:
        RENDERERS["pyrender"](mesh.vertices, mesh.faces, Grid.cube(1, 8))
    except InputError as error:
        pytest.skip(str(error))
    return RENDERERS["pyrender"]


def test_orthographic_depth_is_linear(render):
    mesh = box(1, 2, 3, centre=(0.2, 0, 0))
    views = render(mesh.vertices, mesh.faces, Grid.cube(2, 32))
    assert views.near[0][16, 16] == pytest.approx(-0.3, abs=1e-4)
    assert views.far[0][16, 16] == pytest.approx(0.7, abs=1e-4)


@pytest.mark.parametrize("mesh", [shuffled(lopsided(), 1), rectangle(3, 2)], ids=["solid", "sheet"])
def test_its_images_match_the_builtin_ones(render, mesh):
    mesh = moved(mesh, 4)
    grid = Grid(np.array([-3, -2, -1.5]), np.array([2.5, 3, 3]), (200, 131, 90))
    ours, theirs = (
        draw(mesh.vertices, mesh.faces, grid) for draw in (RENDERERS["builtin"], render)
    )
    for axis in range(3):
        covered = ours.near[axis] <= ours.far[axis]
        same = np.abs(ours.near[axis] - theirs.near[axis]) < 5e-3
        same &= np.abs(ours.far[axis] - theirs.far[axis]) < 5e-3
        assert (~same).sum() < 0.01 * covered.sum()


def test_its_descriptors_match_the_builtin_ones_from_any_thread(render):
    names = ["silhouette", "depth", "octree"]
    expected = describe(lopsided(), names).arrays
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: describe(lopsided(), names, "pyrender").arrays, range(2)))
    for arrays in results:
        for name in names:
            error = np.abs(arrays[name].astype(float) - expected[name]).sum()
            assert error < 0.02 * expected[name].sum(dtype=float), name


def test_a_missing_extra_is_named():
    program = (
        "import sys; sys.modules['pyrender'] = None\n"
        "from meshdex_shapes.rendering import gl, views\n"
        "gl.render(None, None, views.Grid.cube(1, 8))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'renderer needs an extra: run pip install ".[gl]"' in result.stderr
