"""The parts of partial matching that read meshes, and so run inside the sandbox."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from meshdex_shapes.comparison.overlap import Overlap
from meshdex_shapes.comparison.prepared import prepare
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage, judging
from meshdex_shapes.partial.describing import describe_surface
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.scans.scan import Scan, describe_scan
from meshdex_workers.sandbox.model_inputs import Model

_ON_THE_SURFACE = 0.0025  # of the smaller shape's length

# By match and by name, how an evaluation makes a query from a stored shape.
DAMAGES: dict[str, dict[str, Callable[[Mesh, Generator], Mesh | Floats]]] = {
    "part": {"piece": damage.piece, "scan": damage.scan},
    "contents": {"supported": damage.on_supports},
}


def shares_in_common(
    model: Model, placed: Sequence[tuple[Model, Sequence[float]]]
) -> list[tuple[float, float]]:
    """For each other model and the transform onto it: its share on `model`, and the reverse."""
    outer = prepare(model.load())
    overlaps = (
        Overlap(prepare(other.load()), outer, np.reshape(transform, (4, 4)))
        for other, transform in placed
    )
    return [each.shares_within(_ON_THE_SURFACE * each.size) for each in overlaps]


def describe_damaged(
    model: Model, match: str, seed: Sequence[int]
) -> dict[str, list[Surfels] | Scan]:
    mesh, described = model.load(), dict[str, list[Surfels] | Scan]()
    for kind, make in DAMAGES[match].items():
        with contextlib.suppress(MeshError):  # too thin to show in a scan
            query = make(mesh, np.random.default_rng(seed))
            if isinstance(query, Mesh):
                described[kind] = describe_surface(query, match == "contents")
            else:
                described[kind] = describe_scan(query, is_scene=False)
    return described


def is_twin(
    model: Model, hit: Model, match: str, kind: str, seed: Sequence[int], transform: Sequence[float]
) -> bool:
    """Whether a hit fits the query that `describe_damaged` made as well as its source does."""
    mesh, matrix = model.load(), np.reshape(transform, (4, 4))
    query = DAMAGES[match][kind](mesh, np.random.default_rng(seed))
    if match == "contents" and isinstance(query, Mesh):
        return judging.explains_as_much(query, mesh, hit.load(), matrix)
    return judging.covers_as_much(query, mesh, hit.load(), matrix)
