import pytest
from manifold3d import Manifold

from meshdex_shapes.comparison.compare import compare
from tests.shapes.machined import block, elsewhere, mesh, rod


def knob(sides):
    """With 24 sides, its facets stray from the ball by up to about 0.4."""
    return Manifold.sphere(20, sides) + rod(30, 6, sides, at=(0, 0, -20))


def placed(tool, radius):
    """Centred at that distance from the middle of the knob's ball."""
    return tool.translate((0, 0, radius)).rotate((0, 60, 45))


MARKED = {
    "pit": lambda sides: knob(sides) - placed(rod(2, 0.4, sides), 20.5),
    "square pit": lambda sides: knob(sides) - placed(block(0.8, 0.8, 2), 20.5),
    "boss": lambda sides: knob(sides) + placed(rod(2, 0.4, sides), 18.95),
}


@pytest.mark.parametrize("name", MARKED)
def test_a_mark_within_the_faceting_makes_a_near_variant(name):
    plain, marked = mesh(knob(24)), elsewhere(mesh(MARKED[name](24)))
    assert compare(plain, marked).verdict == compare(marked, plain).verdict == "near variant"


@pytest.mark.parametrize("sides", [28, 64])
@pytest.mark.parametrize("name", MARKED)
def test_a_marked_part_is_the_same_at_another_resolution(name, sides):
    first, second = mesh(MARKED[name](24)), elsewhere(mesh(MARKED[name](sides)))
    assert compare(first, second).verdict == "same shape"


def test_ledges_that_faceting_leaves_are_no_walls():
    """The two rods' corners line up with 32 sides, and with 36 they stick out past each other."""

    def joined(sides):
        return mesh(rod(20, 10, sides) + rod(20, 10, sides, at=(0, 0, 19)).rotate((0, 0, 11.25)))

    assert compare(joined(32), elsewhere(joined(36))).verdict == "same shape"


@pytest.mark.parametrize("sides", [16, 18])
def test_the_rims_of_a_ring_thinner_than_its_sag_are_no_stray_walls(sides):
    coarse, fine = (mesh(rod(2, 130, each) - rod(4, 100, each)) for each in (sides, 111))
    assert compare(coarse, elsewhere(fine)).verdict == "same shape"
