"""Results may change only with a version, since that is how stored shapes get redone.

`golden/` keeps the results of each descriptor, each reader and the measuring, in a file named with
its version. After raising a version, or adding to `tests/mesh-files`, run

    python -m tests.shapes.test_golden [--deep]

It writes what is missing and deletes what is outdated. It never replaces a value.
"""

import contextlib
import json
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

from meshdex_shapes.deep import DEFAULT_MODEL, network, views
from meshdex_shapes.deep.model import pin_model
from meshdex_shapes.descriptors.deep import LARGE_VIEWS, VIEWS
from meshdex_shapes.descriptors.describe import describe, describe_with
from meshdex_shapes.descriptors.registry import DESCRIPTORS, descriptors_on
from meshdex_shapes.errors import MeshError
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.surfels import EVEN_COUNT, unpack
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.formats import FORMATS, suffix_of
from meshdex_shapes.readers.side_files import self_contained
from meshdex_shapes.readers.signatures import format_of
from meshdex_shapes.versions import MEASURING_VERSION
from tests.drilled import PARTS
from tests.shapes.readers.bracket import read_bodies

MESH_FILES = Path(__file__).parents[1] / "mesh-files"
GOLDEN = Path(__file__).with_name("golden")
# A new version of the measuring redoes every stored shape, so all results may change with it.
CURRENT = GOLDEN / f"measuring-{MEASURING_VERSION}"
MEASUREMENTS = CURRENT / "measurements.json"
PICTURES = CURRENT / f"pictures-{VIEWS.version}-{LARGE_VIEWS.version}.npz"
READERS = {reader.module.rpartition(".")[2]: reader for reader in FORMATS.values()}

# How far a descriptor may move, as a share of its length. Another CPU sums in another order, which
# can tip a pixel, or the rounding of a few bytes.
FLOAT_DRIFT, BYTE_DRIFT, DEEP_DRIFT = 0.001, 0.015, 0.03
OWN_DRIFTS = {
    # These pick points along a curve, where rounding can move one and so change the picks after it.
    "pairs": 0.25,
    "surfels": 0.01,
    "features": FLOAT_DRIFT,
}

MISSING = "has no golden values yet: run `python -m tests.shapes.test_golden`"
CHANGED = "has changed: raise its version, then run `python -m tests.shapes.test_golden`"


def _sheet(x, y, z):
    """The mesh of a grid of points."""
    index = np.arange(x.size, dtype=np.int32).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh(np.stack([x, y, z], axis=-1).reshape(-1, 3), faces)


def _meshes():
    """None has a symmetry or two equal faces, which would leave its frames to rounding."""
    u, v = np.meshgrid(np.linspace(0, 2 * np.pi, 49), np.linspace(0, 2 * np.pi, 25))
    tube = 0.5 + 0.25 * np.sin(u + 1) + 0.1 * np.cos(3 * u)
    ring = 2 + tube * np.cos(v)
    outline = np.array(
        [(0, 0), (61, 0), (59, 9), (13, 6), (9, 23), (5, 29), (2, 27), (0, 0)], float
    )
    along, up = outline.T[:, None].repeat(2, axis=1)
    depth = np.array([0.15 * up[0], 17 + 0.2 * along[0] + 0.1 * up[0]])
    return {
        "lumpy ring": _sheet(
            1.4 * ring * np.cos(u), ring * np.sin(u), tube * np.sin(v) + 0.4 * np.sin(2 * u + 0.5)
        ),
        "open wave": _sheet(u + 0.2 * v, 0.1 * v * (3 + u), np.sin(u) * (0.3 + 0.1 * v)),
        "twisted profile": _sheet(along * [[1], [0.9]], up * [[1], [1.2]], depth),
    }


MESHES = _meshes()
DRILLED = "bracket", "washer"


def _descriptor_path(descriptor):
    return CURRENT / "descriptors" / f"{descriptor.name}-{descriptor.version}.npz"


def _reader_path(name):
    return CURRENT / "readers" / f"{name}-{READERS[name].version}.json"


@cache
def _deep_arrays(name):
    """All at once, and in float32: in bytes, one grey level of a pixel moves a view by 0.15."""
    model = pin_model(DEFAULT_MODEL)
    with mock.patch.object(network, "network", _float_network):
        return describe_with(MESHES[name], descriptors_on("deep"), "builtin", model).arrays


@cache
def _float_network(model, half):
    return network.Network(network.convert(model, half, int8=False))


