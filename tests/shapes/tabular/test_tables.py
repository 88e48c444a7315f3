import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import InputError
from meshdex_shapes.tabular import tables
from meshdex_shapes.tabular.column_types import column_types

CLEAN = "path,mass\na b.stl,12.5\né.stl,3\n"


def read(content):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    with tables.open_text(stream) as text:
        table = tables.find_table(text, {"path"})
        types = column_types(table, set(table.columns) - {"path"})
        return [
            {name: types.value(name, c) for name, c in row.cells.items()} for row in table.rows()
        ]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n \n", ",,\n")),
        *(("\ufeff" + CLEAN).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")),
        "sep=:\n" + CLEAN.replace(",", ":"),
        'Parts; by "path", and mass\nExported,2024\n\n' + CLEAN,
        CLEAN.replace("path,mass", '"PATH", "Mass "'),
        CLEAN.replace("é", "e\u0301").rstrip(),
        CLEAN.replace(",", ";").replace("12.5", "12,5"),
        CLEAN.replace("\né", "\npath,mass\né"),
        ",path,mass\n,a b.stl,12.5\n,é.stl,3\n",
    ],
)
def test_every_way_of_saving_a_table_reads_alike(content):
    assert read(content) == [{"path": "a b.stl", "mass": 12.5}, {"path": "é.stl", "mass": 3}]


def test_a_single_column_may_hold_commas():
    assert read('path\na, b.stl\n"c;d.stl"\n') == [{"path": "a, b.stl"}, {"path": "c;d.stl"}]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["12", "-0.5", "3.0", "1.5e+03", "n/a"], [12, -0.5, 3.0, 1500.0, "n/a"]),
        (",", ['"1,234"', "1.234", "\uff11\uff12"], [1234, 1.234, 12]),
        (";", ["1.234", "1.234,5", "1\xa0234,5"], [1234, 1234.5, 1234.5]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (",", ["TRUE", "false"], [True, False]),
        (";", ["1.234", "12"], None),
        (";", ["12,50", "3"], [12.5, 3]),
        (";", ["1,5", "1.5"], None),
        (";", ["1.100", "2.500"], None),
        (",", ["1.100", "2.500"], None),
        (",", ["12", "007"], None),
        (",", ["1.9", "1.10"], None),
        (",", ["12", "12E3"], None),
        (",", ["12", "12345678901234567890"], None),
        (",", ["12", "1e+999"], None),
        (",", ["true", "maybe"], None),
    ],
)
def test_a_column_is_converted_only_where_nothing_is_lost(separator, cells, expected):
    rows = read(f"path{separator}x\n" + "".join(f"p{separator}{cell}\n" for cell in cells))
    assert repr([row["x"] for row in rows]) == repr(expected or cells)


def test_a_quoted_list_is_no_decimal():
    assert read('path,holes\np,"1,2"\n') == [{"path": "p", "holes": "1,2"}]


def test_one_column_settles_the_decimal_mark_of_another():
    assert read("path;mass;count\np;0,5;1.234\n") == [{"path": "p", "mass": 0.5, "count": 1234}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "line 3 is not UTF-8"),
        ("path\na\n".encode("utf-16-le"), "line 1 holds a NUL"),
        ("path,Mass,mass\n", "line 1 names the column 'mass' twice"),
        ('path,x\na,"two\nlines"\nb,"open\nc,"shut"\n', "line 4 has a quotation mark"),
        pytest.param("path\n" + "a" * 2_000_000, "line 2 is longer than", id="long"),
        pytest.param("path\n" + "a\n" * 60 + "a" * 200_000, "line 62 has a cell longer", id="cell"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text('ab ,;\t|"\n\ré', min_size=1).map(lambda inner: f"<{inner}>"), max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_comes_back(cells, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("path", "x"), *((c, c) for c in cells)])
    assert read(text.getvalue()) == [{"path": cell, "x": cell} for cell in cells]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31.01.2024", "1 Feb 2024", "n/a"], ["2024-01-31", "2024-02-01", "n/a"]),
        (["31/01/2024 09:30", "01/02/2024"], ["2024-01-31 09:30", "2024-02-01"]),
        (["1/31/2024", "1/2/2024"], ["2024-01-31", "2024-01-02"]),
        (["01/02/2024", "03/03/2024"], None),
        (["31/01/2024", "01/31/2024"], None),
        (["1.2.10", "1.3.11"], None),
        (["31.01.2024", "soon"], None),
    ],
)
def test_dates_become_iso_dates_where_the_column_settles_their_order(cells, expected):
    rows = read("path,x\n" + "".join(f"p,{cell}\n" for cell in cells))
    assert [row["x"] for row in rows] == (expected or cells)
