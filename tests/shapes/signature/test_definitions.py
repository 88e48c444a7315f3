"""What the signature's vectorised kernels compute, said plainly in NumPy."""

import itertools

import numpy as np
import pytest

from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature import frames, layout, matching
from meshdex_shapes.signature.density import density
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.gradients import gradients
from meshdex_shapes.signature.local_shape import local_shape
from meshdex_shapes.signature.pairwise import pairwise_similarity
from meshdex_shapes.signature.point_pairs import point_pairs
from meshdex_shapes.signature.thinning import thin_samples
from tests.shapes.known_solids import triangle_soup
from tests.shapes.signed_shapes import random_signatures, realigned


@pytest.fixture(scope="module", params=[0, 1])
def framed(request):
    return FramedMesh(PosedMesh(triangle_soup(request.param, 40)), np.eye(3, dtype=np.float32))


def assert_agrees(found, defined, share=1e-4):
    assert np.abs(found - np.ravel(defined)).sum() <= share * np.abs(defined).sum()


def tents(places, cells):
    """(n, cells) each cell's share of a place from 0 to 1, which falls off from its centre."""
    return np.maximum(1 - np.abs(places[:, None] * cells - (np.arange(cells) + 0.5)), 0)


def soft_histogram(places, amounts, cells):
    """(cells, cells, cells, k) from (3, n) places and (n, k) amounts."""
    return np.einsum("nx,ny,nz,nk->xyzk", *(tents(each, cells) for each in places), amounts)


def cosines(first, second):
    first, second = first.astype(float), second.astype(float)
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(axis=-1) / lengths


def alignments_of(signature):
    return np.array([realigned(signature, each) for each in range(48)])


def test_density_is_area_by_place_and_by_direction(framed):
    points, normals = framed.samples.points.astype(float), framed.samples.normals
    lines = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if each > (0, 0, 0)])
    facing = normals.T @ (lines.T / np.linalg.norm(lines, axis=1))
    places = (np.tanh(points / (1.27 * np.abs(points).mean(axis=1, keepdims=True) ** 0.5)) + 1) / 2
    assert_agrees(density(framed), soft_histogram(places, (facing**2 + 1e-4) ** 4, 4))


def test_local_shape_counts_neighbourhoods_by_their_axis_ratios(framed):
    samples = thin_samples(framed.samples)
    points, histograms = samples.points.T.astype(float), []
    for radius in (0.25, 0.5, 1):
        places = []
        for centre in points[2::4]:
            weights = np.maximum(1 - ((points - centre) ** 2).sum(axis=1) / radius**2, 0)
            variances = np.linalg.eigvalsh(np.cov(points.T, aweights=weights, ddof=0))
            shortest, middle, longest = np.sqrt(np.maximum(variances, (0, 0, 1e-9)))
            distance = np.tanh(np.linalg.norm(centre) / 1.5)
            places.append((middle / longest, shortest / longest, distance))
        histograms.append(soft_histogram(np.transpose(places), np.ones((len(places), 1)), 5))
    assert_agrees(local_shape(samples), histograms, 2e-3)


def test_point_pairs_are_counted_by_distance_twist_and_slopes(framed):
    samples = thin_samples(framed.samples)
    points, normals = samples.points.T.astype(float), samples.normals.T.astype(float)
    i, j = np.reshape(np.meshgrid(np.arange(2, len(points), 4), np.arange(len(points))), (2, -1))
    i, j = i[i != j], j[i != j]
    joins = points[j] - points[i]
    slopes = np.sort(np.abs([cosines(joins, normals[i]), cosines(joins, normals[j])]), axis=0)
    twists = np.linalg.norm(np.cross(normals[i], normals[j]), axis=1)
    distances = np.sqrt(np.linalg.norm(joins, axis=1) / 2)
    values = distances, *(0.999 * np.array([twists, *slopes]))
    counts, _ = np.histogramdd(values, (10, 5, 4, 4), [(0, 1)] * 4)
    defined = counts[:, :, *np.triu_indices(4)] / np.arange(1, 11)[:, None, None] ** 2
    assert_agrees(point_pairs(samples), defined, 1e-3)


