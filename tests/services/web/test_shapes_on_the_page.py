"""Reading hits, coming back to them, choosing shapes to compare, and editing a shape."""

import numpy as np
from playwright.sync_api import expect

from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from tests.services.web.parts import HOLED_PLATE, PHONE, PLATE, model
from tests.services.web.test_page import (
    CHAIR,
    choose,
    drop,
    expect_cards,
    hit_ids,
    press,
    visit,
)


def test_hits_explain_their_order_and_only_offered_methods_are_listed(page, server):
    visit(page, server, "search", id=CHAIR)
    expect_cards(page, hit_ids(server))
    figures = page.locator(".card .footer b")
    expect(figures).to_have_text([f"#{rank}" for rank in range(1, 21)])
    expect(page.locator(".card", has_text="chair-001")).to_contain_text("material: oak")
    page.get_by_label("Order").select_option("similarity")
    expect(figures.first).to_contain_text("%")
    percents = [int(text[:-1]) for text in figures.all_inner_texts()]
    assert percents == sorted(percents, reverse=True)
    methods = page.get_by_label("Method").locator("option").all_inner_texts()
    assert "deep" not in methods
    expect(page.get_by_label("Method").locator("optgroup[label]")).to_have_count(len(methods))


def test_a_turned_revision_is_drawn_like_the_query(page, server, collection):
    on_its_side = Mesh(np.roll(HOLED_PLATE.vertices, 1, axis=1), HOLED_PLATE.faces)
    collection.add([model("a.stl", PLATE), model("b.stl", on_its_side)])
    with page.expect_response("**/draw_turned") as drawing:
        visit(page, server, "search", collection=collection.name, id="a.stl")
        page.locator(".card").scroll_into_view_if_needed()
    assert drawing.value.headers["content-type"] == "image/png"


def test_a_verified_hit_shows_its_deviation_and_any_other_scale(page, server):
    visit(page, server, "jobs", collection="plates")
    drop(page, "mine.stl", stl_bytes(PLATE))
    page.get_by_label("Verify").check()
    difference = page.locator("[data-id='holed.stl'] .badge")
    expect(difference).to_have_text("differs by 4 file units")
    page.get_by_label("Units").select_option("cm")
    expect(difference).to_have_text("different, once scaled by 10")


def test_two_shapes_are_picked_and_their_change_is_listed(page, server):
    visit(page, server, "compare", collection="plates")
    page.get_by_title("holed.stl").click()
    expect(page.get_by_role("heading", name="Compare holed.stl with")).to_be_visible()
    mine = {"name": "mine.stl", "mimeType": "model/stl", "buffer": stl_bytes(PLATE)}
    choose(page, "Choose a file", mine)
    expect(page.locator(".figures dd").first).to_have_text("4 mm")
    change = page.get_by_role("button", name="a hole removed")
    mark, stage = page.locator(".mark").first, page.locator(".stage").first
    expect(page.locator(".mark")).to_have_text(["1", "1"])
    change.click()
    expect(change).to_have_attribute("aria-pressed", "true")
    box, frame = mark.bounding_box(), stage.bounding_box()
    assert abs(box["x"] - frame["x"] - frame["width"] / 2) < 10
    page.get_by_label("Tolerance, mm").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Within tolerance")).to_be_visible()
    page.get_by_role("link", name="Change").last.click()
    page.get_by_label("Find by name").fill("copy")
    page.keyboard.press("Enter")
    expect_cards(page, ["copy.stl"])


def test_the_picker_counts_and_pages_through_all_that_have_a_name(page, server):
    ids = [shape.id for shape in server.engine.list_shapes("", "", 100).shapes]
    visit(page, server, "compare", id=CHAIR)
    expect(page.locator(".summary")).to_contain_text("The 24 shapes most like it")
    page.get_by_label("Find by name").fill("stl")
    page.keyboard.press("Enter")
    expect(page.locator(".summary")).to_have_text("64 of 64 shapes named “stl”")
    page.get_by_role("link", name="Next").click()
    expect_cards(page, ids[60:])


def test_a_dropped_file_is_the_second_shape_and_takes_units(page, server):
    visit(page, server, "compare", collection="plates", id="plate.stl")
    expect(page.locator(".card")).to_have_count(2)
    drop(page, "junk.stl", b"junk")
    expect(page.get_by_role("alert")).to_contain_text("junk.stl")
    page.get_by_role("link", name="Change").last.click()
    expect(page.locator(".card")).to_have_count(2)
    drop(page, "mine.stl", stl_bytes(Mesh(PLATE.vertices / 10, PLATE.faces)))
    expect(page.get_by_role("heading", name="Rescaled")).to_be_visible()
    expect(page.locator("canvas")).to_have_count(2)
    page.get_by_label("Units").select_option("cm")
    expect(page.get_by_role("heading", name="Same shape")).to_be_visible()


def test_copies_in_deep_folders_are_told_apart_and_listed(page, server, collection):
    ends = [f"{year}/{version}/stl/" for year in ("2023", "2024") for version in ("v1", "v2")]
    ids = [f"prints/robot arm project/{end}plate {end[:4]}.stl" for end in ends]
    for shape_id in ids:
        collection.add(model("plate.stl", PLATE), id=shape_id)
    visit(page, server, "duplicates", collection=collection.name)
    press(page, "Find duplicates")
    expect(page.locator(".card .folder")).to_have_text([f"…/{end}" for end in ends])
    with page.expect_download() as saving:
        press(page, "Download the list")
    assert all(each in saving.value.path().read_text("utf-8") for each in ids)
    collection.remove(ids[1])
    page.reload()
    expect(page.locator(".card")).to_have_count(3)


def test_long_names_are_shown_whole_on_a_phone(page, server, collection):
    names = [f"Screw_M1,6x{length}_ISO4762_hexagon_socket 8,8 A2K.stl" for length in (10, 16)]
    collection.add([model(name, PLATE) for name in names])
    page.set_viewport_size(PHONE)
    visit(page, server, "shapes", collection=collection.name, words="ISO4762")
    expect(page.locator(".card .name")).to_have_text(names)
    is_whole = "it => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight"
    assert all(name.evaluate(is_whole) for name in page.locator(".card .name").all())


def test_metadata_is_edited_and_the_shape_removed(page, server, collection):
    kept = {"part": 12345678901234567891, "note": "two\nlines"}
    collection.add(model("a.stl", PLATE), metadata={**kept, "grams": 5, "code": "7", "old": 1})
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, server, "search", collection=collection.name, id="a.stl")
    expect(page.get_by_role("button", name="Download the original")).to_be_in_viewport(ratio=1)
    press(page, "Edit metadata")
    for key, text in (("grams", "7.50"), ("code", "8")):
        page.locator(f"[value={key}] + input").fill(text)
    press(page, "Delete old")
    press(page, "Add a key")
    page.keyboard.type("grams")
    page.get_by_label("Value", exact=True).last.fill("1.10")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("given twice")
    page.get_by_label("Key", exact=True).last.fill("revision")
    press(page, "Save")
    expect(page.locator(".query dt", has_text="grams")).to_be_in_viewport()
    expect(page.locator(".query dl").first).to_contain_text("revision")
    edited = {"grams": 7.5, "code": "8", "revision": "1.10"}
    assert collection.get("a.stl").metadata == kept | edited
    press(page, "Remove")
    press(page, "Cancel")
    assert collection.ids() == ["a.stl"]
    press(page, "Remove")
    press(page, "Remove the shape")
    expect(page.get_by_text("No shapes yet")).to_be_visible()
