import io
import struct
import sys
import tracemalloc

import laspy
import numpy as np
import pytest

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import clouds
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


def las(compress, points=POINTS, withheld=0, system=None, point_format=3):
    """`system` is well-known text, or GeoTIFF keys."""
    data, buffer = laspy.create(point_format=point_format), io.BytesIO()
    data.header.scales = np.full(3, 0.125)
    data.x, data.y, data.z = points.T
    data.withheld = np.broadcast_to(withheld, len(points))
    if isinstance(system, str):
        data.vlrs.append(laspy.VLR("LASF_Projection", 2112, record_data=system.encode()))
    elif system:
        keys = [(1, 1, 0, len(system)), *((key, 0, 1, value) for key, value in system.items())]
        packed = b"".join(struct.pack("<4H", *key) for key in keys)
        data.vlrs.append(laspy.VLR("LASF_Projection", 34735, record_data=packed))
    data.write(buffer, do_compress=compress)
    return buffer.getvalue()


DEGREES = 'GEOGCS["WGS 84",PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]'
FEET = f'PROJCS["grid",{DEGREES},PROJECTION["Transverse_Mercator"],UNIT["foot",0.3048]]'
FEET_2 = (
    'PROJCRS["grid",BASEGEOGCRS["a",ELLIPSOID["b",6378137,298,LENGTHUNIT["metre",1]]],'
    'CS[Cartesian,2],AXIS["x",east,LENGTHUNIT["foot",0.3048]]]'
)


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
    "withheld.las": las(False, np.vstack([POINTS, [90, 0, 0]]), [0, 0, 0, 1]),
    "withheld.laz": las(True, np.vstack([[90, 0, 0], POINTS]), [1, 0, 0, 0], point_format=6),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_points(name):
    assert is_cloud(name, FILES[name])
    assert read_cloud(name, FILES[name]).points.tolist() == POINTS.tolist()
    assert read_cloud(name, FILES[name], "cm").points.tolist() == (10 * POINTS).tolist()


def test_e57_scans_are_posed_and_in_metres(tmp_path):
    pye57 = pytest.importorskip("pye57")
    with pye57.E57(str(tmp_path / "two.e57"), mode="w") as file:
        columns = {f"cartesian{axis}": POINTS[:, at].copy() for at, axis in enumerate("XYZ")}
        for shift in (0.0, 5.0):
            file.write_scan_raw(columns, translation=np.full(3, shift))
    cloud = read_cloud("two.e57", (tmp_path / "two.e57").read_bytes())
    assert cloud.units == "mm"
    assert cloud.points == pytest.approx(1000 * np.vstack([POINTS, POINTS + 5]))


def test_e57_points_come_in_pieces_without_the_invalid_ones(tmp_path, monkeypatch):
    pye57 = pytest.importorskip("pye57")
    monkeypatch.setattr("meshdex_shapes.readers.e57._AT_ONCE", 2)
    with pye57.E57(str(tmp_path / "a.e57"), mode="w") as file:
        columns = {f"cartesian{axis}": POINTS[:, at].copy() for at, axis in enumerate("XYZ")}
        columns["cartesianInvalidState"] = np.array([1, 0, 0], np.int8)
        file.write_scan_raw(columns)
    cloud = read_cloud("a.e57", (tmp_path / "a.e57").read_bytes())
    assert cloud.points == pytest.approx(1000 * POINTS[1:])


@pytest.mark.parametrize(
    ("system", "millimetres"),
    [
        (FEET, [304.8] * 3),
        (FEET_2, [304.8] * 3),
        (f'COMPD_CS["both",{FEET},VERT_CS["up",UNIT["metre",1]]]', [304.8, 304.8, 1000]),
        ({1024: 1, 3076: 9001}, [1000] * 3),
        ({3076: 9001, 4099: 9003}, [1000, 1000, 304.8006]),
        ({1024: 1, 3072: 26910}, [10] * 3),
    ],
)
def test_a_las_file_s_units_come_before_the_caller_s(system, millimetres):
    cloud = read_cloud("a.las", las(False, system=system), "cm")
    assert cloud.points == pytest.approx(POINTS * millimetres)


def test_a_packed_cloud_is_sampled_as_it_is_read(monkeypatch):
    points = np.repeat(POINTS, 200_000, axis=0)
    content = las(True, points)
    monkeypatch.setattr(clouds, "KEPT_POINTS", 6000)
    monkeypatch.setattr("meshdex_shapes.readers.las._BYTES_AT_ONCE", 1 << 19)
    tracemalloc.start()
    cloud = read_cloud("a.laz", content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 3
    assert np.unique(cloud.points, axis=0, return_counts=True)[1] == pytest.approx(2000, rel=0.1)


def test_where_pye57_has_no_wheel_the_refusal_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    monkeypatch.delitem(sys.modules, "meshdex_shapes.readers.e57", raising=False)
    with pytest.raises(MeshError, match="no wheel for Linux on ARM"):
        read_cloud("a.e57", b"ASTM-E57")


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
        ("a.las", las(False, system=DEGREES), "longitude and latitude"),
        ("a.las", las(False, system={1024: 2}), "longitude and latitude"),
        ("a.e57", b"junk", "damaged|no wheel"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(MeshError, match=f"^{name}: .*({cause})"):
        read_cloud(name, content)