def test_gradients_vote_for_the_two_nearest_of_eight_directions(framed):
    views, images = framed.views, []
    directions = np.radians([0, 180, 90, 270, 45, 315, 135, 225])
    pooling = tents((np.arange(64) + 0.5) / 64, 4)
    for axis, (low, high) in enumerate(zip(views.grid.low, views.grid.high, strict=True)):
        for depths, sign in ((views.near[axis], -1), (views.far[axis], 1)):
            heights = np.maximum(
                2 + sign * (2 * depths.astype(float) - low - high) / (high - low), 0
            )
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(heights, 1), (3, 3))
            sobel = np.outer([0.5, 1, 0.5], [-1, 0, 1])
            slopes = (windows * (sobel + 1j * sobel.T)).sum(axis=(2, 3))[..., None]
            apart = np.abs(np.angle(slopes * np.exp(-1j * directions)))
            shares = 2**0.5 * np.sin(np.maximum(np.pi / 4 - apart, 0))
            votes = shares * np.abs(slopes) / (np.abs(slopes) + 0.3)
            images.append(np.einsum("yxd,yr,xc->rdc", votes, pooling, pooling))
    assert_agrees(gradients(framed), images)


def test_harmonics_are_fourier_coefficients_of_rings_about_the_first_axis(framed):
    height, y, z = framed.samples.points.astype(float)
    rings = np.maximum(1 - np.abs(np.minimum(3 * np.hypot(y, z), 4) - np.arange(1, 5)[:, None]), 0)
    weights = np.stack([rings, rings * height], axis=1).reshape(8, -1)
    orders = np.arange(1, 17)
    defined = weights @ np.exp(1j * np.outer(np.arctan2(z, y), orders)) / np.sqrt(orders)
    assert_agrees(frames._harmonics(framed.samples.points).ravel(), defined)


@pytest.mark.parametrize("seed", range(5))
def test_the_terms_of_a_match_come_from_the_best_of_all_alignments(seed):
    query, other = random_signatures(seed, 2)
    turns = alignments_of(query)
    posed = cosines(
        *(each[..., : layout.FREE_START].reshape(-1, 2, 768) for each in (turns, other))
    )
    alignment, frame = np.unravel_index(posed.argmax(), posed.shape)
    own_tree, other_tree = (
        each[layout.OCTREE_START :].reshape(2, -1)[frame].astype(float)
        for each in (turns[alignment], other)
    )
    sides, *levels = np.split(np.abs(own_tree - other_tree), [3, 4, 12, 76])
    difference = np.mean([level.mean() / 127 for level in levels])
    assert matching.terms(query, other[None])[:, 0] == pytest.approx(
        [
            posed[~layout.MIRRORS].max(),
            posed[layout.MIRRORS].max(),
            cosines(*layout.free_part(np.array([query, other]))),
            (1 - difference) * cosines(own_tree[:3], other_tree[:3]),
            ((sides - 1) / np.maximum(own_tree[:3], other_tree[:3])).max(),
        ]
    )


@pytest.mark.parametrize("count", [1, 16, 21])
def test_the_pairwise_estimate_reads_the_first_half_of_each_kind_of_column(count):
    signatures = random_signatures(count, count + 3)
    rows = np.random.default_rng(count).permutation(count + 3)[:count]
    read = np.concatenate([np.arange(width) < width // 2 for width in layout.KIND_WIDTHS])

    def read_columns(some):
        return some[:, : layout.FREE_START].reshape(len(some), 2, -1)[..., np.tile(read, 3)]

    chosen = signatures[rows]
    posed = np.array(
        [
            cosines(read_columns(alignments_of(each))[:, None], read_columns(chosen)).max((0, 2))
            for each in chosen
        ]
    )
    free = cosines(layout.free_part(chosen)[:, None], layout.free_part(chosen))
    defined = (
        matching.POSED_WEIGHT * posed
        + matching.FREE_WEIGHT * free
        + matching.OCTREE_WEIGHT * (1 - 0.3 * (1 - posed))
    )
    np.testing.assert_allclose(pairwise_similarity(signatures, rows), defined, atol=1e-5)
