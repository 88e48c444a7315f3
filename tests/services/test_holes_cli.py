import pytest

from tests.drilled import file_of
from tests.services.test_cli import answer, run


@pytest.fixture(autouse=True)
def _parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in map(file_of, ("motor", "bracket", "pebble")):
        (tmp_path / file.name).write_bytes(file.content)


def test_the_hole_table_of_a_file_needs_no_database(tmp_path):
    heading, first, *rest = run("features motor.stl --units mm").stdout.splitlines()
    assert heading.split()[:5] == ["hole", "kind", "diameter", "depth", "through"]
    assert first.split()[:5] == ["0", "round", "2.5", "38", "yes"]
    assert "rectangle  31 × 31" in rest[-3]
    assert run("features pebble.stl").stdout == "No holes or shafts found.\n"
    assert not (tmp_path / "shapes.meshdex").exists()


def test_stored_holes_are_listed_filtered_and_searched():
    run("add motor.stl bracket.stl")
    assert answer("features bracket") == answer("features bracket.stl")
    assert [s["id"] for s in answer("find --where shape.hole=22")["shapes"]] == ["bracket.stl"]
    _, hit = run("search --id motor --match holes").stdout.splitlines()
    assert hit.split() == ["1", "bracket.stl", "4", "found", "3.4", "0,1,2,3"]
    picked = answer("search bracket.stl --match holes --holes 4,5")["hits"]
    assert [each["query_hole"] for each in picked[0]["holes"]] == [4, 5]
    assert len(answer("search --match holes --text", "NEMA 17")["hits"]) == 2
    cut_short = [run(f"search motor.stl --match holes -k {k}").stderr for k in (1, 3)]
    assert ["a larger -k" in each for each in cut_short] == [True, False]
    with_a_bore = run("search --match holes --text", "NEMA 17 + 22 in the middle")
    assert "only some of the holes" in with_a_bore.stdout
    assert "not a valid integer" in run("search motor.stl --match holes --holes a", code=2).stderr
