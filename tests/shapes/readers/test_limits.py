import gzip
import struct

import numpy as np
import pytest

from meshdex_shapes import limits
from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    TRIANGLES,
    VERTICES,
    WRITERS,
    ordinary,
    refusal,
)


@pytest.mark.parametrize(
    "name", [*WRITERS, "stl_binary.stl", "glb_draco.glb", "3mf_components.3mf"]
)
def test_the_triangle_limit_is_exact_in_every_format(name, monkeypatch):
    content = WRITERS[name](VERTICES, POLYGONS) if name in WRITERS else ordinary(name)
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 36)
    assert len(read_model(name, content).faces) == 36
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 35)
    assert "the limit is 35" in refusal(name, content)


def test_a_file_past_the_byte_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    assert (
        refusal("a.stl", ordinary("stl_binary.stl"))
        == "too large: 1,884 bytes, and the limit is 1,000"
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.stl", bytes(80) + b"\xfe\xff\xff\x7f" + bytes(100)),
        ("a.off", b"OFF\n900000000000 900000000000 0\n0 0 0\n"),
        ("a.ply", bracket.binary_ply(VERTICES, POLYGONS).replace(b"face 16", b"face 4000000000")),
        (
            "a.ply",
            bracket.ascii_ply(VERTICES, POLYGONS).replace(b"vertex 20", b"vertex " + b"9" * 30),
        ),
        ("a.dae", ordinary("dae_instanced.dae").replace(b'count="20"', b'count="4000000000"')),
        ("a.gltf", bracket.gltf([{"mesh": 0}]).replace(b'"count": 20', b'"count": 2000000')),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_counts_that_the_file_cannot_hold_are_refused(name, content):
    assert "cut short" in refusal(name, content)


def test_what_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    zeros = {"componentType": 5126, "type": "VEC3", "count": 10**9}
    for name, content in {
        "a.3mf": bracket.zipped(b" " * 3_000_000),
        "a.wrz": gzip.compress(b" " * 3_000_000),
        "a.fbx": bracket.binary_fbx(np.zeros((100_000, 3)), TRIANGLES),
        "a.gltf": bracket.gltf([{"mesh": 0}], accessors=[zeros, {"count": 3}]),
    }.items():
        assert "once expanded" in refusal(name, content)


def test_a_zip_entry_cannot_unpack_past_its_declared_size():
    content = bracket.zipped(b" " * 3_000_000).replace(
        struct.pack("<I", 3_000_000), struct.pack("<I", 100)
    )
    assert "corrupt" in refusal("a.3mf", content)


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_refused(entity):
    document = f"<!DOCTYPE a [<!ENTITY e {entity}>]><a>&e;</a>".encode()
    assert "entities" in refusal("a.dae", document)
    assert "entities" in refusal("a.3mf", bracket.zipped(document))


@pytest.mark.parametrize("name", ["a.dae", "a.wrl", "ascii.fbx", "binary.fbx"])
def test_too_many_elements_are_refused(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENTS", 5)
    assert "the limit is 5" in refusal(name, WRITERS[name](VERTICES, POLYGONS))
