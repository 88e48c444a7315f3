"""Machined parts whose dimensions and number of sides are chosen freely, cut with manifold3d."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator

from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model

FEATURES = ("hole", "slot", "wall", "length")


@dataclass(frozen=True)
class Drawing:
    """In millimetres. `hole` is a diameter, and `slot` a width."""

    length: float
    width: float
    wall: float
    hole: float
    slot: float

    @classmethod
    def random(cls, rng: Generator) -> Drawing:
        length = 20 * 25 ** rng.uniform()
        width = length * rng.uniform(0.4, 0.8)
        wall = rng.uniform(1, min(6, width / 6))
        hole, slot = rng.uniform(1, min(12, width / 6), 2)
        return cls(*np.round([length, width, wall, hole, slot], 1).tolist())

    def changed(self, feature: str, by: float) -> Drawing:
        return replace(self, **{feature: getattr(self, feature) + by})


def as_mesh(solid: Manifold) -> Mesh:
    result = solid.to_mesh64()
    return compact(np.array(result.vert_properties), np.array(result.tri_verts, np.int32), None)


def reexported(mesh: Mesh, rng: Generator) -> Mesh:
    """Moved, with its faces in another order and its coordinates rounded."""
    shuffled = Mesh(mesh.vertices, rng.permutation(mesh.faces))
    return read_model("copy.stl", stl_bytes(perturb.random_motion(shuffled, rng)))


def washer(outer: float, inner: float, thickness: float, sides: int) -> Manifold:
    return _rod(outer, thickness, sides) - _drill(inner, sides)


def bolt(diameter: float, length: float, sides: int) -> Manifold:
    head = _rod(1.85 * diameter, 0.65 * diameter, 6).translate((0, 0, length))
    return _rod(diameter, length + 0.3 * diameter, sides) + head


def _rod(diameter: float, height: float, sides: int) -> Manifold:
    return Manifold.cylinder(height, diameter / 2, -1, sides)


def _drill(diameter: float, sides: int, x: float = 0, y: float = 0) -> Manifold:
    return _rod(diameter, 2000, sides).translate((x, y, -1000))


def _cutouts(part: Drawing, sides: int) -> Manifold:
    """A hole and a slot with round ends, both within a quarter of the width from the origin."""
    step = round(part.width / 7, 1)
    ends = [_drill(part.slot, sides, x, -step) for x in (-step, step / 2)]
    return _drill(part.hole, sides, step / 2, step) + Manifold.batch_hull(ends)


def _panel(part: Drawing, sides: int) -> Manifold:
    blank = Manifold.cube((part.length, part.width, part.wall))
    return blank.translate((-part.width / 2, -part.width / 2, 0)) - _cutouts(part, sides)


def _bracket(part: Drawing, sides: int) -> Manifold:
    upright = Manifold.cube((part.wall, part.width, part.width / 2))
    return _panel(part, sides) + upright.translate((-part.width / 2, -part.width / 2, 0))


def _tray(part: Drawing, sides: int) -> Manifold:
    def rounded(inset: float) -> Manifold:
        radius, half = part.width / 5, part.width / 2
        xs, ys = (radius - half, part.length - half - radius), (radius - half, half - radius)
        corner = CrossSection.circle(radius - inset, sides)
        outline = CrossSection.batch_hull([corner.translate((x, y)) for x in xs for y in ys])
        return outline.extrude(part.width / 3).translate((0, 0, inset))

    return rounded(0) - rounded(part.wall) - _cutouts(part, sides)


def _cup(part: Drawing, sides: int) -> Manifold:
    inside = _rod(part.width - 2 * part.wall, part.length, sides).translate((0, 0, part.wall))
    return _rod(part.width, part.length, sides) - inside - _cutouts(part, sides)


def _shaft(part: Drawing, sides: int) -> Manifold:
    """A tube with a flange. Its hole and its slot go across it."""
    outer = part.width * 0.7
    tube = _rod(outer, part.length, sides) + _rod(part.width, 3, sides)
    across = _cutouts(part, sides).rotate((0, 90, 0)).translate((0, 0, part.width * 0.6))
    return tube - _drill(outer - 2 * part.wall, sides) - across


def _washer(part: Drawing, sides: int) -> Manifold:
    """Its rim is the drawing's length, its bore grows with the hole, and its step with the slot."""
    step = _rod(part.length / 2 + part.slot, part.wall, sides).translate((0, 0, part.width / 100))
    return (
        washer(part.length, part.length / 4 + part.hole, part.width / 100 + part.wall / 2, sides)
        - step
    )


PARTS: dict[str, Callable[[Drawing, int], Manifold]] = {
    "panel": _panel,
    "bracket": _bracket,
    "tray": _tray,
    "cup": _cup,
    "shaft": _shaft,
    "washer": _washer,
}
