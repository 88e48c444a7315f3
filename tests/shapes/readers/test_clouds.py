import io

import laspy
import numpy as np
import pye57
import pytest

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.clouds import is_cloud, read_cloud

POINTS = np.array([[1.5, -2.25, 3.0], [0.0, 10.0, -0.125], [7.0, 8.0, 9.0]])


def lines(between=" ", end="\n", after=""):
    return "".join(between.join(map(str, row)) + after + end for row in POINTS.tolist())


def pcd(encoding, body):
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS rgb x y z\nSIZE 1 4 4 8\nTYPE U F F F\nCOUNT 2 1 1 1\n"
        f"WIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA {encoding}\n"
    )
    return header.encode() + body


def pcd_rows():
    rows = np.zeros(3, [("rgb", "u1", 2), ("x", "<f4"), ("y", "<f4"), ("z", "<f8")])
    rows["x"], rows["y"], rows["z"] = POINTS.T
    return rows


def compressed_pcd():
    columns = b"".join(pcd_rows()[name].tobytes() for name in "xyz")
    # One zero, five more copied from a byte back, and then two runs of literals.
    packed = b"\0\0" + b"\x60\0" + b"".join(b"\x17" + columns[at : at + 24] for at in (0, 24))
    return pcd("binary_compressed", np.array([len(packed), 54], "<u4").tobytes() + packed)


def las(compress):
    data, buffer = laspy.create(), io.BytesIO()
    data.header.scales = np.full(3, 0.125)
    data.x, data.y, data.z = POINTS.T
    data.write(buffer, do_compress=compress)
    return buffer.getvalue()


PLY = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {a}\n" for a in "xyz")
FILES = {
    "plain.xyz": lines().encode(),
    "normals.xyz": lines("\t", "\r\n", " 0 0 1").encode(),
    "commas.xyz": ("X,Y,Z\n" + lines(",")).encode(),
    "numbered.xyz": ("//id X Y Z\n" + "".join(f"7 {n}\n" for n in lines().splitlines())).encode(),
    "remark.xyz": ("# the points as x y z\n" + lines()).encode(),
    "spaced commas.XYZ": ("// a scan\r" + lines(", ", "\r")).encode(),
    "german.asc": lines(";").replace(".", ",").encode("utf-16"),
    "two scans.pts": ("1\n" + lines(after=" -12 255 0 0").replace("0\n", "0\n2\n", 1)).encode(),
    "no reading.xyz": ("nan nan nan\n" + lines() + "# end\n3.4e38 0 0").encode(),
    "ascii.pcd": pcd("ascii", "".join(f"1 2 {line}\n" for line in lines().splitlines()).encode()),
    "binary.pcd": pcd("binary", pcd_rows().tobytes()),
    "compressed.pcd": compressed_pcd(),
    "points.ply": (PLY + "end_header\n" + lines()).encode(),
    "no faces.ply": (
        PLY + "element face 0\nproperty list uchar int vertex_indices\nend_header\n" + lines()
    ).encode(),
    "survey.las": las(False),
    "survey.laz": las(True),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_points(name):
    assert is_cloud(name, FILES[name])
    assert read_cloud(name, FILES[name]).points.tolist() == POINTS.tolist()
    assert read_cloud(name, FILES[name], "cm").points.tolist() == (10 * POINTS).tolist()


def test_e57_scans_are_posed_and_in_metres(tmp_path):
    with pye57.E57(str(tmp_path / "two.e57"), mode="w") as file:
        columns = {f"cartesian{axis}": POINTS[:, at].copy() for at, axis in enumerate("XYZ")}
        for shift in (0.0, 5.0):
            file.write_scan_raw(columns, translation=np.full(3, shift))
    cloud = read_cloud("two.e57", (tmp_path / "two.e57").read_bytes())
    assert cloud.units == "mm"
    assert cloud.points == pytest.approx(1000 * np.vstack([POINTS, POINTS + 5]))


def test_a_ply_with_faces_is_no_cloud():
    assert not is_cloud("mesh.ply", (PLY + "element face 1\nend_header\n").encode())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xyz", b"", "is empty"),
        ("water.xyz", b"3\nwater\nO 0 0 0\nH 1 0 0\nH 0 1 0\n", "holds no points"),
        ("a.xyz", b"1 2 3\n4 5\n6 7 8\n", "line 2"),
        ("a.pcd", FILES["ascii.pcd"][:-16], "has 2 points where its header declares 3"),
        ("a.pcd", FILES["binary.pcd"][:-1], "cut short"),
        ("a.pcd", FILES["compressed.pcd"][:-9], "cut short"),
        ("a.pcd", FILES["binary.pcd"].replace(b"POINTS 3", b"POINTS 9999999999"), "too large"),
        ("a.las", FILES["survey.las"][:-40], "cut short|damaged"),
        ("a.e57", b"junk", "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(MeshError, match=f"^{name}: .*({cause})"):
        read_cloud(name, content)
