import pytest

from meshdex_index.quality.labels import folder_labels, match_labels, read_labels
from meshdex_shapes.errors import InputError, NotFoundError

CLA = "PSB 1\n3 3\n\nfurniture 0 0\n\nchair furniture 2\n12\n7\n\n-1 0 1\n9\n"


@pytest.fixture
def read(tmp_path):
    def read_text(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_labels(tmp_path / name)

    return read_text


@pytest.mark.parametrize("text", [CLA, "\ufeff" + CLA.replace("\n", "\r\n"), " ".join(CLA.split())])
def test_a_princeton_file_names_models_by_number(read, text):
    assert read("a.CLA", text) == {"m12": "chair", "m7": "chair", "m9": "-1"}


@pytest.mark.parametrize(
    "text",
    [
        "id,class\n007,chair\nb,chair\nc,\n",
        "My labels\n\nLabel;Note;File\nchair;x;007\nCHAIR;;b\n",
        "name,id,category\nfirst,007,chair\nsecond,b,Chair.\n",
        "Title, with a comma\n007\tchair\nb\tchair\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read("a.csv", text) == {"007": "chair", "b": "chair"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.cla", "id,class\n", "PSB 1"),
        ("a.cla", CLA[:-3], "cut short"),
        ("a.cla", CLA.partition("-1")[0], "lists 2 models, but its header says 3"),
        ("a.cla", CLA.replace("furniture 2", "furniture two"), "line 6 has 'two'"),
        ("a.csv", "id,class\na,x\na,y\n", "line 3 puts 'a' in 'y'"),
        ("a.csv", "id,class\na,b,x\n", "line 2 has 3 cells"),
        ("a.csv", "id,class\n,x\n", "line 2 has a class but no 'id'"),
        ("a.csv", "part,kind,mass\na,x,1\n", "needs columns named 'id' and 'class'"),
        ("a.csv", "id,class\n", "no labels"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(name, text)


def test_a_missing_file_is_not_found(tmp_path):
    with pytest.raises(NotFoundError):
        read_labels(tmp_path / "absent.csv")


def test_labels_match_by_id_or_by_an_ending_that_only_one_shape_has():
    ids = ["db/m12.off", "db/m120.off", "x/a.stl", "y/a.stl", "db/é/v1.2.stl", "p.3mf", "p.3mf#2"]
    labels = {"m12": "1", "a": "2", "y/a.stl": "3", "e\u0301\\v1.2": "4", "p": "5", "gone": "6"}
    matched = match_labels(labels | {"m120": "-1", "also gone": "-1"}, ids)
    assert matched.classes == {
        "db/m12.off": "1",
        "y/a.stl": "3",
        "db/é/v1.2.stl": "4",
        "p.3mf": "5",
    }
    assert matched.unmatched == ["a", "gone"]


def test_two_labels_for_one_shape_must_agree():
    with pytest.raises(InputError, match="labelled both"):
        match_labels({"a": "x", "a.stl": "y"}, ["m/a.stl"])


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["m/cat/a", "m/car/a", "m/loose", "alone"], {"m/cat/a": "cat", "m/car/a": "car"}),
        (["m/cat/old/a", "m/dog/old/a"], {"m/cat/old/a": "cat/old", "m/dog/old/a": "dog/old"}),
        (["cat/a", "dog/a"], {"cat/a": "cat", "dog/a": "dog"}),
        (["m/cat/a", "alone"], {"m/cat/a": "cat"}),
        ([], {}),
    ],
)
def test_folders_are_classes(ids, expected):
    assert folder_labels(ids) == expected


def test_the_princeton_training_half(dataset):
    folder = dataset("psb-train")
    ids = [f"db/{path.name}" for path in (folder / "db").iterdir()]
    matched = match_labels(read_labels(folder / "classification/train.cla"), ids)
    assert len(matched.classes) == 904
    assert len(set(matched.classes.values())) == 90
    assert sorted(matched.unmatched) == ["m1120", "m1541", "m1755"]
