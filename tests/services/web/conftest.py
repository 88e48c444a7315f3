import pytest
import requests
from playwright.sync_api import expect

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.services.web.parts import HOLED_PLATE, PLATE, model

PATIENCE = 120_000  # milliseconds: a first run compiles kernels
SMALL_WINDOW = {"width": 1000, "height": 480}  # every pixel is drawn by the CPU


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


@pytest.fixture
def page(browser):
    """A tab in which any uncaught error fails the test."""
    expect.set_options(timeout=PATIENCE)
    errors = []
    with browser.new_context(viewport=SMALL_WINDOW, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
