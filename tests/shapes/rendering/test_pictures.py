import io

import numpy as np
import pytest
from PIL import Image

from meshdex_shapes.errors import InputError
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.rendering.pictures import contact_sheet, reduce_triangles, thumbnail
from tests.shapes.known_solids import ball, box, lopsided, mesh_of, shuffled, unwelded


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)), dtype=int)


def test_a_ball_is_a_smooth_edged_disc_on_a_clear_ground():
    alpha = pixels(thumbnail(ball(), 200))[..., 3]
    assert alpha.shape == (200, 200)
    assert alpha.sum() / 255 == pytest.approx(np.pi * 88**2, rel=0.01)
    assert ((alpha > 0) & (alpha < 255)).sum() > 200


def test_a_cube_shows_three_shades_and_darker_creases():
    image = pixels(thumbnail(box(1, 1, 1)))
    top, left, right = image[60, 128, 2], image[160, 80, 2], image[160, 195, 2]
    assert top > left > right
    assert image[160, 100:170, 2].min() < right - 15


def test_winding_place_and_scale_do_not_change_the_picture():
    part = lopsided()
    far = shuffled(mesh_of(part.vertices * 0.01 + 5e6, part.faces), 0)
    assert np.abs(pixels(thumbnail(part)) - pixels(thumbnail(far))).mean() < 0.1


@pytest.mark.parametrize("size", [0, -1, 100_000])
def test_an_absurd_size_is_refused(size):
    with pytest.raises(InputError, match="pixels wide"):
        thumbnail(box(1, 1, 1), size)


@pytest.mark.parametrize("caption", ["long/" * 2000, "Größe 部品 🙂\n2\n3\n4", "\x00\udcff x"])
def test_a_caption_stays_within_its_tile(caption):
    tile = thumbnail(box(1, 1, 1), 64)
    blank, written = (
        pixels(contact_sheet([(tile, ""), (tile, text), *[(tile, "")] * 6]))
        for text in ("", caption)
    )
    rows, columns = np.nonzero((blank != written).any(axis=2))
    assert np.ptp(columns) < 256 and np.ptp(rows) < 46


def test_a_query_with_no_hits_makes_a_sheet():
    assert pixels(contact_sheet([(thumbnail(ball()), "query")])).shape == (326, 280, 3)


def test_a_preview_is_reduced_in_place():
    fine = ball()
    result = reduce_triangles(unwelded(mesh_of(fine.vertices + 1e6, fine.faces)), 500)
    assert 450 < len(result.faces) <= 500
    assert np.linalg.norm(result.vertices - 1e6, axis=1) == pytest.approx(1, abs=0.02)
    assert face_areas(result).sum() == pytest.approx(4 * np.pi, rel=0.03)


def test_a_preview_of_loose_triangles_keeps_the_limit_and_the_shape():
    loose = unwelded(ball())
    cracks = np.random.default_rng(0).normal(scale=1e-5, size=loose.vertices.shape)
    result = reduce_triangles(mesh_of(loose.vertices + cracks, loose.faces), 1000)
    assert len(result.faces) <= 1000
    assert face_areas(result).sum() == pytest.approx(4 * np.pi, rel=0.25)


def test_captions_keep_the_part_of_an_id_that_differs():
    tile = thumbnail(box(1, 1, 1), 64)
    ids = [
        f"prints/robot arm project/{year}/exported for printing/base plate.stl" for year in "123"
    ]
    sheet = pixels(contact_sheet([(tile, ""), *[(tile, each) for each in ids]]))
    assert len({sheet[:, left : left + 256].tobytes() for left in (304, 572, 840)}) == 3
