"""Search by words, pictures and sketches, through every interface, with the real model."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

import meshdex
from meshdex.cli import main
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.models import generated, write_library
from tests.pictures import CHAIR_STROKES, clutter, placed, png, render, sketched_chair

pytestmark = pytest.mark.deep

FAMILIES = {shape.family: shape.mesh for shape in generated(8)}
CHAIR, MUG = "models/chair/chair-000.stl", "models/mug/mug-000.stl"
BOXES = {CHAIR: (30, 130, 250, 350), MUG: (390, 130, 610, 350)}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One shape of each of eight families."""
    folder = tmp_path_factory.mktemp("looks")
    settings = Settings(db=str(folder / "db"), workers=1)
    with Server(settings, ServeOptions(port=0, web_port=0)) as server:
        with meshdex.connect(server.address) as shapes:
            shapes.add(write_library(folder / "models", 8), deep=True)
            shapes.update(MUG, {"material": "clay"})
        yield server


@pytest.fixture
def shapes(server):
    with meshdex.connect(server.address) as shapes:
        yield shapes


def family(hit):
    return hit.id.split("/")[1]


def picture(image):
    return meshdex.ModelFile("picture.png", png(image))


def two_objects():
    scene, mug = placed(render(FAMILIES["chair"]), clutter(), (40, 140)), render(FAMILIES["mug"])
    scene.paste(mug, (400, 140), mug)
    return scene


def test_words_find_their_kind_and_no_figure_is_invented(shapes):
    texts = {"Dining chair": "chair", "cogwheel": "gear", "jet plane": "aeroplane", "cup": "mug"}
    firsts = [result.hits[0] for result in shapes.search_batch(texts=texts)]
    assert list(map(family, firsts)) == list(texts.values())
    assert {(h.similarity, h.size_ratio, h.mirrored, h.weak) for h in firsts} == {
        (None, None, None, False)
    }
    assert all(hit.weak for hit in shapes.search(text="saxophone"))


def test_filters_and_feedback_apply(shapes):
    assert [hit.id for hit in shapes.search(text="chair", where="material=clay")] == [MUG]
    assert shapes.search(text="chair", where="material=gold") == []
    marked = shapes.search(text="furniture", good=CHAIR, bad=MUG)
    assert (family(marked[0]), len(marked)) == ("table", 6)


@pytest.mark.parametrize("name", ["chair", "mug", "bracket"])
def test_a_picture_finds_its_model_on_any_background(shapes, name):
    drawn = render(FAMILIES[name])
    scenes = drawn, placed(drawn.resize((90, 90)), 20), placed(drawn, clutter())
    assert [family(shapes.search(picture(each))[0]) for each in scenes] == [name] * 3


@pytest.mark.parametrize("size", [(1, 40), (900, 3)])
def test_noise_of_any_size_gives_something_to_search_with(shapes, size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    hits = shapes.search(picture(Image.fromarray(noise)))
    assert np.isfinite([hit.score for hit in hits]).sum() == 8


def test_a_box_picks_one_object_of_two(shapes):
    found = [shapes.search(picture(two_objects()), box=box)[0].id for box in BOXES.values()]
    assert found == list(BOXES)


def test_words_search_several_collections(shapes):
    assert shapes.search(text="chair", collections="*")[0].label == f"default: {CHAIR}"


def test_a_sketch_is_recognised_with_no_option(shapes, tmp_path):
    sketched_chair("white", "black").convert("RGB").save(tmp_path / "chalk.JPG")
    assert shapes.search(tmp_path / "chalk.JPG")[0].id == CHAIR


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"text": " "}, "give some words"),
        ({"text": "chair", "id": MUG}, "no model, picture or id"),
        ({"text": "chair " * 40}, "limit is 200"),
        ({"text": "chair", "size_within": 0.1}, "size_within needs a shape"),
        ({"text": "chair", "method": "d2"}, "method d2 needs a shape"),
        ({"text": "chair", "box": (0, 0, 9, 9)}, "a box needs a picture"),
        ({"id": MUG, "box": (0, 0, 9, 9)}, "a box needs a picture"),
        ({"id": MUG, "box": (0, 0, 9)}, "a box is four numbers"),
        ({"id": MUG, "box": (0, 0, 9, np.nan)}, "a box is four numbers"),
        ({"query": meshdex.ModelFile("a.png", b"junk")}, r"a\.png is no picture"),
    ],
)
def test_a_query_that_makes_no_sense_is_refused(shapes, query, cause):
    with pytest.raises(meshdex.InputError, match=cause):
        shapes.search(**query)


