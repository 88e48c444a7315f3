import numpy as np
import pytest

from meshdex_shapes.descriptors import depth_buffer
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering.raster import render
from meshdex_shapes.rendering.views import IMAGE_AXES, Grid
from tests.shapes.known_solids import box, joined, lopsided, stretched

P, Q = np.array(depth_buffer.FREQUENCIES).T


def views(posed, relevance):
    return depth_buffer.vectors(depth_buffer.compute(posed)[None], relevance).reshape(6, 78)


def test_no_frequency_is_kept_twice_or_with_its_twin():
    kept = set(depth_buffer.FREQUENCIES)
    assert len(kept) == 78
    assert kept & {(-p, -q) for p, q in kept} == {(0, 0)}


def test_a_box_has_a_product_of_sincs_in_each_view():
    posed = PosedMesh(box(4, 2, 1))
    sides = np.array([4, 2, 1]) / posed.pose.scale
    for view, found in enumerate(views(posed, None)):
        height, width = sides[list(IMAGE_AXES[view // 2])]
        volume = (0.5 + sides[view // 2] / 8) * height * width
        expected = volume * np.abs(np.sinc(P * height / 4) * np.sinc(Q * width / 4))
        np.testing.assert_allclose(6 * found, expected, atol=2e-3 * volume)


@pytest.mark.parametrize(
    "mesh",
    [
        lopsided(),
        stretched(lopsided(), (3, 1, 1)),
        joined(lopsided(), box(60, 0.01, 0.01, centre=(30, 0, 0))),
    ],
    ids=["compact", "clipped", "spiked"],
)
@pytest.mark.parametrize("relevance", ["ra", "rd", "rg"])
def test_it_matches_the_papers_equations_on_whole_images(mesh, relevance):
    posed = PosedMesh(mesh)
    whole = render(posed.vertices, posed.faces, Grid.cube(2, 256))
    depths = np.array([(-whole.near[axis], whole.far[axis]) for axis in range(3)])
    images = np.clip(depths.reshape(6, 256, 256) / 4 + 0.5, 0, 1)
    a, b = (np.indices((256, 256)) + 0.5) / 256 - 0.5
    terms = {"ra": images > 0, "rd": images, "rg": np.sqrt(a * a + b * b + (images - 0.5) ** 2)}
    weights = terms[relevance].sum(axis=(1, 2)) / terms[relevance].sum()
    spectra = np.abs(np.fft.fft2(images))[:, P, Q] / 64**2

    found = views(posed, relevance)
    assert found[:, 0] / views(posed, None)[:, 0] / 6 == pytest.approx(
        weights, rel=2e-3 if relevance == "rg" else 0.04
    )
    assert np.abs(found - spectra * weights[:, None]).sum() < 0.04 * found.sum()
