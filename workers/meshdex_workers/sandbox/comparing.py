"""Pictures and comparisons of models. They run in the sandbox, and import their kernels there."""

from dataclasses import replace

from meshdex_index.values import address
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    SAME_SHAPE,
    Comparison,
)
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.clouds import Cloud
from meshdex_workers.sandbox.model_inputs import Model, ModelFile, StoredModel


def draw_thumbnail(model: Model, size: int) -> bytes:
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.pictures import thumbnail
    from meshdex_shapes.rendering.upright import stand_up

    return thumbnail(stand_up(as_mesh(model.load_surface()), model.name), size)


def compare_models(first: Model, second: Model) -> Comparison:
    return _compare_surfaces(first, second, first.load_surface(), second.load_surface())


def compare_and_draw(first: Model, second: Model) -> tuple[Comparison, bytes]:
    """The comparison and its picture, from one alignment."""
    from meshdex_shapes.comparison.picture import deviation_picture
    from meshdex_shapes.partial.clouds import as_mesh
    from meshdex_shapes.rendering.upright import stand_up_first

    surfaces = first.load_surface(), second.load_surface()
    comparison = _compare_surfaces(first, second, *surfaces)
    upright, placement = stand_up_first(as_mesh(surfaces[0]), first.name, comparison)
    return comparison, deviation_picture(upright, as_mesh(surfaces[1]), placement)


def draw_comparison(first: Model, second: Model) -> bytes:
    return compare_and_draw(first, second)[1]


def _compare_surfaces(first: Model, second: Model, *surfaces: Mesh | Cloud) -> Comparison:
    from meshdex_shapes.partial.overlap import compare_surfaces

    sides = dict(zip(("first", "second"), surfaces, strict=True))
    warnings = (f"in the {side}, {each}" for side, mesh in sides.items() for each in mesh.warnings)
    comparison = replace(
        compare_surfaces(*surfaces), warnings=tuple(warnings), units=surfaces[0].units
    )
    if comparison.verdict == SAME_SHAPE and is_same_file(first, second):
        return replace(comparison, verdict=IDENTICAL_FILE)
    return comparison


def is_same_file(first: Model, second: Model) -> bool:
    """Whether both are the same body of the same bytes. They may be read in different units."""
    return _identity(first) == _identity(second)


def _identity(model: Model) -> object:
    if isinstance(model, ModelFile):
        return address(model.content), 0
    return (model.sha256, model.body) if isinstance(model, StoredModel) else object()
