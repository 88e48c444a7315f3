"""Compares one model with many, preparing it once. It runs in the sandbox."""

from collections.abc import Collection, Sequence

from meshdex_shapes.comparison.result import (
    MIRRORED,
    MIRRORED_AND_RESCALED,
    OTHER_UNITS,
    RESCALED,
    SAME_SHAPE,
)
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_workers.sandbox.model_inputs import Model

Gauged = tuple[Model, Gauges]  # with the gauges that are stored for it


def copy_verdicts(
    leader: Gauged,
    others: Sequence[tuple[Gauged, float]],
    wanted: Collection[str],
    tolerance: float,
) -> list[str | MeshError]:
    """For each model, enlarged by its factor: its verdict if wanted, "" if not, or an error."""
    from meshdex_shapes.comparison.compare import judge, prepare

    first = prepare(leader[0].load(), 1.0, leader[1])
    verdicts: list[str | MeshError] = []
    for (other, gauges), factor in others:
        try:
            match = judge(first, prepare(other.load(), factor, gauges), wanted, tolerance)
        except MeshError as error:
            verdicts.append(error)
        else:
            verdicts.append(
                _in_a_group(match.verdict, match.scale, factor, wanted) if match else ""
            )
    return verdicts


def _in_a_group(verdict: str, scale: float, factor: float, wanted: Collection[str]) -> str:
    """A group has nothing but verdicts, so these must tell of any other scale or unit."""
    if verdict == MIRRORED and (scale != 1 or factor != 1):
        return MIRRORED_AND_RESCALED if scale == 1 or RESCALED in wanted else ""
    if factor == 1 or verdict == RESCALED:
        return verdict
    return OTHER_UNITS if verdict == SAME_SHAPE else ""
