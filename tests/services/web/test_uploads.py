import re

import pytest
from playwright.sync_api import expect

from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import write_model
from tests.servers import eventually
from tests.services.web.parts import HOLED_PLATE, PHONE, PLATE, WRITE_KEY, another_page, model
from tests.services.web.test_page import choose, press, visit
from tests.shapes.readers.bracket import ordinary, zipped


def payload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def latest_counts(page):
    return page.locator(".jobs > li").first.locator(".counts span")


@pytest.fixture
def kit(collection, tmp_path):
    """A folder whose two files have changed since they were stored, in inches."""
    ids = ["kit/sub/a.stl", "kit/sub/b.stl"]
    for shape_id in ids:
        collection.add(model("plate.stl", PLATE), id=shape_id, units="in")
        write_model(tmp_path / shape_id, HOLED_PLATE)
    return tmp_path / "kit"


def test_a_changed_file_is_stored_from_its_row(page, server, collection, kit):
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose a folder", kit)
    press(page, "Add 2 files")
    expect(page.locator(".failures dd").first).to_contain_text("another version is stored")
    expect(page.get_by_role("button", name="Retry")).to_be_hidden()
    press(page, "Store all these new versions")
    expect(latest_counts(page)).to_have_text(["2 replaced"])
    assert "#/add" in page.url
    stored = collection.get("kit/sub/a.stl")
    assert (stored.triangles, stored.given_units) == (len(HOLED_PLATE.faces), "in")

    visit(page, server, "jobs", collection=collection.name)
    page.reload()  # the tab forgets the files
    page.get_by_text("What went wrong").click()
    with page.expect_file_chooser() as chooser:
        page.locator("dt:text('a.stl') + dd").get_by_text("Choose the new version").click()
    chooser.value.set_files(payload("other.stl", stl_bytes(PLATE)))
    expect(latest_counts(page)).to_have_text(["1 replaced"])
    assert collection.get("kit/sub/a.stl").triangles == len(PLATE.faces)


def test_all_new_versions_are_stored_though_only_some_are_listed(page, server, collection):
    names = [f"{number}.stl" for number in range(140)]
    collection.add([model(name, PLATE) for name in names])
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", [payload(name, stl_bytes(HOLED_PLATE)) for name in names])
    press(page, "Add 140 files")
    expect(latest_counts(page)).to_have_text(["140 failed"])
    press(page, "Store all these new versions")
    expect(latest_counts(page)).to_have_text(["140 replaced"])
    page.locator(".jobs > li").last.get_by_role("button", name="Show more").click()
    expect(page.get_by_text("Sent as a new version.")).to_have_count(140)


def test_a_batch_whose_answer_was_lost_counts_once(page, server, collection):
    # A route sees no uploaded file, so the answer is lost within the page.
    page.add_init_script("""
        const [real, lost] = [fetch, []];
        window.fetch = async (url, request) => {
          const answer = await real(url, request);
          if (url.endsWith("upload_files") && lost.push(url) === 1) throw new TypeError();
          return answer;
        };""")
    kit = zipped(b"", {"b.stl": stl_bytes(HOLED_PLATE), "c.ipt": b""})
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", [payload("a.stl", stl_bytes(PLATE)), payload("kit.zip", kit)])
    press(page, "Add 2 files")
    press(page, "Go on")
    expect(page.locator(".job")).to_contain_text("done in part")
    expect(latest_counts(page)).to_have_text(["2 added", "1 skipped", "1 unsupported"])


def test_an_archive_is_no_new_version_of_a_shape(page, server, collection, kit):
    visit(page, server, "search", collection=collection.name, id="kit/sub/a.stl")
    choose(page, "New version", payload("kit.zip", zipped(b"", {"a.stl": stl_bytes(PLATE)})))
    expect(page.locator("#toast")).to_contain_text("add it with “Replace” ticked")
    assert collection.ids() == ["kit/sub/a.stl", "kit/sub/b.stl"]


