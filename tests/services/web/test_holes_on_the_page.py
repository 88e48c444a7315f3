import pytest
from playwright.sync_api import expect

import meshdex
from tests.drilled import add_parts
from tests.services.web.test_page import press, visit


@pytest.fixture(scope="module", autouse=True)
def _parts(server):
    with meshdex.connect(server.address, collection="drilled") as shapes:
        add_parts(shapes)
        yield
        shapes.drop()


def test_listed_holes_light_up_where_a_click_picks_them(page, server):
    visit(page, server, "search", collection="drilled", id="bracket")
    rows = page.locator(".features li")
    expect(rows.first).to_have_text("4 × Ø3.4 rectangle of 31 × 31")
    page.locator(".outlines").wait_for(state="attached")
    holes = rows.filter(has_text="Ø3.4 through")
    for number in range(3):
        holes.nth(number).hover()
        box = page.locator(".outlines .lit polygon").last.bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(holes.nth(number).get_by_role("checkbox")).to_be_checked()
    press(page, "Find these 3 holes")
    expect(page.locator(".card .footer")).to_have_text(["3 holesØ3.2", "3 holesØ2.5"])
    assert "holes=0%2C1%2C2" in page.url


def test_typed_holes_find_parts_and_a_hit_shows_its_own(page, server):
    visit(page, server, "shapes", collection="drilled")
    page.get_by_role("searchbox").fill("NEMA 17")
    press(page, "Search with typed holes")
    expect(page.locator(".card .badge")).to_have_text(["found", "found"])
    page.get_by_label("Filter").fill("shape.hole=21.9..22.3")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card img")).to_be_visible()
    page.locator(".card a").click()
    expect(page.get_by_role("heading", name="bracket")).to_be_visible()
    expect(page.locator(".outlines .picked")).to_have_count(4)
