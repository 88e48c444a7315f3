"""What a user walks away from, or stops, is not finished by the server."""

import threading

import pytest
from playwright.sync_api import expect

from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_workers import cancellation
from tests.services.web.parts import PLATE
from tests.services.web.test_page import choose, press, visit
from tests.services.web.test_uploads import latest_counts, payload


@pytest.fixture
def hold(server, monkeypatch):
    """Makes a call run until it is cancelled. Gives two events: it began, and it was cancelled."""
    began, cancelled = threading.Event(), threading.Event()

    def wait(*_, **__):
        with cancellation.current().on_cancel(cancelled.set):
            began.set()
            cancelled.wait(60)
        raise cancellation.CancelledError("gone")

    def hold(name):
        monkeypatch.setattr(server.engine, name, wait)
        return began, cancelled

    return hold


@pytest.mark.parametrize("call", ["get_thumbnail", "list_shapes"], ids=["thumbnail", "export"])
def test_leaving_a_screen_cancels_its_pictures_and_downloads(page, server, hold, call):
    began, cancelled = hold(call)
    visit(page, server, "shapes", collection="plates")
    if call == "list_shapes":
        press(page, "Export CSV")
    assert began.wait(60)
    page.evaluate("location.hash = '#/jobs'")
    assert cancelled.wait(60)


def test_an_upload_can_be_stopped_and_finished(page, server, collection, hold, monkeypatch):
    began, cancelled = hold("upload_files")
    visit(page, server, "add", collection=collection.name)
    choose(page, "Choose files", payload("plate.stl", stl_bytes(PLATE)))
    press(page, "Add 1 file")
    assert began.wait(60)
    press(page, "Stop")
    expect(page.locator("#uploads")).to_contain_text("it was cancelled. 1 of 1 file is missing")
    assert cancelled.wait(60)
    assert [job.state for job in collection.jobs.list()] == ["cancelled"]

    monkeypatch.undo()
    choose(page, "Choose files", payload("plate.stl", stl_bytes(PLATE)))
    press(page, "Add 1 file")
    expect(latest_counts(page)).to_have_text(["1 added"])
    expect(page.locator("#uploads")).to_be_hidden()
    expect(page.get_by_text("never arrived")).to_be_hidden()
