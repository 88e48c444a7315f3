"""Pictures and comparisons of models. They run in the sandbox, and import their kernels there."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from meshdex_index.values import address
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    RESCALED,
    SAME_SHAPE,
    Comparison,
)
from meshdex_shapes.errors import MeshError
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.clouds import Cloud
from meshdex_workers.sandbox.model_inputs import Model, ModelFile, StoredModel

_SCALE_SLACK = 0.02


def draw_thumbnail(model: Model, size: int) -> bytes:
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.pictures import thumbnail

    return thumbnail(as_mesh(model.load_surface()), size)


def compare_models(first: Model, second: Model) -> Comparison:
    return _compare_surfaces(first, second, first.load_surface(), second.load_surface())


def compare_and_draw(first: Model, second: Model) -> tuple[Comparison, bytes]:
    """The comparison and its picture, from one alignment."""
    from meshdex_shapes.comparison.picture import deviation_picture
    from meshdex_shapes.partial.clouds import as_mesh

    surfaces = first.load_surface(), second.load_surface()
    comparison = _compare_surfaces(first, second, *surfaces)
    return comparison, deviation_picture(as_mesh(surfaces[0]), as_mesh(surfaces[1]), comparison)


def draw_comparison(first: Model, second: Model) -> bytes:
    return compare_and_draw(first, second)[1]


def verify_copies(
    leader: Model, others: Sequence[Model], wanted: Collection[str], patience: int
) -> list[str | None]:
    """Each one's verdict if it is wanted. The list ends after `patience` in a row that are not."""
    from meshdex_shapes.comparison.compare import compare_prepared, prepare

    first = prepare(leader.load())
    verdicts: list[str | None] = []
    for other in others:
        try:
            comparison = compare_prepared(first, prepare(other.load()), wanted)
        except MeshError:  # removed meanwhile
            comparison = None
        verdicts.append(
            comparison.verdict if comparison and _is_allowed(comparison, wanted) else None
        )
        if len(verdicts) >= patience and not any(verdicts[-patience:]):
            break
    return verdicts


def _compare_surfaces(first: Model, second: Model, *surfaces: Mesh | Cloud) -> Comparison:
    from meshdex_shapes.partial.overlap import compare_surfaces

    sides = dict(zip(("first", "second"), surfaces, strict=True))
    warnings = (f"in the {side}, {each}" for side, mesh in sides.items() for each in mesh.warnings)
    comparison = replace(compare_surfaces(*surfaces), warnings=tuple(warnings))
    if comparison.verdict == SAME_SHAPE and _identity(first) == _identity(second):
        return replace(comparison, verdict=IDENTICAL_FILE)
    return comparison


def _is_allowed(comparison: Comparison, wanted: Collection[str]) -> bool:
    """A near variant or a mirror image may also be rescaled, and a near variant mirrored."""
    rescaled = comparison.verdict != SAME_SHAPE and abs(comparison.scale - 1) > _SCALE_SLACK
    return (RESCALED in wanted or not rescaled) and (MIRRORED in wanted or not comparison.mirrored)


def _identity(model: Model) -> object:
    if isinstance(model, ModelFile):
        return address(model.content), 0
    return (model.sha256, model.body) if isinstance(model, StoredModel) else object()
