"""Pictures and comparisons of models. They run in the sandbox, and import their kernels there."""

from collections.abc import Sequence
from dataclasses import replace

from meshdex_index.values import address
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    SAME_SHAPE,
    Comparison,
    check_tolerance,
)
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.clouds import Cloud
from meshdex_workers.sandbox.model_inputs import Model, ModelFile, StoredModel


def draw_thumbnail(model: Model, size: int) -> bytes:
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.pictures import thumbnail
    from meshdex_shapes.rendering.upright import stand_up

    return thumbnail(stand_up(as_mesh(model.load_surface()), model.name), size)


def compare_models(first: Model, second: Model, tolerance: float = 0.0) -> Comparison:
    return _compare(first, second, first.load_surface(), second.load_surface(), tolerance)


def verify_hits(query: Model, hits: Sequence[Model]) -> list[Comparison]:
    """What `compare_models` says of the query and each hit, without the changes."""
    from meshdex_shapes.comparison.compare import as_shape, compare

    first = as_shape(query.load_surface())
    found = (compare(first, hit.load_surface(), with_changes=False) for hit in hits)
    return [_with_identity(query, *pair) for pair in zip(hits, found, strict=True)]


def compare_and_draw(
    first: Model, second: Model, tolerance: float = 0.0
) -> tuple[Comparison, bytes]:
    """The comparison and its picture, from one alignment."""
    from meshdex_shapes.comparison.deviation import stand_up_first
    from meshdex_shapes.comparison.picture import deviation_picture
    from meshdex_shapes.partial.clouds import as_mesh

    surfaces = first.load_surface(), second.load_surface()
    comparison = _compare(first, second, *surfaces, tolerance)
    upright, placement = stand_up_first(as_mesh(surfaces[0]), first.name, comparison)
    return comparison, deviation_picture(upright, as_mesh(surfaces[1]), placement)


def draw_comparison(first: Model, second: Model, tolerance: float = 0.0) -> bytes:
    return compare_and_draw(first, second, tolerance)[1]


def _compare(
    first: Model, second: Model, ours: Mesh | Cloud, theirs: Mesh | Cloud, tolerance: float
) -> Comparison:
    from meshdex_shapes.comparison.compare import compare

    check_tolerance(tolerance)
    sides = {"first": ours, "second": theirs}
    warnings = (f"in the {side}, {each}" for side, mesh in sides.items() for each in mesh.warnings)
    comparison = replace(
        compare(ours, theirs, tolerance), warnings=tuple(warnings), units=ours.units
    )
    return _with_identity(first, second, comparison)


def _with_identity(first: Model, second: Model, comparison: Comparison) -> Comparison:
    if comparison.verdict == SAME_SHAPE and _is_same_file(first, second):
        return replace(comparison, verdict=IDENTICAL_FILE)
    return comparison


def _is_same_file(first: Model, second: Model) -> bool:
    """Whether both are the same body of the same bytes. They may be read in different units."""
    return _identity(first) == _identity(second)


def _identity(model: Model) -> object:
    if isinstance(model, ModelFile):
        return address(model.content), 0
    return (model.sha256, model.body) if isinstance(model, StoredModel) else object()
