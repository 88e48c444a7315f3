import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from PIL import Image

import meshdex
from meshdex.cli import main
from meshdex.cli.common import parse_metadata
from meshdex.cli.searching import parse_fraction, print_hits
from tests.models import generated, scaled, write_library, write_model

SHAPES = generated(32)
FIRST = f"models/{SHAPES[0].family}/{SHAPES[0].name}.stl"


def run(line, *more, code=0):
    result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def answer(line, *more, code=0):
    return json.loads(run(line, *more, "--json", code=code).stdout)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_library(tmp_path / "models", 32)
    return tmp_path


def test_add_search_and_remove_with_the_default_database(home):
    assert run("add models").stdout == "32 added\n"
    assert run("add models").stdout == "0 added, 32 unchanged\n"
    heading, best, *rest = run("search -k 3", FIRST).stdout.splitlines()
    assert (heading.split()[:3], best.split()[:3], len(rest)) == (
        ["#", "id", "similarity"],
        ["1", FIRST, "1.000"],
        2,
    )
    assert len(answer("search --id", FIRST)["hits"]) == 10
    run("search --picture hits.png -k 4", FIRST)
    assert Image.open(home / "hits.png").width > 500
    assert answer("remove", FIRST) == {"removed": 1}
    assert answer("status")["shapes"] == 31


def test_metadata_filters_feedback_and_batches(home):
    run("add models --metadata material=pla")
    other = answer("list --limit 1 --after", FIRST)["shapes"][0]["id"]
    assert answer("update", other, "material=abs", "grams=4.0")["metadata"]["grams"] == 4
    for where in ("material=abs,petg", "grams=1..5", "grams>=4", "grams=4.0"):
        assert [hit["id"] for hit in answer("search", FIRST, "--where", where)["hits"]] == [other]
    assert len(answer("search --min-similarity 0.999 --size-within 1%", FIRST)["hits"]) == 1
    assert other not in run("search -k 99", FIRST, "--good", other).stdout
    results = answer("search", FIRST, "--id", "typo", code=1)["results"]
    assert (results[0]["hits"][0]["id"], "typo" in results[1]["error"]) == (FIRST, True)
    run("get", FIRST, "--file", "copy.stl")
    assert (home / "copy.stl").read_bytes() == (home / FIRST).read_bytes()


def test_find_and_short_ids(home):
    write_model(home / "models" / "spare" / "gear-001.stl", SHAPES[0].mesh)
    run("add models")
    assert "models/gear/gear-000.stl" in run("find EAR 000 --where shape.format=stl").stdout
    assert len(answer("list --where shape.folder=gear")["shapes"]) == 2
    for short in ("gear-000.stl", "Gear-000", "gear/gear-000", "ear-000"):
        assert answer("get", short)["id"] == "models/gear/gear-000.stl"
    assert answer("compare gear-000 gear/gear-000.stl")["verdict"] == "identical file"
    assert len(answer("search --id gear-000 --good mug-000")["hits"]) == 10
    assert "models/spare/gear-001.stl" in run("remove gear-001", code=2).stderr
    assert "try models/gear/gear-000.stl" in run("remove ear-000", code=3).stderr
    assert answer("remove gear-000 --missing-ok") == {"removed": 0}
    assert answer("remove gear-000") == {"removed": 1}


def test_measures_are_written_out_with_their_units():
    run("add --units cm --id big.stl", FIRST)
    shown = run("get big.stl").stdout
    assert "e+" not in shown
    assert all(f" {units}\n" in shown for units in ("mm", "mm²"))
    assert run("compare big.stl big.stl").stdout.count(" mm\n") == 2
    assert "in the first file's own numbers" in run("compare", FIRST, "big.stl").stdout
    assert answer("compare --units cm", FIRST, "big.stl")["scale"] == pytest.approx(1)
    assert answer("compare --units in", FIRST, FIRST)["units"] == "mm"
    assert run("removed").stdout == "No removed shapes are kept.\n"


@pytest.mark.parametrize("is_partial", [False, True])
@pytest.mark.parametrize(("second", "is_explained"), [(0.7, False), (0.8001, False), (0.9, True)])
def test_hits_that_look_out_of_order_say_why(capsys, is_partial, second, is_explained):
    def hit(similarity):
        coverage = similarity if is_partial else None
        return meshdex.Hit("a.stl", 1, similarity, size_ratio=1024, coverage=coverage)

    print_hits([hit(0.8), hit(second)])
    printed = capsys.readouterr()
    assert bool(printed.err) == is_explained
    assert "e+" not in printed.out


