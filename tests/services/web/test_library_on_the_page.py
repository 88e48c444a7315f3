"""The parts of assemblies, suggested labels, and the keys to evaluate by."""

from playwright.sync_api import expect

import meshdex
from tests.services.api.test_assemblies import ROD, assembly
from tests.services.web.parts import HOLED_PLATE, PLATE, model
from tests.services.web.test_page import drop, press, visit


def test_each_part_is_pictured_and_can_be_opened_or_downloaded(page, server, collection):
    def expect_parts(summary):
        page.get_by_role("link", name="Which parts are stored?").click()
        expect(page.locator(".summary")).to_have_text(summary)
        washer = page.locator(".group", has_text="washer")
        washer.scroll_into_view_if_needed()
        expect(washer.locator("img")).to_be_visible()
        with page.expect_download() as saving:
            press(page, "Download washer")
        saved = meshdex.ModelFile(saving.value.suggested_filename, saving.value.path().read_bytes())
        assert len(meshdex.read(saved).faces) == 192
        washer.get_by_role("link").click()

    collection.add(ROD, id="rod", units="m")
    visit(page, server, "jobs", collection=collection.name)
    drop(page, "kit.glb", assembly().content)
    expect_parts("1 of 3 parts stored already")
    expect(page.get_by_role("heading", name="-washer.stl")).to_be_visible()
    collection.add(assembly(), parts=True)
    visit(page, server, "search", collection=collection.name, id="kit.glb")
    expect_parts("3 parts stored as its bodies, and 1 elsewhere too")
    expect(page.get_by_role("heading", name="washer", exact=True)).to_be_visible()
    expect(page.locator(".card .name", has_text="plate")).to_have_count(1)


def test_labels_are_ticked_written_and_undone(page, server, collection, library):
    def labelled():
        return {shape.id for shape in collection.find(where="kind=*")}

    collection.add([library / "gear", library / "mug"])
    for name in ("gear", "mug"):
        collection.update(f"{name}/{name}-000.stl", {"kind": name})
    typed = labelled()
    visit(page, server, "suggestions", collection=collection.name)
    press(page, "Suggest")
    expect(page.locator(".tray")).to_contain_text("None is 90% sure")
    expect(page.get_by_role("button", name="Write 0 values")).to_be_disabled()
    chosen = {"gear/gear-001.stl", "gear/gear-002.stl", "mug/mug-003.stl"}
    for shape_id in chosen:
        page.locator(f"[data-id='{shape_id}']").get_by_role("checkbox").check()
    page.reload()
    expect(page.locator(".tray p")).to_have_text("gear (2), mug (1)")
    press(page, "Write 3 values")
    expect(page.locator(".written")).to_contain_text("3 values of “kind” written")
    assert labelled() == typed | chosen
    press(page, "Undo the last 3")
    expect(page.get_by_role("checkbox")).to_have_count(6)
    assert labelled() == typed


def test_suggestions_for_namesakes_are_told_apart(page, server, collection):
    collection.add(model("a.stl", PLATE), metadata={"kind": "plate"})
    collection.add(model("b.stl", HOLED_PLATE), metadata={"kind": "grille"})
    for version in ("v1", "v2"):
        collection.add(model("c.stl", PLATE), id=f"arm/{version}/stl/c.stl")
    visit(page, server, "suggestions", collection=collection.name)
    press(page, "Suggest")
    expect(page.locator(".card .folder")).to_have_text(["…/v1/stl/", "…/v2/stl/"])


def test_a_key_of_only_the_last_shape_is_offered_for_evaluation(page, server, collection):
    collection.add([model(f"{number:02}.stl", PLATE) for number in range(52)])
    collection.update("51.stl", {"late": "yes"})
    visit(page, server, "quality", collection=collection.name)
    expect(page.get_by_label("What to measure")).to_contain_text("Classes from “late”")
