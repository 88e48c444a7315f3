import numpy as np
from playwright.sync_api import expect

from meshdex_shapes.partial import damage
from tests.models import generated
from tests.services.web.parts import DESKTOP, PHONE
from tests.services.web.test_page import drop, press, visit

ANIMAL = "models/animal/animal-000.stl"


def test_a_marked_region_finds_the_shape_that_it_came_from(page, server):
    visit(page, server, "search", id=ANIMAL)
    press(page, "Mark a region")
    box = page.locator(".marking").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 5)
    page.mouse.up()
    expect(page.get_by_role("heading", name="Region of animal-000.stl")).to_be_visible()
    first = page.locator(".card").first
    expect(first).to_have_attribute("data-id", ANIMAL)
    expect(first).to_contain_text("same sizefound")
    page.set_viewport_size(PHONE)
    page.reload()  # the region is no file that could be chosen again
    expect(first).to_have_attribute("data-id", ANIMAL)
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        expect(page.get_by_text("Found:")).to_be_in_viewport(ratio=1)
        expect(first.locator(".thumbnail")).to_be_in_viewport(ratio=1)


def test_a_search_for_the_whole_explains_its_order_and_shows_no_marks(page, server):
    visit(
        page, server, "search", collection="plates", id="plate.stl", good="copy.stl", match="part"
    )
    expect(page.locator(".order")).to_contain_text("can rank above a larger share")
    assert page.locator(".tray").is_hidden()


def test_a_dropped_scan_is_shown_and_searched_as_a_part(page, server):
    mesh = next(shape.mesh for shape in generated(16) if shape.name == "animal-000")
    points = damage.scan(mesh, np.random.default_rng(0))
    visit(page, server, "jobs")
    drop(page, "scan.xyz", "\n".join(f"{x:.2f} {y:.2f} {z:.2f}" for x, y, z in points).encode())
    expect(page.locator(".card").first).to_have_attribute("data-id", ANIMAL)
    expect(page.get_by_label("Find", exact=False).first).to_have_value("part")
    expect(page.locator(".query canvas")).to_be_visible()