def test_a_new_version_is_asked_about_and_can_be_undone(page, server, collection, kit):
    def open_shape():
        visit(page, server, "search", collection=collection.name, id="kit/sub/a.stl")

    open_shape()
    choose(page, "New version", kit / "sub" / "b.stl")
    expect(page.get_by_role("dialog")).to_contain_text("Replace kit/sub/a.stl with b.stl?")
    assert collection.versions("kit/sub/a.stl") == []
    press(page, "Replace")
    expect(latest_counts(page)).to_have_text(["1 replaced"])
    open_shape()
    page.get_by_text("Earlier versions (1)").click()
    press(page, "Bring back")
    eventually(lambda: collection.get("kit/sub/a.stl").triangles == len(PLATE.faces))
    open_shape()
    page.get_by_text("Earlier versions (1)").click()
    press(page, "Delete")
    press(page, "Delete for good")
    eventually(lambda: collection.versions("kit/sub/a.stl") == [])


def test_the_metadata_of_a_removed_file_is_shown_and_deleted(page, server, collection, kit):
    collection.sync(kit, prefix="x/", metadata={"note": "<b>typed</b>"})
    (kit / "sub" / "a.stl").unlink()
    collection.sync(kit, prefix="x/")
    visit(page, server, "shapes", collection=collection.name)
    page.get_by_role("link", name="Removed").click()
    expect(page.locator(".rows li")).to_contain_text("<b>typed</b>")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_text("Nothing is kept")).to_be_visible()


def test_a_single_file_replaces_its_namesake_in_a_folder(page, server, collection, kit):
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", kit / "sub" / "a.stl")
    page.get_by_label("Replace shapes").check()
    expect(page.get_by_label("Store a.stl as")).to_have_value("kit/sub/a.stl")
    press(page, "Add 1 file")
    expect(latest_counts(page)).to_have_text(["1 replaced"])
    assert collection.ids() == ["kit/sub/a.stl", "kit/sub/b.stl"]


def test_a_file_that_is_to_be_a_new_shape_stays_so(page, server, collection, kit):
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", kit / "sub" / "a.stl")
    page.get_by_label("Replace shapes").check()
    page.get_by_label("Store a.stl as").select_option(label="A new shape")
    choose(page, "Choose files", kit / "sub" / "b.stl")
    expect(page.get_by_label("Store b.stl as")).to_have_value("kit/sub/b.stl")
    assert page.get_by_label("Store a.stl as").input_value() == ""


def test_choices_add_up_and_a_gltf_takes_its_buffer(page, server, collection):
    visit(page, server, "add", collection=collection.name)
    others = [f"part {number}.sldprt" for number in range(17)]
    for names in (["gltf_external.gltf"], ["gltf_external.bin"]):
        choose(page, "Choose files", [payload(name, ordinary(name)) for name in names])
    choose(page, "Choose files", [payload(name, b"junk") for name in reversed(others)])
    listed = page.locator(".files li > :first-child")
    expect(listed).to_have_text(["gltf_external.gltf", *others])
    press(page, "Add 1 file")
    expect(latest_counts(page)).to_have_text(["1 added", "17 unsupported"])
    assert collection.ids() == ["gltf_external.gltf"]


def test_a_usd_file_takes_the_layers_that_were_chosen_with_it(page, server, collection):
    visit(page, server, "add", collection=collection.name)
    files = {
        "a.usda": b"#usda 1.0\n(subLayers = [@./b.usda@])",
        "b.usda": b"#usda 1.0\n(subLayers = [@c.usda@])",
        "c.usda": b'#usda 1.0\ndef Cube "cube" {}',
    }
    choose(page, "Choose files", [payload(*file) for file in files.items()])
    press(page, "Add 3 files")
    expect(latest_counts(page)).to_have_text(["3 added"])


