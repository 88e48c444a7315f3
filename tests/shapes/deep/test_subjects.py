import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from meshdex_shapes.deep.subjects import plain_subject
from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures.masks import in_square, local_mean, regions
from tests.models import generated
from tests.pictures import clutter, placed, render, sketched_chair

MUG = render(next(shape.mesh for shape in generated(16) if shape.family == "mug"))


def overlap(subject):
    """With the mug's own outline."""
    found, own = (in_square(s.cover, 64, 0, 0) > 0.5 for s in (subject, plain_subject(MUG, "")))
    return (found & own).sum() / (found | own).sum()


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.sampled_from([0, 30, 225]), st.floats(0, 30), st.floats(0, 2), st.integers(0, 270))
def test_an_object_is_found_anywhere_on_a_dark_light_graded_or_noisy_ground(
    level, fall, noise, place
):
    ground = level + np.linspace(0, fall, 480)[:, None, None]
    ground = (ground + np.random.default_rng(0).normal(0, noise, (480, 640, 3))).clip(0, 255)
    subject = plain_subject(placed(MUG, ground, (place, place)), "")
    assert subject.ink is None
    assert overlap(subject) > 0.95


def test_a_small_object_is_enlarged_and_a_far_speck_left_out():
    scene = placed(MUG.resize((64, 64)), 255)
    ImageDraw.Draw(scene).circle((600, 30), 2, "black")
    subject = plain_subject(scene, "")
    assert overlap(subject) > 0.85
    assert np.ptp(np.argwhere(subject.as_object() < 0.9), axis=0).max() > 100


def test_a_window_s_round_corners_and_shadow_are_not_its_object():
    screenshot = Image.new("RGBA", (700, 540), (0, 0, 0, 40))
    window = Image.new("L", (640, 480))
    ImageDraw.Draw(window).rounded_rectangle((0, 0, 639, 479), 10, 255)
    screenshot.paste(placed(MUG, 50), (30, 30), window)
    assert overlap(plain_subject(screenshot, "")) > 0.95


def test_nothing_is_cut_out_of_clutter():
    assert plain_subject(placed(MUG, clutter()), "") is None


@pytest.mark.parametrize(
    ("ink", "paper"), [("white", "#203028"), ("#8090c0", "#e8e0c8"), ("black", (0, 0, 0, 0))]
)
def test_a_drawing_comes_out_the_same_in_any_ink_on_any_paper(ink, paper):
    plain, other = (plain_subject(sketched_chair(*each), "") for each in ((), (ink, paper)))
    assert np.abs(other.as_drawing() - plain.as_drawing()).mean() < 0.005


@pytest.mark.parametrize("colour", ["white", (0, 0, 0, 0)])
@pytest.mark.parametrize("size", [(1, 1), (300, 2), (64, 64)])
def test_a_blank_picture_is_refused(colour, size):
    with pytest.raises(InputError, match=r"a\.png is blank"):
        plain_subject(Image.new("RGBA", size, colour), "a.png")


def test_regions_connect_at_corners():
    classes = np.array([[1, 0, 0, 1], [0, 1, 0, 1]])
    assert regions(classes).tolist() == [[0, 1, 1, 2], [1, 0, 1, 2]]


def test_a_local_mean_is_that_of_the_square_around():
    image = np.random.default_rng(0).random((7, 9))
    assert local_mean(image, 2)[3, 5] == pytest.approx(image[1:6, 3:8].mean())
