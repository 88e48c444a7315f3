import os
import shutil

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

import meshdex
from meshdex.serving import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.services.web.parts import HOLED_PLATE, PLATE, model

PATIENCE = 120_000  # milliseconds: a first run compiles kernels
SMALL_WINDOW = {"width": 1000, "height": 480}  # every pixel is drawn by the CPU
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def server(tmp_path_factory, library):
    """Without keys. Tests that write use a collection of their own."""
    settings = Settings(db=str(tmp_path_factory.mktemp("web") / "web.meshdex"))
    with Server(settings, ServeOptions(port=0, web_port=0)) as server:
        with meshdex.connect(server.address) as shapes:
            shapes.add(library)
            shapes.update("models/chair/chair-001.stl", {"material": "oak", "grams": 900})
            shapes.update("models/table/table-001.stl", {"material": "oak", "grams": 4000})
        with meshdex.connect(server.address, collection="plates") as plates:
            meshes = {"plate.stl": PLATE, "copy.stl": PLATE, "holed.stl": HOLED_PLATE}
            plates.add([model(*each) for each in meshes.items()], units="mm")
        yield server


@pytest.fixture
def collection(server, request):
    """A new one, named for the test."""
    with meshdex.connect(server.address, collection=request.function.__name__[-40:]) as shapes:
        server.engine.create_collection(shapes.name)
        yield shapes
        shapes.drop()


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Chromium is missing: install it, or set CHROMIUM to its path"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFF_THE_NETWORK)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab in which any uncaught error fails the test."""
    errors = []
    with browser.new_context(viewport=SMALL_WINDOW, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
