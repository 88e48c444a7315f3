import json

import pytest

from meshdex.sources import Rejected, Skipped, Source, scan


def test_rows_give_ids_units_and_metadata(write):
    table = "Path,ID,Units,Material,Mass,Part\nm/a.stl,007,IN,pla,12.5,007\nm\\é.stl,,,,3,12\n"
    path = write({"list.CSV": table, "m/a.stl": "a", "m/e\u0301.stl": "e"})
    first, second = scan([path], prefix="p/")
    assert (first.id, first.explicit_id, first.units, first.read()) == ("p/007", True, "in", b"a")
    assert first.metadata == {"material": "pla", "mass": 12.5, "part": "007"}
    assert (second.id, second.explicit_id, second.units) == ("p/m/é.stl", False, None)
    assert (second.metadata, second.read()) == ({"mass": 3, "part": "12"}, b"e")


TIDY = "path,unit mass,made,material\nleft arm.stl,12.5,31 Jan 2024,mild steel\nb.stl,1200,,\n"


@pytest.mark.parametrize(
    "table",
    [
        TIDY + "Total,1212.50,,\n",
        TIDY.replace("\nb", "\nSubtotal:,12.50\nb") + ",Sum,1212.50,\n",
        TIDY.replace(" ", "\xa0"),
        TIDY.replace(" ", "\xa0 "),
    ],
)
def test_totals_and_no_break_spaces_change_nothing(write, table):
    tidy = write({"tidy.csv": TIDY, "left arm.stl": "a", "b.stl": "b"})
    assert list(scan([write({"m.csv": table})])) == list(scan([tidy]))


def test_a_file_or_a_folder_may_have_a_name_that_only_looks_untidy(write):
    files = {"m.csv": "path,mass\na\xa0b.stl,1\ntotal,2\n", "a\xa0b.stl": "a", "total/c.stl": "c"}
    assert [source.id for source in scan([write(files)])] == ["a\xa0b.stl", "total/c.stl"]


def test_tables_and_notes_in_a_folder_are_passed_over(write, tmp_path):
    write({"lib/scan.csv": "1,2,3\n", "lib/notes.txt": "1 2 3\n"})
    assert [type(found) for found in scan([str(tmp_path / "lib")])] == [Skipped, Skipped]


def test_json_lines_keep_their_types(write):
    row = {"path": "a.stl", "id": 7, "Tags": ["x"], "part": "12", "size": {"x": 1.5}}
    (source,) = scan([write({"m.jsonl": f"\ufeff{json.dumps(row)}\r\n\r\n", "a.stl": "a"})])
    assert source.id == "7"
    assert source.metadata == {"Tags": ["x"], "part": "12", "size": {"x": 1.5}}


def test_a_row_may_name_a_folder_an_archive_or_a_path_elsewhere(write, zipped, tmp_path):
    table = f"path,id,by\nset,,me\nkit.zip,k,me\n../far/c.stl,,me\n{tmp_path}/lib/set/a.stl,,me\n"
    files = {"lib/set/a.stl": "a", "lib/kit.zip": zipped({"b.stl": "b"}), "far/c.stl": "c"}
    found = list(scan([write({"lib/m.csv": table} | files)]))
    assert [source.id for source in found] == ["set/a.stl", "k/b.stl", "far/c.stl", "set/a.stl"]
    assert all(source.metadata == {"by": "me"} for source in found)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("absent.stl,,", "absent.stl: no such file"),
        (",x,", "has no 'path'"),
        ("a.stl,x,furlongs", "unknown units 'furlongs'"),
        ("a.stl,x,mm,more", "4 cells for 3 columns"),
    ],
)
def test_a_bad_row_costs_that_row_alone(write, row, cause):
    bad, good = scan([write({"m.csv": f"path,id,units\n{row}\na.stl,,\n", "a.stl": "a"})])
    assert "line 2" in bad.reason
    assert cause in bad.reason
    assert isinstance(good, Source)


@pytest.mark.parametrize(
    "line",
    [
        "{broken",
        "[1]",
        '{"path": ["a.stl"]}',
        '{"path": "a.stl", "mass": NaN}',
        '{"path": "a.stl", "mass": 1e999}',
        '{"path": "a.stl", "path": "b.stl"}',
        '{"path": "a.stl", "id": "\\ud800"}',
        '{"path": "a\\u0000.stl"}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_bad_json_line_costs_that_line_alone(write, line):
    bad, good = scan([write({"m.jsonl": line + '\n{"path": "a.stl"}', "a.stl": "a"})])
    assert "line 1" in bad.reason
    assert isinstance(good, Source)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,id\na.stl,1\n", "column named 'path'"),
        (b"path\n", "lists no files"),
        (b"path\na.stl\ncaf\xe9.stl\n", "line 3 is not UTF-8"),
        (b'path,note\na.stl,ok\na.stl,"open\na.stl,ok\n', "line 3 has a quotation mark"),
    ],
)
def test_a_broken_manifest_yields_nothing_but_the_cause(write, content, cause):
    (refusal,) = scan([write({"m.csv": content, "a.stl": "a"})])
    assert cause in refusal.reason


def test_a_manifest_cannot_name_a_manifest(write):
    (refusal,) = scan([write({"m.csv": "path\nm.csv\n"})])
    assert isinstance(refusal, Rejected)
