"""What lasts through Back, other screens and a reload, and what must not."""

from playwright.sync_api import expect

from meshdex.messages import SearchRequest
from meshdex_shapes.geometry.writing import stl_bytes
from tests.services.web.parts import HOLED_PLATE, PLATE, model
from tests.services.web.test_page import CHAIR, choose, drop, expect_cards, hit_ids, press, visit
from tests.services.web.test_uploads import payload


def test_a_small_file_keeps_its_units_and_marks_through_a_reload(page, server):
    visit(page, server, "jobs", collection="plates")
    drop(page, "mine.stl", stl_bytes(PLATE))
    page.get_by_label("Units").select_option("cm")
    expect(page.locator(".card").first).to_contain_text("× size")
    page.get_by_label("More like this").nth(1).click()
    page.reload()
    expect(page.get_by_label("More like this").nth(1)).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_label("Units")).to_have_value("cm")


def test_a_sketch_lasts_through_a_reload_as_strokes_and_as_the_query(page, server):
    visit(page, server, "draw")
    page.get_by_label("Your sketch").click(position={"x": 50, "y": 50})
    page.reload()
    press(page, "Search")
    page.wait_for_function("() => sessionStorage.getItem('meshdex files')")
    page.reload()
    # A query that was lost would say "The file of this search is gone" instead.
    expect(page.get_by_role("heading")).to_have_text(
        "Words and pictures are off in this collection"
    )


def test_only_the_lost_file_itself_gets_its_units_back(page, server):
    large = payload("large.stl", stl_bytes(PLATE) + bytes(3_000_000))
    visit(page, server, "jobs", collection="plates")
    choose(page, "Search with a file", large)
    page.get_by_label("Units").select_option("cm")
    page.wait_for_url("**units=cm")
    for chosen, units in ((large, "cm"), (payload("other.stl", stl_bytes(PLATE)), "")):
        page.reload()
        expect(page.get_by_text("could not keep large.stl")).to_be_visible()
        choose(page, "Choose a file", chosen)
        expect(page.get_by_role("heading", name=chosen["name"])).to_be_visible()
        expect(page.get_by_label("Units")).to_have_value(units)


def test_marks_that_are_not_applied_stay_with_their_query(page, server):
    before = hit_ids(server)
    visit(page, server, "search", id=CHAIR)
    page.get_by_label("More like this").nth(4).click()
    press(page, "Refine")
    expect_cards(page, refined := hit_ids(server, good=(before[4],)))
    page.get_by_label("Fewer like this").first.click()
    page.go_back()
    expect(page.locator(".token")).to_have_attribute("title", f"Unmark {refined[0]}")
    visit(page, server, "search", id=before[0])
    expect_cards(page, [hit.id for hit in server.engine.search(SearchRequest(id=before[0], k=20))])
    expect(page.locator(".tray")).to_be_hidden()
    visit(page, server, "search", id=CHAIR)
    expect(page.locator(".token")).to_have_count(1)


def test_removing_a_shape_leads_back_to_where_it_was_opened(page, server, collection):
    collection.add([model("a.stl", PLATE), model("b.stl", PLATE), model("c.stl", HOLED_PLATE)])
    visit(page, server, "search", collection=collection.name, id="a.stl")
    page.get_by_title("b.stl").click()
    expect(page.get_by_role("heading", name="b.stl")).to_be_visible()
    page.get_by_label("Size").select_option("0.5")
    press(page, "Remove")
    press(page, "Remove the shape")
    expect(page.get_by_role("heading", name="a.stl", exact=True)).to_be_visible()
    expect_cards(page, ["c.stl"])
