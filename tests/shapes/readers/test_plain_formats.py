import struct

import numpy as np
import pytest

from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    TRIANGLES,
    VERTICES,
    WRITERS,
    assert_bracket,
    ordinary,
    refusal,
)

BINARY_STL = ordinary("stl_binary.stl")


@pytest.mark.parametrize(
    "header", [b"solid x\nfacet normal", b"OFF 1 2", b"<html>", b"ply\nformat "]
)
def test_a_binary_stl_header_may_say_anything(header):
    assert_bracket(read_model("a.stl", header.ljust(80) + BINARY_STL[80:]))


@pytest.mark.parametrize("points", [4, 300, 60_000])
def test_a_binary_stl_keeps_every_corner_though_equal_ones_share_a_vertex(points):
    rng = np.random.default_rng(points)
    vertices = np.unique(rng.integers(0, 60, (points, 3)), axis=0).astype(float)
    faces = (rng.integers(len(vertices), size=(40_000, 1)) + np.arange(3)) % len(vertices)
    mesh = read_model("a.stl", stl_bytes(Mesh(vertices, faces.astype(np.int32))))
    assert np.array_equal(mesh.vertices[mesh.faces], vertices[faces])
    assert len(mesh.vertices) < 2.5 * len(faces)


def test_a_binary_stl_with_too_low_a_count_is_read_whole():
    assert_bracket(read_model("a.stl", BINARY_STL[:80] + struct.pack("<I", 12) + BINARY_STL[84:]))


@pytest.mark.parametrize("count", [bytes(4), b"    ", b"\xff" * 4])
def test_a_binary_stl_with_no_count_is_whole_only_if_it_is_closed(count):
    content = BINARY_STL[:80] + count + BINARY_STL[84:]
    assert_bracket(read_model("a.stl", content))
    assert "cut short" in refusal("a.stl", content[:-50])


def test_an_ascii_stl_with_no_end_marker_is_whole_only_if_it_is_closed():
    closed, opened = (bracket.ascii_stl(VERTICES, each) for each in (TRIANGLES, TRIANGLES[1:]))
    assert_bracket(read_model("a.stl", closed.removesuffix(b"endsolid part\n")))
    assert "cut short" in refusal("a.stl", opened.removesuffix(b"endsolid part\n"))
    assert len(read_model("a.stl", opened.replace(b"endsolid ", b"endsolid")).faces) == 35


def test_an_ascii_stl_may_shout_and_have_one_line_and_any_name():
    content = bracket.ascii_stl(VERTICES, TRIANGLES).replace(b"part", b"vertex 1 holder")
    assert_bracket(read_model("a.stl", content.upper().replace(b"\n", b" ")))


def test_an_obj_comment_or_material_may_end_in_a_backslash():
    content = b"# C:\\models\\\n" + bracket.obj(VERTICES, TRIANGLES).replace(
        b"f ", b"usemtl a\\\nf ", 1
    )
    assert_bracket(read_model("a.obj", content))


def test_free_form_obj_surfaces_are_refused_by_name():
    assert "NURBS" in refusal("a.obj", bracket.obj(VERTICES, TRIANGLES) + b"surf 0 1 0 1 1 2 3 4\n")


def test_off_faces_may_have_colours_and_the_keyword_is_optional():
    content = bracket.off(VERTICES, [])[4:].replace(b"20 0 0", b"20 36", 1)
    content += b"".join(b"3 %d %d %d 0.5 0.5 1\n" % tuple(face) for face in TRIANGLES)
    assert_bracket(read_model("a.off", content))


@pytest.mark.parametrize(("name", "count"), [("a.off", b"20 %d"), ("ascii.ply", b"face %d")])
def test_more_faces_than_declared_are_refused(name, count):
    content = WRITERS[name](VERTICES, TRIANGLES).replace(count % 36, count % 30, 1)
    assert "more" in refusal(name, content)


def test_ply_steps_over_other_properties_and_elements():
    header = (
        b"ply\r\nformat binary_little_endian 1.0\r\nelement camera 1\r\n"
        b"property list int short a\r\n"
        b"element vertex 20\r\nproperty uchar red\r\nproperty float z\r\nproperty double y\r\n"
        b"property short x\r\nelement face 16\r\nproperty list uchar float texcoord\r\n"
        b"property list ushort uint vertex_indices\r\nproperty uchar flags\r\nend_header\r\n"
    )
    points = b"".join(struct.pack("<Bfdh", 9, z, y, int(x)) for x, y, z in VERTICES)
    faces = b"".join(struct.pack(f"<B2fH{len(p)}IB", 2, 0, 1, len(p), *p, 7) for p in POLYGONS)
    assert_bracket(read_model("a.ply", header + struct.pack("<i2h", 2, 5, 5) + points + faces))


def test_binary_ply_vertices_may_have_a_list():
    content = bracket.binary_ply(VERTICES, POLYGONS).replace(
        VERTICES.astype(">f8").tobytes(),
        b"".join(struct.pack(f">3dB{n}x", *point, n) for n, point in enumerate(VERTICES)),
    )
    content = content.replace(b"double z\n", b"double z\nproperty list uchar uchar views\n")
    assert_bracket(read_model("a.ply", content))


def test_ascii_ply_rows_may_be_longer_than_declared_but_not_shorter():
    header, rows = bracket.ascii_ply(VERTICES, POLYGONS).split(b"end_header\n")
    lines = [line + b" 255 0" for line in rows.splitlines()]
    assert_bracket(read_model("a.ply", b"\r\n".join([header + b"end_header", *lines])))
    lines[25] = b"4 0 1"
    assert refusal("a.ply", b"\r\n".join([header + b"end_header", *lines]))
