from playwright.sync_api import expect

from tests.services.tidying.folders import files_in, stl, write
from tests.services.web.parts import PHONE
from tests.services.web.test_page import press, visit


def test_a_plan_from_the_page_can_be_carried_out(page, server, collection, tmp_path):
    prints = write(tmp_path / "prints", {"a.stl": stl(0), "a (1).stl": stl(0)})
    collection.add(prints)
    page.set_viewport_size(PHONE)
    visit(page, server, "duplicates", collection=collection.name)
    press(page, "Find duplicates")
    press(page, "Plan a clean-up")
    expect(page.locator(".plan h2")).to_have_text("1 item can go, which saves 1.9 kB")
    expect(page.locator(".plan strong")).to_have_text(["a (1).stl", "a.stl"])
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    with page.expect_download() as report:
        press(page, "Download a report")
    assert "1 file can go" in report.value.path().read_text("utf-8")
    with page.expect_download() as plan:
        press(page, "Download the plan")
    collection.tidy(plan.value.path(), tmp_path / "aside")
    assert list(files_in(prints)) == ["a.stl"]
