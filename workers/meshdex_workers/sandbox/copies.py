"""Compares one model with many, preparing it once. It runs in the sandbox."""

from collections.abc import Collection, Sequence

from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    OTHER_UNITS,
    RESCALED,
    SAME_SHAPE,
)
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_workers.sandbox.comparing import is_same_file
from meshdex_workers.sandbox.model_inputs import Model

Gauged = tuple[Model, Gauges]  # with the gauges that are stored for it


def copy_verdicts(
    leader: Gauged, others: Sequence[tuple[Gauged, float]], wanted: Collection[str]
) -> list[str | MeshError]:
    """For each model, once enlarged by its factor: its verdict if wanted, "" if not, or an error.

    A mirror image may also be rescaled, and a near variant either; then those must be wanted too.
    """
    from meshdex_shapes.comparison.compare import judge, prepare

    first = prepare(leader[0].load(), 1.0, leader[1])
    verdicts: list[str | MeshError] = []
    for (other, gauges), factor in others:
        try:
            found = judge(first, prepare(other.load(), factor, gauges), wanted)
        except MeshError as error:
            verdicts.append(error)
            continue
        liberties = {RESCALED: found.scale != 1, MIRRORED: found.mirrored} if found else {}
        if not found or any(taken and name not in wanted for name, taken in liberties.items()):
            verdicts.append("")
        else:
            is_converted = found.verdict == SAME_SHAPE and factor != 1
            verdicts.append(OTHER_UNITS if is_converted else found.verdict)
    return verdicts


def verify_hits(query: Model, hits: Sequence[Model]) -> list[tuple[str, float]]:
    """`compare`'s verdict and largest deviation, in the query's units, for each hit."""
    from meshdex_shapes.comparison.compare import compare_prepared, prepare

    first, found = prepare(query.load()), []
    for hit in hits:
        comparison = compare_prepared(first, prepare(hit.load()))
        assert comparison, "every verdict is wanted"
        is_identical = comparison.verdict == SAME_SHAPE and is_same_file(query, hit)
        verdict = IDENTICAL_FILE if is_identical else comparison.verdict
        found.append((verdict, comparison.max_deviation))
    return found