def test_an_upload_goes_on_after_losing_the_server_and_the_key(page, server, collection):
    with another_page(server, keys=True) as url:

        def enter_key():
            page.get_by_label("API key").fill(WRITE_KEY)
            press(page, "Continue")

        page.goto(f"{url}#/add?collection={collection.name}")
        enter_key()
        choose(page, "Choose files", payload("plate.stl", stl_bytes(PLATE)))
        page.route("**/upload_files", lambda route: route.abort(), times=1)
        press(page, "Add 1 file")
        banner = page.locator("#uploads")
        expect(banner).to_contain_text("cannot be read. 1 of 1 file is missing")
        press(page, "Forget the API key")
        press(page, "Go on")
        expect(banner).to_contain_text("key")
        enter_key()
        press(page, "Go on")
        expect(latest_counts(page)).to_have_text(["1 added"])
        expect(banner).to_be_hidden()


def test_a_reload_during_an_upload_says_what_is_missing(page, server, collection):
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", [payload(name, b"never sent") for name in ("a.stl", "b.stl")])
    page.route("**/upload_files", lambda route: route.abort(), times=1)
    press(page, "Add 2 files")
    expect(page.get_by_role("button", name="Go on")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#uploads")).to_contain_text("2 of 2 files are missing. Add the same")
    eventually(lambda: server.engine.list_jobs(collection.name, "", 1)[0].state == "interrupted")
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator(".job")).to_contain_text("2 files never arrived")
    page.locator("#uploads").get_by_role("link", name="Add files").click()
    choose(page, "Choose files", [payload(name, stl_bytes(PLATE)) for name in ("a.stl", "b.stl")])
    press(page, "Add 2 files")
    expect(latest_counts(page)).to_have_text(["2 added"])
    expect(page.locator("#uploads")).to_be_hidden()


def test_a_stalled_upload_gives_way_and_a_dropped_one_is_forgotten(page, server, collection):
    visit(page, server, "add", collection=collection.name)
    page.route("**/upload_files", lambda route: route.abort(), times=1)
    for outcome in ("1 of 1 file is missing", "1 added"):
        choose(page, "Choose files", payload("plate.stl", stl_bytes(PLATE)))
        press(page, "Add 1 file")
        expect(page.get_by_text(outcome)).to_be_visible()
    expect(page.locator("#uploads")).to_be_hidden()
    eventually(lambda: [job.state for job in collection.jobs.list()] == ["done", "interrupted"])
    page.get_by_role("link", name="Jobs").click()
    collection.drop()
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", payload("plate.stl", stl_bytes(PLATE)))
    press(page, "Add 1 file")
    expect(page.locator(".counts span")).to_have_text(["1 added"])


def test_add_is_in_sight_and_takes_the_click_after_typing(page, server, collection, kit):
    page.set_viewport_size(PHONE)
    visit(page, server, "add")
    others = [payload(f"{number}.sldprt", b"junk") for number in range(30)]
    choose(page, "Choose files", [payload("a.stl", stl_bytes(HOLED_PLATE)), *others])
    add = page.get_by_role("button", name="Add 1 file")
    expect(add).to_be_in_viewport(ratio=1)
    page.get_by_label("Replace shapes").check()
    page.get_by_label("Collection, old or new").fill(collection.name)
    expect(page.get_by_label("Store a.stl as")).to_have_value("kit/sub/a.stl")
    add.click(delay=200)
    expect(latest_counts(page)).to_have_text(["1 replaced", "30 unsupported"])


def test_an_evaluation_is_followed_through_an_outage(page, server, collection, library):
    collection.add([library / "nut", library / "mug"])
    visit(page, server, "quality", collection=collection.name)
    page.route("**/get_job", lambda route: route.abort())
    page.get_by_label("What to measure").select_option("folders")
    press(page, "Run an evaluation")
    expect(page.locator(".banner")).to_contain_text("Waiting: the server cannot be reached")
    page.unroute("**/get_job")
    expect(page.get_by_role("heading", name=re.compile(r"^Run \d+$"))).to_be_visible()