def _view_results():
    """The network's pictures of each mesh, reduced to a quarter each way."""
    results = {}
    for name, mesh in MESHES.items():
        posed = PosedMesh(mesh)
        seen = [*views.pictures(posed), *views.large_pictures(posed)]
        small = [each.reshape(len(each) // 4, 4, -1, 4).mean(axis=(1, 3)) for each in seen]
        results[name] = np.rint(255 * np.concatenate(small, axis=None)).astype(np.uint8)
    return results


def _descriptor_results(descriptor):
    if descriptor.queue == "deep":
        return {name: _deep_arrays(name)[descriptor.name] for name in MESHES}
    if descriptor.name == "features":  # the other meshes have none
        found = (describe(PARTS[name], ["features"]).arrays["features"] for name in DRILLED)
        return dict(zip(DRILLED, map(structured_to_unstructured, found), strict=True))
    results = {
        name: describe(mesh, [descriptor.name]).arrays[descriptor.name]
        for name, mesh in MESHES.items()
    }
    if descriptor.name == "surfels":
        return {name: _surfel_moments(unpack(packed)) for name, packed in results.items()}
    return results


def _surfel_moments(surfels):
    """Rounding can change which points are picked, so the bytes themselves may differ."""
    rows = np.vstack([surfels.points, surfels.normals])[:, :EVEN_COUNT]
    return np.concatenate([np.cov(rows), surfels.frame, [surfels.area]], axis=None)


def _measurements():
    found = {name: describe(mesh, []) for name, mesh in MESHES.items()}
    return {
        name: {"size": each.size, "area": each.area, "triangles": each.triangles}
        | {"volume": each.volume or 0.0}
        | dict(zip(("length", "width", "height"), each.extents, strict=True))
        for name, each in found.items()
    }


def _content(path):
    return self_contained(
        path.name, path.read_bytes(), lambda name: (path.parent / name).read_bytes()
    )


@cache
def _all_reader_results():
    """For each reader, a summary of each file that it accepts."""
    results = defaultdict(dict)
    for path in sorted(MESH_FILES.rglob("*")):
        if suffix_of(path.name) in FORMATS:
            with contextlib.suppress(MeshError):
                content = _content(path)
                summary = _summary(read_model(path.name, content))
                summary["bodies"] = len(read_bodies(path.name, content))
                file = path.relative_to(MESH_FILES).as_posix()
                results[format_of(path.name, content)][file] = summary
    return results


def _reader_results(name):
    return _all_reader_results()[READERS[name]]


def _summary(mesh):
    """Numbers that change with the surface and its place, but not with the order of its faces."""
    origin = mesh.vertices.min(axis=0)
    a, b, c = (mesh.vertices - origin)[mesh.faces].transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    centroid = np.average((a + b + c) / 3, axis=0, weights=areas)
    corners = {"origin": origin, "side": np.ptp(mesh.vertices, axis=0), "centroid": centroid}
    return {
        "declares units": int(mesh.units == "mm"),
        "triangles": len(mesh.faces),
        "area": areas.sum(),
        "volume": (a * np.cross(b, c)).sum() / 6,
    } | {f"{name} {'xyz'[axis]}": xyz[axis] for name, xyz in corners.items() for axis in range(3)}


def _assert_unchanged(path, results, tolerance):
    golden = json.loads(path.read_text()) if path.exists() else {}
    for name in golden.keys() - results.keys():
        assert not (MESH_FILES / name).exists(), f"{path.stem}, refusing {name}, {CHANGED}"
    for name, found in results.items():
        assert name in golden, f"{name} {MISSING}"
        expected = pytest.approx(golden[name], rel=tolerance, abs=tolerance)
        assert found == expected, f"{path.stem}, on {name}, {CHANGED}"


@pytest.mark.parametrize(
    "descriptor",
    [
        pytest.param(each, id=name, marks=[pytest.mark.deep] if each.queue == "deep" else [])
        for name, each in DESCRIPTORS.items()
    ],
)
def test_a_descriptor_changes_only_with_its_version(descriptor):
    path = _descriptor_path(descriptor)
    assert path.exists(), f"{path.stem} {MISSING}"
    allowed = FLOAT_DRIFT if descriptor.dtype.kind == "f" else BYTE_DRIFT
    if descriptor.queue == "deep":
        allowed = DEEP_DRIFT
    allowed = OWN_DRIFTS.get(descriptor.name, allowed)
    with np.load(path) as golden:
        for name, found in _descriptor_results(descriptor).items():
            expected, changed = golden[name], f"{path.stem}, on the {name}, {CHANGED}"
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape), changed
            expected = expected.astype(float)
            assert np.linalg.norm(found - expected) / np.linalg.norm(expected) <= allowed, changed


def test_the_network_s_pictures_change_only_with_the_versions_of_its_views():
    assert PICTURES.exists(), f"{PICTURES.stem} {MISSING}"
    with np.load(PICTURES) as golden:
        for name, found in _view_results().items():
            changed = f"{PICTURES.stem}, on the {name}, {CHANGED}"
            assert found.shape == golden[name].shape, changed
            assert np.abs(found - golden[name].astype(int)).mean() < 0.05, changed  # grey levels


@pytest.mark.parametrize("name", READERS)
def test_a_reader_changes_only_with_its_version(name):
    results = _reader_results(name)
    assert results, f"tests/mesh-files has no file for the reader {name}"
    _assert_unchanged(_reader_path(name), results, 1e-7)


def test_measurements_change_only_with_the_version_of_the_measuring():
    _assert_unchanged(MEASUREMENTS, _measurements(), 1e-5)


def _add_missing(path, results):
    """One line for each name. Those that the file has already keep their values."""
    golden = json.loads(path.read_text()) if path.exists() else {}
    values = sorted((results | golden).items())
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in values]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def renew(deep):
    _add_missing(MEASUREMENTS, _measurements())
    for name in READERS:
        _add_missing(_reader_path(name), _reader_results(name))
    for descriptor in DESCRIPTORS.values():
        path = _descriptor_path(descriptor)
        if not path.exists() and (deep or descriptor.queue != "deep"):
            path.parent.mkdir(exist_ok=True)
            np.savez_compressed(path, **_descriptor_results(descriptor))
    if not PICTURES.exists():
        np.savez_compressed(PICTURES, **_view_results())
    kept = {MEASUREMENTS, PICTURES, *map(_reader_path, READERS)}
    kept |= set(map(_descriptor_path, DESCRIPTORS.values()))
    for path in sorted(GOLDEN.rglob("*"), reverse=True):
        if path.is_file() and path not in kept:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()


if __name__ == "__main__":
    renew(deep="--deep" in sys.argv)
