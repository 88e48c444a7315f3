import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.formats import FORMATS
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    FILES,
    POLYGONS,
    VERTICES,
    area,
)

# Native decoders are left out: the child process, not the reader, contains their crashes.
NATIVE = ("step_mm.step", "glb_draco.glb", "glb_meshopt.glb")
SEEDS = {
    path.name: path.read_bytes()
    for path in sorted((FILES / "ordinary").iterdir())
    if path.suffix.lower() in FORMATS and path.name not in NATIVE
} | {
    "binary.fbx": bracket.binary_fbx(VERTICES, POLYGONS),
    "a.3ds": (FILES / "written" / "bracket.3ds").read_bytes(),
    "model.3mf": bracket.three_mf_model(
        f'<object id="1">{bracket.three_mf_mesh()}</object>'
    ).encode(),
}
WORDS = [
    b"",
    b"-1",
    b"0",
    b"4294967297",
    b"9" * 30,
    b"1e999",
    b"nan",
    b"\n",
    b"#",
    b"{",
    b"]",
    b'"',
    b"\xff" * 4,
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999), st.integers(0, 6), st.sampled_from(WORDS) | st.binary(max_size=4)
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("suffix", sorted({name[name.rindex(".") :].lower() for name in SEEDS}))
@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=120)
@given(choice=st.integers(0, 99), edits=EDITS)
def test_a_damaged_file_gives_a_valid_mesh_or_a_refusal(suffix, choice, edits):
    names = [name for name in SEEDS if name.lower().endswith(suffix)]
    name = names[choice % len(names)]
    content = SEEDS[name]
    for position, removed, inserted in edits:
        at = position * len(content) // 10000
        content = content[:at] + inserted + content[at + removed :]
    try:
        mesh = read_model(name, bracket.zipped(content) if name == "model.3mf" else content)
    except MeshError as error:
        assert str(error).startswith(f"{name}: ")
    else:
        assert np.isfinite(mesh.vertices).all() and area(mesh) > 0
        assert np.unique(mesh.faces).tolist() == list(range(len(mesh.vertices)))
