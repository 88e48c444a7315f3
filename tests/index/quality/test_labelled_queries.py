import pytest

from meshdex_index.quality import labelled_queries
from meshdex_index.quality.labelled_queries import read_queries
from meshdex_index.values import LabelledQuery
from meshdex_shapes.errors import InputError


@pytest.fixture
def folder(tmp_path):
    for name in ("chair/a.PNG", "chair/._a.PNG", "6.35 jack.jpg", "6.35 jack.stl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


def test_a_picture_in_a_folder_is_labelled_by_its_subfolder_or_its_name(folder):
    assert read_queries(folder) == (
        LabelledQuery("6.35 jack", picture="6.35 jack.jpg", content=b"6.35 jack.jpg"),
        LabelledQuery("chair", picture="chair/a.PNG", content=b"chair/a.PNG"),
    )


def test_a_table_holds_words_and_paths_from_its_own_folder(folder):
    (folder / "q.csv").write_text(
        "\ufeffQuery;Class\r\na seat, red;chair\r\nchair\\a.PNG;chair\r\n",
        encoding="utf-8",
        newline="",
    )
    words, picture = read_queries(folder / "q.csv")
    assert (words, picture.content) == (LabelledQuery("chair", "a seat, red"), b"chair/a.PNG")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a,b\n1,2\n", "columns named 'query' and 'class'"),
        ("query,class\nseat,\n", "line 2 needs a query and a class"),
        ("query,class\n", "no queries"),
        ("query,class\ngone.png,chair\n", r"gone\.png: cannot be read"),
        ("query,class\nchair/a.PNG,chair\n", "the limit is 5"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(folder, table, cause, monkeypatch):
    monkeypatch.setattr(labelled_queries, "MAX_PICTURE_BYTES", 5)
    (folder / "q.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        read_queries(folder / "q.csv")
