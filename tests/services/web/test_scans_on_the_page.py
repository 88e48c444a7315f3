import numpy as np
from playwright.sync_api import expect

from meshdex_shapes.geometry.writing import ply_bytes
from meshdex_shapes.mesh import Mesh
from tests.services.web.parts import model
from tests.services.web.test_page import drop, pixels, visit
from tests.tables import frame_of, things

FAMILIES = "animal", "chair"


def test_a_frame_is_shown_with_its_hits_in_place(page, server, collection):
    collection.add([model(f"{name}.stl", things()[name]) for name in (*FAMILIES, "gear")])
    points = frame_of(*FAMILIES).cloud()[::5]
    over_grpc = collection.search(points, match="contents")
    assert sorted(hit.id for hit in over_grpc if hit.found) == ["animal.stl", "chair.stl"]

    visit(page, server, "search", collection=collection.name)
    drop(page, "frame.ply", ply_bytes(Mesh(points, np.zeros((0, 3), np.int32))))
    page.get_by_label("Find", exact=False).first.select_option("contents")
    expect(page.locator(".scene li")).to_have_count(2)
    red, _, blue = pixels(page.locator(".scene canvas")).reshape(-1, 3).T
    assert min(np.mean(red > blue + 60), np.mean(blue > red + 60)) > 0.002  # the first two tints
