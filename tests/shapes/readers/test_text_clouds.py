"""A text cloud is a table: however it is saved, it gives its points or says what is ambiguous."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.clouds import read_cloud

# More rows than are looked at for the layout. Only the later ones pass a thousand in x.
POINTS = (np.random.default_rng(0).random((120, 3)) * [200, 3000, 30] + [860, -1500, -9]).round(3)
POINTS = POINTS[POINTS[:, 0].argsort()]


def table(row, heading="", end=""):
    rows = (row.format(n=n, x=x, y=y, z=z) for n, (x, y, z) in enumerate(POINTS.tolist(), 1))
    return "\n".join(filter(None, [heading, *rows, end])) + "\n"


def read(text, units=None):
    return read_cloud("scan.csv", text.encode(), units)


def continental(text, between_thousands="."):
    return text.translate(str.maketrans({".": ",", ",": between_thousands}))


SAVED = {
    "id with a heading": table("{n},{x},{y},{z}", "Point ID,X,Y,Z"),
    "id without a heading": table("{n} {x} {y} {z}"),
    "id that the heading leaves out": table('"{n}" {x} {y} {z}', '"x" "y" "z"'),
    "id under no name": table("{n},{x},{y},{z}", ",x,y,z"),
    "id under two words": table("{n} {x} {y} {z}", "Point ID X Y Z"),
    "id with gaps": table("{n}7;{x};{y};{z};fence"),
    "names": table("P{n},{x},{y},{z}"),
    "quoted names": table('"P {n}, ""top""",{x},{y},{z}', "name,x,y,z"),
    "names with blanks": table("P {n}\t{x}\t{y}\t{z}"),
    "empty cells": table("\t{x}\t\t{y}\t{z}", "note\tx\tcode\ty\tz"),
    "another order": table("{z},{y},{x},{n}", "z,y,x,id"),
    "normals first": table("0,0,1,{x},{y},{z}", "nx,ny,nz,Position X,Position Y,Position Z"),
    "a survey": table("{n},{y},{x},{z},tree", "Point,Northing,Easting,Elevation,Code"),
    "ParaView": table("0.5,{x},{y},{z}", '"Scalars","Points:0","Points:1","Points:2"'),
    "colours": table("{x} {y} {z}\t255\t0\t{n}", "x y z"),
    "a dated title": table("{x} {y} {z}", "2024-03-01 10:22 bracket"),
    "a long title": table("{x} {y} {z}", "x" * 40_000 + " " + "_" * 40_000),
    "details above": table("{x},{y},{z}", "Scan,,\nOrigin,0,0,0\n,,\nx,y,z"),
    "a heading as a comment": table("{x}\t{y}\t{z}", "#\tx\ty\tz"),
    "a count": table("{n},{x},{y},{z}", "//Id,X,Y,Z\n120"),
    "a separator line": table("{x}:{y}:{z}", "sep=:\nx:y:z"),
    "totals": table("{n},{x},{y},{z}", "id,x,y,z", "Total,1,2,3\nAverage,4,5,6\n,,,"),
    "a heading again": table("{x};{y};{z}", "X;Y;Z", "X;Y;Z"),
    "aligned": table("{x:12.3f}\t\t{y:12.3f} {z:12.3f}"),
    "no-break spaces": table("{x}\xa0{y}\xa0{z}"),
    "minus signs": table("{x},{y},{z}").replace("-", "−"),
    "exponents": table("{x:.8E}|{y:+.8e}|{z:.8e}"),
    "quoted decimal commas": table('"{x}"|"{y}"|"{z}"').replace(".", ",").replace("|", ","),
    "decimal commas and blanks": continental(table("{x} {y} {z}")),
    "thousands commas": table('"{x:,}","{y:,}",{z}'),
    "thousands commas and tabs": table("{x:,.3f}\t{y:,.3f}\t{z:.3f}"),
    "thousands points": continental(table("{x:,};{y:,};{z}")),
    "thousands spaces": continental(table("{x:,};{y:,};{z}"), " "),
    "thousands no-break spaces": continental(table("{x:,} {y:,} {z}"), "\u202f"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_points(way):
    cloud = read(SAVED[way])
    assert (cloud.points, cloud.units) == (pytest.approx(POINTS, abs=1e-9), None)


@pytest.mark.parametrize(
    ("heading", "millimetres"),
    [
        ("Point,X (mm),Y (mm),Z (mm)", 1),
        ("id,x_m,y_m,z_m", 1000),
        ("id,X [ft],Y [ft],Z [in]", [304.8, 304.8, 25.4]),
        ("id,x (\u03bcm),y (µm),z (um)", 0.001),
        ("id,x,y,z\n,m,m,m", 1000),
        ("id,x,y,z", 10),
    ],
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_heading_s_units_come_before_the_caller_s(heading, millimetres, separator):
    cloud = read(table("{n},{x},{y},{z}", heading).replace(",", separator), "cm")
    assert (cloud.points, cloud.units) == (pytest.approx(POINTS * millimetres), "mm")


def test_a_grid_s_whole_coordinates_are_no_numbering():
    grid = [[x, y, x * y / 8] for y in range(3) for x in range(200)]
    assert read("".join(f"{x} {y} {z} 255\n" for x, y, z in grid)).points.tolist() == grid


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("{x},{y},{z}").replace(".", ","), "commas may be decimal commas"),
        (table("{n},{x},{y},{z}", "n,x,y,z").replace(".", ","), "commas may be decimal commas"),
        ('"106,370","70,000","201,229"\n' * 3, "'106,370', the mark may be a decimal one"),
        ("999;5;7\n1.234;6;8\n", "'1.234', the mark may be a decimal one"),
        (table("1 {x} {y} {z}"), "column 1 holds whole numbers"),
        (table("{n},{x},{y}", "Point,X,Y"), "does not name each of x, y and z"),
        (table("0.{n},{x},{y},{z}", "time,a,b,c"), "does not name each of x, y and z"),
        (table("{x},{y},{z},0,0,0", "set x,set y,set z,is x,is y,is z"), "'set x' and 'is x'"),
        (table("{n}.stl,{x},{y},{z}", "path,mass,length,width"), "a manifest"),
        (table("{x},{y},{z}", "x,y,z\nabout 1,2,3"), "line 2: expected plain numbers"),
        (table("{x},{y},{z},9", "x,y,z,i", "1,,3,9\n1,2,3,9"), "line 122: expected plain"),
        (table("{x},{y},{z}", "n/a,2,3"), "line 1: expected plain numbers"),
        (table("{x} mm,{y} mm,{z} mm", "x,y,z"), "line 2: expected plain numbers"),
        ("Print it at 0.2 mm, with 3 walls.\n", "holds no points"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_ambiguous_is_refused_with_its_cause(text, cause):
    with pytest.raises(MeshError, match=f"^scan.csv: .*{cause}"):
        read(text)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["\t", ";", "|", " ", ",", ", "]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from([":", ":,", ":.4f", ":,.3f", ":.9e"]),
    st.permutations("nxyz"),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_no_mix_of_styles_is_misread(separator, quotes, digits, order, has_decimal_comma, line_end):
    cells = [quotes.format(f"{{{name}{'' if name == 'n' else digits}}}") for name in order]
    text = table("@".join(cells), "@".join(order))
    text = (continental(text) if has_decimal_comma else text).replace("@", separator)
    try:
        points = read(text.replace("\n", line_end)).points
    except MeshError:
        assert "," in separator and quotes == "{}" and (has_decimal_comma or "," in digits)
    else:
        assert points == pytest.approx(POINTS, abs=1e-6)
