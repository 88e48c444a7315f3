import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import meshdex
from meshdex.messages import SearchRequest
from meshdex_index.values import AddOptions
from meshdex_shapes.generate.solids import translate
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated, write_model
from tests.servers import eventually
from tests.services.web.parts import HOLED_PLATE, PLATE, READ_KEY, another_page, model
from tests.shapes.readers.bracket import ordinary, step_without_a_wall, zipped

CHAIR = "models/chair/chair-000.stl"
OAK = ["models/chair/chair-001.stl", "models/table/table-001.stl"]


def visit(page, server, view, **parameters):
    page.goto(f"{server.web_url}#/{view}?{urlencode(parameters)}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def drop(page, name, content):
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [name, list(content)])


def shown(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.id)")


def expect_cards(page, ids):
    eventually(lambda: shown(page) == ids)


def hit_ids(server, **options):
    return [hit.id for hit in server.engine.search(SearchRequest(id=CHAIR, k=20, **options))]


def pixels(canvas):
    return np.array(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)


def test_browsing_pages_finds_and_fetches_only_thumbnails_near_the_screen(page, server):
    ids = [shape.id for shape in server.engine.list_shapes("", "", 100).shapes]
    page.goto(server.web_url)
    expect_cards(page, ids[:60])
    expect(page.locator(".card img").nth(9)).to_be_visible()
    expect(page.locator(".card").last.locator("img")).to_have_count(0)
    page.get_by_role("link", name="Next").click()
    expect_cards(page, ids[60:])
    page.reload()
    page.get_by_role("link", name="Previous").click()
    expect_cards(page, ids[:60])
    page.go_back()
    expect_cards(page, ids[60:])
    page.get_by_label("Search by name").fill("GEAR-00")
    page.keyboard.press("Enter")
    expect_cards(page, [each for each in ids if "gear-00" in each])
    page.go_back()
    expect_cards(page, ids[60:])
    page.get_by_label("Filter", exact=True).fill("material=OAK,ash")
    page.keyboard.press("Enter")
    expect_cards(page, OAK)
    expect(page.get_by_role("heading")).to_have_text("2 of 64 shapes")
    page.get_by_label("Search by name").fill("chair")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("1 of 64 shapes named “chair”")
    page.go_back()
    expect_cards(page, OAK)
    page.get_by_label("Filter", exact=True).fill("grams<=9g")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("have no unit")
    press(page, "Remove the filter grams<=9g")
    expect_cards(page, OAK)


def test_a_chosen_or_dropped_file_is_searched_with(page, server, library):
    visit(page, server, "jobs")
    choose(page, "Search with a file", library.parent / CHAIR)
    expect(page.locator(".card").first).to_have_attribute("data-id", CHAIR)
    expect(page.locator(".card").first).to_contain_text("same size")
    drop(page, "gear.stl", (library / "gear" / "gear-002.stl").read_bytes())
    expect(page.locator(".card").first).to_contain_text("gear-002.stl")
    drop(page, "junk.stl", b"junk")
    expect(page.locator(".results [role=alert]")).to_contain_text("junk.stl")


def test_filters_apply_and_stand_in_the_url(page, server):
    visit(page, server, "search", id=CHAIR)
    expect_cards(page, hit_ids(server))
    page.get_by_label("Method").select_option("d2")
    expect_cards(page, hit_ids(server, method="d2"))
    for condition, passing in (("material=oak", OAK), ("grams>=1000", OAK[1:])):
        page.get_by_label("Filter", exact=True).fill(condition)
        page.keyboard.press("Enter")
        eventually(lambda passing=passing: sorted(shown(page)) == passing)
    page.reload()
    expect_cards(page, OAK[1:])
    page.get_by_role("combobox", name="Similarity").select_option("0.95")
    press(page, "Clear the filters")
    page.get_by_label("Size").select_option("0.1")
    expect_cards(page, hit_ids(server, method="d2", size_within=0.1))


def test_marks_refine_the_search_and_the_back_button_undoes_that(page, server):
    before = hit_ids(server)
    visit(page, server, "search", id=CHAIR)
    page.get_by_label("More like this").nth(4).click()
    page.get_by_label("Fewer like this").nth(0).click()
    press(page, "Refine")
    expect_cards(page, hit_ids(server, good=(before[4],), bad=(before[0],)))
    page.go_back()
    expect_cards(page, before)
    expect(page.locator(".tray")).to_be_hidden()