def test_families_suggestions_and_export(home):
    run("add models")
    found = answer("families --csv families.csv --html families.html")["families"]
    assert len((home / "families.csv").read_text("utf-8").splitlines()) == 33
    assert found[0]["typical"] in (home / "families.html").read_text("utf-8")
    for family in ("gear", "mug"):
        run(f"update {family}-000 kind={family}")
    assert "2 suggested, 0 written" in run("suggest kind --where shape.folder=gear,mug").stdout
    assert answer("suggest kind --where shape.folder=gear,mug --accept 0.5")["written"] == 2
    assert answer("suggest kind --undo") == {"undone": 2}
    suggest = "suggest kind --where shape.folder=gear,mug"
    assert "None reaches 0.99" in run(f"{suggest} --accept 0.99").stderr
    assert answer(f"{suggest} --accept 0.5 --skip mug-001")["written"] == 1
    assert answer(f"{suggest} --pick mug-001")["written"] == 1
    assert answer("find --where kind=* --count") == {"count": 4}
    assert "kind" in answer("list --keys")["keys"]
    assert answer("export out.npz --where kind=mug") == {"exported": 2}
    run("get mug-001 --mesh mug.obj")
    assert answer("compare mug.obj mug-001")["verdict"] == "same shape"


def test_a_cause_that_many_files_share_hides_no_other(home):
    for number in range(60):
        (home / "models" / f"empty-{number:02}.stl").touch()
    (home / "models" / "last.zip").write_bytes(b"no archive")
    *lines, hint = run("add models", code=1).stderr.splitlines()
    assert sorted(line.split(": ")[1] for line in lines)[1] == "models/last.zip"
    assert sum(" and 59 more: " in line for line in lines) == 1
    assert "lists them all" in hint


def test_a_failed_file_shows_in_the_exit_code_and_in_its_job(home):
    (home / "models" / "broken.stl").touch()
    result = run("add models", code=1)
    assert result.stdout == "32 added, 1 failed\n"
    assert result.stderr.startswith("failed: models/broken.stl: ")
    (job,) = answer("jobs")["jobs"]
    assert answer("jobs failures", job["id"])["failures"][0]["id"] == "models/broken.stl"
    assert answer("jobs retry", job["id"], code=1)["added"] == 32


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("search x.stl", 3, "no database"),
        ("add nowhere", 3, "no such file"),
        ("add models --units furlong", 2, "furlong"),
        ("add models --renderer vulkan", 2, "builtin"),
        ("add models --detach", 2, "--broker"),
        ("add models --db mysql://x", 2, "postgresql://"),
        ("add models --broker amqp://x", 2, "Redis"),
        ("add models --collection a/b", 2, "collection"),
        ("serve --host 0.0.0.0", 2, "API key"),
        ("status --db a --server b", 2, "not both"),
        ("worker", 2, "--broker"),
    ],
)
def test_a_mistake_gets_a_message_and_an_exit_code(line, code, message):
    assert message in run(line, code=code).stderr


def test_names_cannot_drive_the_terminal():
    with meshdex.open() as shapes:
        shapes.add(SHAPES[0].mesh, id="\x1b[2J[red]x", metadata={"a": "\x1b]0;title\x07"})
    shown = CliRunner().invoke(main, ["search", FIRST], color=True).stdout.splitlines()[1]
    assert "[red]x" in shown
    assert "\x1b" not in shown


def test_evaluate_prints_the_measures_and_exits_with_7_on_a_drop(home):
    write_library(home / "models", 64)
    run("add models")
    scores = answer("evaluate --labels folders --method edba --report out.html")["methods"]["edba"]
    assert 0.3 < scores["ft"] <= scores["st"] <= 1
    assert "edba" in (home / "out.html").read_text("utf-8")
    for number, path in enumerate(sorted(home.glob("models/*/*"))[::2]):
        write_model(path, generated(64, seed=1)[number].mesh)
    run("add models")
    assert "first tier fell" in run("evaluate --labels folders --method edba", code=7).stderr
    assert [len(each["drops"]) > 0 for each in answer("evaluations")["evaluations"]] == [
        True,
        False,
    ]


