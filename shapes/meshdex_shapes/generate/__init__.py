"""Seeded shapes in recognisable families, for the demo, the tests and the benchmarks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from meshdex_shapes.generate import hardware, household, living, vehicles
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.mesh import Mesh

_BUILDERS: dict[str, Callable[[np.random.Generator], list[Mesh]]] = {
    "chair": household.chair,
    "gear": hardware.gear,
    "aeroplane": vehicles.aeroplane,
    "mug": household.mug,
    "animal": living.animal,
    "bracket": hardware.bracket,
    "table": household.table,
    "bolt": hardware.bolt,
    "car": vehicles.car,
    "vase": household.vase,
    "figure": living.figure,
    "nut": hardware.nut,
    "tree": living.tree,
    "pipe": hardware.pipe,
    "bottle": household.bottle,
    "lamp": household.lamp,
}
FAMILIES: tuple[str, ...] = tuple(_BUILDERS)


@dataclass(frozen=True)
class GeneratedShape:
    """One shape, in millimetres with z up. `name` is like "chair-007"."""

    family: str
    name: str
    mesh: Mesh


def generate_shapes(count: int, seed: int = 0) -> Iterator[GeneratedShape]:
    """`count` shapes, the families in turn. A longer run begins with the shorter one."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        number, turn = divmod(index, len(FAMILIES))
        family = FAMILIES[turn]
        mesh = replace(merge_meshes(_BUILDERS[family](rng)), units="mm")
        yield GeneratedShape(family, f"{family}-{number:03d}", mesh)