def test_evaluate_takes_words_and_pictures(shapes, tmp_path):
    render(FAMILIES["mug"]).save(tmp_path / "a.png")
    queries = {"seat": "chair", "teapot": "teapots", tmp_path / "a.png": "mug-000"}
    run = shapes.evaluate("folders", queries=queries)
    assert (run.queries, run.unmatched) == (2, 1)
    assert {name: result.scores.nn for name, result in run.methods.items()} == {
        "words": 1,
        "pictures": 1,
    }
    assert "a.png" in shapes.evaluations.report(run)
    names = shapes.evaluate("folders", queries="classes")
    assert (names.queries, names.basis != run.basis) == (8, True)
    with pytest.raises(meshdex.InputError, match="no pictures"):
        shapes.evaluations.schedule("daily", "24h", "folders", queries=queries)


def test_the_command_line_prints_and_draws_the_hits(server, tmp_path):
    def search(*arguments):
        result = CliRunner().invoke(main, ["search", "--server", server.address, *arguments])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert json.loads(search("--text", "chair", "--json"))["hits"][0]["id"] == CHAIR
    assert "Nothing in this collection fits" in search("--text", "saxophone")
    two_objects().save(tmp_path / "a.webp")
    drawn = "--picture", str(tmp_path / "hits.png")
    table = search(str(tmp_path / "a.webp"), "--box", "390,130,610,350", "-k", "1", *drawn)
    assert MUG in table
    assert "similarity" not in table
    assert (tmp_path / "hits.png").stat().st_size > 5000


def test_on_the_page_one_types_pastes_or_draws_and_goes_on_by_shape(server, browser):
    paste = """bytes => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    expect.set_options(timeout=120_000)
    with browser.new_context() as context:
        context.set_default_timeout(120_000)  # a first run compiles kernels
        page = context.new_page()
        first, box = (
            page.locator(".results .card").first,
            page.get_by_label("Search by name or words"),
        )
        page.goto(server.web_url)
        box.fill("<b>saxophone")
        box.press("Enter")
        expect(page.get_by_text("Nothing in this collection fits")).to_be_visible()
        expect(page.get_by_role("heading")).to_have_text("“<b>saxophone”")
        box.fill("chair")
        box.press("Enter")
        expect(page.locator(".named .card")).to_have_attribute("data-id", CHAIR)
        expect(first).to_have_attribute("data-id", CHAIR)

        page.evaluate(paste, list(png(two_objects())))
        for shape, (left, top, right, bottom) in BOXES.items():
            page.wait_for_selector(".photo svg[viewBox]")
            stage = page.get_by_alt_text("Your picture").bounding_box()
            x, y, scale = stage["x"], stage["y"] + stage["width"] / 8, stage["width"] / 640
            page.mouse.move(x + scale * left, y + scale * top)
            page.mouse.down()
            page.mouse.move(x + scale * right, y + scale * bottom)
            page.mouse.up()
            expect(page.get_by_role("button", name="Use the whole picture")).to_be_visible()
            expect(first).to_have_attribute("data-id", shape)

        page.get_by_label("Search with a sketch").click()
        pad = page.get_by_label("Your sketch").bounding_box()
        for stroke in CHAIR_STROKES:
            page.mouse.move(pad["x"] + stroke[0][0], pad["y"] + stroke[0][1])
            page.mouse.down()
            for x, y in stroke[1:]:
                page.mouse.move(pad["x"] + x, pad["y"] + y)
            page.mouse.up()
        page.get_by_role("button", name="Search", exact=True).click()
        expect(first).to_have_attribute("data-id", CHAIR)
        expect(first).not_to_contain_text("%")
        first.get_by_role("link").click()
        expect(first).to_contain_text("size")


def test_a_phone_turns_deep_on_with_a_button_and_is_then_offered_its_camera(server, browser):
    with meshdex.connect(server.address, "plain", create=True) as shapes:
        shapes.add(FAMILIES["mug"], id="mug")
        with browser.new_context(has_touch=True, viewport={"width": 390, "height": 700}) as phone:
            phone.set_default_timeout(120_000)
            page = phone.new_page()
            page.goto(f"{server.web_url}#/search?collection=plain&text=mug")
            page.get_by_role("button", name="Turn on words and pictures").click()
            expect(page.get_by_role("dialog")).to_contain_text("813 MB")
            page.get_by_role("button", name="Turn on", exact=True).click()
            with page.expect_file_chooser() as chooser:
                page.get_by_label("Search with a photo").click()
            assert chooser.value.element.get_attribute("capture") == "environment"
        assert shapes.status().deep_model