def test_evaluate_refuses_what_a_schedule_would_ignore():
    run("add", FIRST)
    assert "evaluations --report" in run("evaluate --schedule 6h --report a.html", code=2).stderr
    assert "goes with --schedule" in run("evaluate --name nightly", code=2).stderr
    assert "cron line" in run("evaluate --schedule", "", code=2).stderr
    assert answer("evaluations") == {"evaluations": [], "schedules": []}
    assert answer("evaluate --schedule 6h --name nightly")["schedules"][0]["name"] == "nightly"


def test_two_files_are_compared_without_a_database(home):
    write_model(home / "big.stl", scaled(SHAPES[0].mesh, 2))
    assert run("compare big.stl", FIRST, "--picture", "out.png").stdout.startswith("rescaled\n")
    assert Image.open(home / "out.png").width > 200
    assert not (home / "shapes.meshdex").exists()


def test_the_demo_finds_chairs_and_the_whole_of_a_piece_over_grpc():
    shown = answer("demo --count 64")
    assert (shown["added"], shown["hits"][0]["metadata"]) == (64, {"family": "chair"})
    assert (shown["wholes"][0]["id"], shown["wholes"][0]["coverage"] > 0.95) == (
        "animal-000.stl",
        True,
    )


def test_a_job_with_failed_files_is_not_listed_as_plain_done(home):
    (home / "empty.stl").touch()
    run("add empty.stl", FIRST, code=1)
    assert "done in part" in run("jobs").stdout


def test_help_cuts_no_summary_short_and_words_are_pointed_to_their_option():
    assert "..." not in run("--help").stdout.partition("Commands:")[2]
    assert "--text" in run("search", "office chair", code=3).stderr


def test_help_imports_nothing_heavy():
    script = "import sys, meshdex.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"numpy", "numba", "faiss", "sqlalchemy", "grpc", "celery", "rich"}


def test_typed_values_keep_their_spelling():
    entries = ("part=007", "rev=1.10", "grams=4", "ok=true", "x=NaN", '{"a": [1]}')
    expected = {"part": "007", "rev": "1.10", "grams": 4, "ok": True, "x": "NaN", "a": [1]}
    assert parse_metadata(entries) == expected
    assert parse_fraction("10%") == parse_fraction("0.1") == 0.1
    with pytest.raises(meshdex.InputError, match="percentage"):
        parse_fraction("10")


def test_the_last_duplicates_call_nothing_a_copy_of_a_removed_shape():
    with meshdex.open() as shapes:
        for shape_id in "abcxyz":
            shapes.add(SHAPES[shape_id > "c"].mesh, id=shape_id)
    assert [len(group["ids"]) for group in answer("duplicates")["groups"]] == [3, 3]
    run("remove a y")
    assert [group["ids"] for group in answer("duplicates --last")["groups"]] == [["x", "z"]]
    assert "removed since" in run("duplicates --last").stderr


def test_a_plan_is_written_carried_out_and_undone(home):
    copies = [home / "models" / name for name in ("copy 1.stl", "copy 2.stl")]
    for copy in copies:
        copy.write_bytes((home / FIRST).read_bytes())
    run("add models")
    assert "2 files can go" in run("duplicates --plan plan.csv").stdout
    copies[1].write_bytes(b"edited")
    result = run("tidy plan.csv --to aside", code=1)
    assert "copy 2.stl has changed since it was added" in result.stderr
    assert [copy.exists() for copy in copies] == [False, True]
    assert len(answer("tidy --undo aside")["moved"]) == 1
    assert (copies[0].exists(), (home / "aside").exists()) == (True, False)


def test_duplicates_keep_names_as_text_in_csv_and_html(home):
    with meshdex.open() as shapes:
        for shape_id in ("=1+1", "<script>x</script>"):
            shapes.add(SHAPES[0].mesh, id=shape_id)
    (group,) = answer("duplicates --csv out.csv --html out.html")["groups"]
    assert (group["ids"], group["verdicts"]) == (
        ["<script>x</script>", "=1+1"],
        ["", "identical file"],
    )
    assert '1,"\'=1+1"' in (home / "out.csv").read_text("utf-8")
    page = (home / "out.html").read_text("utf-8")
    assert ("<script>" in page, "&lt;script&gt;" in page, page.count("data:image/png")) == (
        False,
        True,
        2,
    )