def test_the_model_turns_by_keyboard_and_its_original_downloads(page, server):
    visit(page, server, "search", collection="plates", id="plate.stl")
    canvas = page.locator("canvas")
    canvas.focus()
    at_first = pixels(canvas)
    assert (at_first[..., 2] - at_first[..., 0] > 40).mean() > 0.1  # the model is blue
    page.keyboard.press("ArrowLeft")
    eventually(lambda: (pixels(canvas) != at_first).mean() > 0.01)
    with page.expect_download() as saving:
        press(page, "Download the original")
    assert saving.value.suggested_filename == "plate.stl"
    assert saving.value.path().read_bytes() == stl_bytes(PLATE)


def test_a_comparison_gives_its_verdict_and_colours_the_deviation(page, server):
    visit(page, server, "shapes", collection="plates")
    expect(page.get_by_text("3 shapes")).to_be_visible()
    drop(page, "mine.stl", stl_bytes(HOLED_PLATE))
    page.locator('[data-id="plate.stl"]').get_by_label("Compare").click()
    expect(page.get_by_role("heading", name="Near variant")).to_be_visible()
    expect(page.locator("canvas")).to_have_count(2)
    expect(page.locator(".figures dd").first).to_have_text("4 mm")
    page.locator(".ring").evaluate_all("rings => rings.forEach(ring => ring.remove())")
    for canvas in page.locator("canvas").all():
        colours = pixels(canvas)
        assert 0 < (colours[..., 0] - colours[..., 2] > 60).mean() < 0.02  # warm at the hole only


def test_duplicates_are_grouped_and_lead_to_a_comparison(page, server):
    visit(page, server, "duplicates", collection="plates")
    press(page, "Find duplicates")
    expect_cards(page, ["copy.stl", "plate.stl"])
    page.get_by_label("Compare", exact=True).click()
    expect(page.get_by_role("heading", name="Identical file")).to_be_visible()
    page.go_back()
    expect_cards(page, ["copy.stl", "plate.stl"])


def test_an_archive_is_uploaded_with_its_warnings_and_originals(page, server, collection, tmp_path):
    members = {name: ordinary(name) for name in ("gltf_external.gltf", "gltf_external.bin")}
    members["open.step"] = step_without_a_wall()
    (tmp_path / "kit.zip").write_bytes(zipped(b"", members))
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", tmp_path / "kit.zip")
    press(page, "Add 1 file")
    expect(page.locator(".counts span")).to_have_text(["2 added", "2 skipped"])
    page.get_by_text("1 warning").click()
    expect(page.locator(".failures dt")).to_have_text("kit.zip/open.step")
    visit(page, server, "search", collection=collection.name, id="kit.zip/open.step")
    expect(page.locator(".banner.warn")).to_contain_text("is open")
    page.get_by_label("Compare", exact=True).click()
    expect(page.get_by_text("Warning: in the first")).to_be_visible()
    visit(page, server, "search", collection=collection.name, id="kit.zip/gltf_external.gltf")
    with page.expect_download() as download:
        press(page, "Download the original")
    assert download.value.suggested_filename == "gltf_external.gltf.zip"


def test_a_folder_is_uploaded_and_its_failures_are_listed(page, server, collection, tmp_path):
    write_model(tmp_path / "kit" / "sub" / "plate.stl", PLATE)
    (tmp_path / "kit" / "broken.stl").write_bytes(b"junk")
    (tmp_path / "kit" / "wood.png").write_bytes(b"")
    visit(page, server, "add")
    page.get_by_label("Collection, old or new").fill(collection.name)
    page.get_by_label("Units").select_option("in")
    choose(page, "Choose a folder", tmp_path / "kit")
    press(page, "Add 2 files")
    expect(page.locator(".counts span")).to_have_text(["1 added", "1 skipped", "1 failed"])
    expect(page.locator(".job .badge")).to_have_text("done in part")
    assert round(collection.get("kit/sub/plate.stl").extents[2]) == round(8 * 25.4)
    expect(page.locator(".failures dt")).to_have_text("kit/broken.stl")
    expect(page.locator(".failures dd")).not_to_contain_text("broken.stl")
    press(page, "Retry")
    expect(page.locator(".job")).to_contain_text("Tried again: 1 failure left")


def test_a_job_appears_by_itself_and_can_be_cancelled(page, server, collection):
    visit(page, server, "jobs", collection=collection.name)
    expect(page.get_by_text("No jobs")).to_be_visible()
    job = server.engine.start_job(collection.name, AddOptions())
    press(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("cancelled")
    assert server.engine.get_job(job.id).state == "cancelled"


def test_evaluations_are_charted_and_their_report_downloads(page, server):
    with meshdex.connect(server.address) as shapes:
        runs = [shapes.evaluate("folders", methods=["d2", "moments"]) for _ in range(2)]
    visit(page, server, "quality")
    expect(page.locator(".chart circle")).to_have_count(4)
    lefts = {dot.bounding_box()["x"] for dot in page.locator(".chart circle").all()}
    assert len(lefts) == 4  # so equal figures could not hide each other
    tags = page.locator(".chart g > *").evaluate_all("all => all.map(each => each.tagName)")
    assert tags == ["line"] * 2 + ["circle"] * 4  # nor could a line cover a point
    first_tier = page.get_by_role("row", name="d2").get_by_role("cell").nth(1)
    expect(first_tier).to_have_text(f"{runs[1].methods['d2'].scores.ft:.1%}")
    with page.expect_download() as saving:
        press(page, "Full report")
    assert "moments" in saving.value.path().read_text("utf-8")


def test_a_measure_that_a_method_lacks_is_a_dash(page, server, collection):
    collection.add(model("plate.stl", HOLED_PLATE))
    collection.evaluate(methods=["d2", "part"])
    visit(page, server, "quality", collection=collection.name)
    cells = page.get_by_role("row", name="d2").get_by_role("cell")
    expect(cells).to_have_text(["100.0%"] * 5 + ["–"] * 2)


def test_a_body_names_the_file_that_holds_it(page, server, collection):
    scene = merge_meshes([PLATE, translate(generated(2)[1].mesh, (500, 0, 0))])
    collection.add(model("scene.stl", scene), parts=True)
    visit(page, server, "search", collection=collection.name, id="scene.stl#1")
    expect(page.locator('[data-id="scene.stl#2"]')).to_contain_text("Body 2in scene.stl")
    page.locator(".query").get_by_role("link", name="scene.stl").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("scene.stl")


def test_hostile_names_and_metadata_stay_text_even_on_a_phone(page, server, collection):
    markup = "<img src=x onerror=alert(1)><b id=planted>\"'&amp;#?%20+"
    name, other = f"{markup}{'w' * 200}.stl", f"{markup}.stl"
    metadata = {markup: markup, "__proto__": {"a": markup}, "part": 12345678901234567891}
    files = [model(name, PLATE), model(other, PLATE), meshdex.ModelFile(f"bad{other}", b"junk")]
    collection.add(files, metadata=metadata)
    page.set_viewport_size({"width": 360, "height": 700})

    def expect_only_text(selector):
        expect(page.locator(selector).first).to_contain_text(markup)
        assert page.locator("#planted, [onerror]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    visit(page, server, "shapes", collection=collection.name)
    expect_only_text(".card .details")
    page.get_by_title(name).click()
    press(page, "About it")
    page.get_by_text("Details", exact=True).click()
    expect_only_text(".query dl:first-of-type")
    expect(page.get_by_text("12345678901234567891", exact=True)).to_be_visible()
    expect_cards(page, [other])
    page.get_by_label("Compare", exact=True).click()
    expect_only_text("figcaption")
    page.get_by_role("link", name="Jobs").click()
    page.get_by_text("What went wrong").click()
    expect_only_text(".failures dt")
    visit(page, server, "search", collection=collection.name, id=markup)
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")


def test_the_key_is_asked_for_and_never_enters_a_url(page, server):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with another_page(server, keys=True) as url:
        page.goto(f"{url}#/shapes?collection=plates")
        page.get_by_label("API key").fill("wrong-0123456789")
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_contain_text("did not accept")
        page.get_by_label("API key").fill(READ_KEY)
        press(page, "Continue")
        expect(page.locator(".card img")).to_have_count(3)
        expect(page.get_by_text("Add files")).to_have_count(0)
        press(page, "Forget the API key")
        expect(page.get_by_text("This server needs an API key")).to_be_visible()
    assert all(url in each and READ_KEY not in each for each in [*urls, page.url])


def test_another_site_can_neither_call_nor_frame_the_server(page, server, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{server.web_url}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    script = """url => fetch(url, {
        method: "POST", mode: "no-cors", body: '{"collection": "planted"}'
    }).catch(() => {})"""
    page.evaluate(script, f"{server.web_url}api/create_collection")
    assert "planted" not in server.engine.list_collections()
    assert page.frames[1].locator("#view").count() == 0


def test_families_are_sorted_and_a_label_exported(page, server, collection, library):
    collection.add([library / "gear", library / "mug"])
    for name in ("gear", "mug"):
        collection.update(f"{name}/{name}-000.stl", {"kind": name})
    visit(page, server, "families", collection=collection.name)
    press(page, "Sort into families")
    expect(page.locator(".summary")).to_contain_text("2 families")
    page.locator(".card", has_text="mug").get_by_role("link").click()
    eventually(lambda: sorted(shown(page)) == collection.ids()[4:])
    collection.accept(collection.suggest("kind"))
    visit(page, server, "shapes", collection=collection.name, where="kind=mug")
    with page.expect_download() as saving:
        press(page, "Export CSV")
    assert len(saving.value.path().read_text("utf-8").splitlines()) == 5
