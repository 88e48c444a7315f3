"""Groups of duplicates as a page, or as a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from meshdex.messages import ShapeRef
from meshdex.pages import PAGE_SIZE
from meshdex.reports.rendering import Thumbnail, render
from meshdex.service import Reads
from meshdex.tidying.values import TidyPlan, in_bytes
from meshdex_index.chunking import chunks
from meshdex_index.values import DuplicateGroup, Shape
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED_AND_RESCALED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
    WITHIN_TOLERANCE,
    Comparison,
)
from meshdex_shapes.errors import MeshdexError

HEADINGS = ("group", "id", "relation to the first")
MAX_PICTURES = 2000  # about 20 MB; shapes past these are listed by name

_CHANGED = (NEAR_VARIANT, WITHIN_TOLERANCE, RESCALED, MIRRORED_AND_RESCALED)


def duplicates_report(
    groups: Sequence[DuplicateGroup],
    thumbnail: Thumbnail,
    shapes: Iterable[Shape] = (),
    plan: TidyPlan | None = None,
    compare: Callable[[str, str], Comparison] | None = None,
) -> str:
    """`shapes` give the paths and dimensions, `plan` the keepers, and `compare` the changes."""
    by_id = {shape.id: shape for shape in shapes}
    shown = dict(_without_echoes(groups, by_id))
    drawn_from = (
        (shape, group.ids[0] if verdict == IDENTICAL_FILE else shape)
        for group in shown.values()
        for shape, verdict in zip(group.ids, group.verdicts, strict=True)
        if not (group.against and verdict)  # those of another collection are listed by name
    )
    pictured = dict(islice(drawn_from, MAX_PICTURES))

    def changes(first: str, other: str, verdict: str) -> list[str]:
        try:
            is_wanted = verdict in _CHANGED and other in pictured
            return _in_words(compare(first, other)) if compare and is_wanted else []
        except MeshdexError as error:
            return [f"not compared: {error}"]

    return render(
        "duplicates.html",
        thumbnail,
        groups=shown,
        echoes=len(groups) - len(shown),
        pictured=pictured,
        shapes=by_id,
        plan=plan,
        steps={each: step for step in (plan.steps if plan else ()) for each in step.ids},
        changes=changes,
        in_bytes=in_bytes,
    )


def report_from(
    service: Reads, collection: str, groups: Sequence[DuplicateGroup], plan: TidyPlan | None
) -> str:
    """`duplicates_report`, with all that a collection can tell."""
    ids = {each for group in groups for each in group.ids[: 1 if group.against else None]}
    return duplicates_report(
        groups,
        lambda shape_id: service.get_thumbnail(collection, ShapeRef(shape_id), 160),
        (shape for run in chunks(ids, PAGE_SIZE) for shape in service.get_shapes(collection, run)),
        plan,
        lambda first, other: service.compare(collection, ShapeRef(first), ShapeRef(other), 0.0),
    )


def table_rows(groups: Sequence[DuplicateGroup]) -> Iterator[tuple[int, str, str]]:
    for number, group in enumerate(groups, 1):
        for shape_id, verdict in zip(group.ids, group.verdicts, strict=True):
            yield number, shape_id, verdict


def _without_echoes(
    groups: Sequence[DuplicateGroup], shapes: dict[str, Shape]
) -> Iterator[tuple[int, DuplicateGroup]]:
    """Each group with its number, but for those that only pair the bodies of two copies."""
    original = {
        shape_id: group.ids[0]
        for group in groups
        for shape_id, verdict in zip(group.ids, group.verdicts, strict=True)
        if verdict in (IDENTICAL_FILE, SAME_SHAPE) and not group.against
    }
    for number, group in enumerate(groups, 1):
        files = {shapes[each].file for each in group.ids if each in shapes and shapes[each].body}
        has_one_body_of_each = len(files) == len(group.ids)
        if not has_one_body_of_each or len({original.get(file, file) for file in files}) > 1:
            yield number, group


def _in_words(comparison: Comparison) -> list[str]:
    lines = [change.text for change in comparison.changes]
    if comparison.scale != 1:
        return [f"{1 / comparison.scale:.4g} times the size", *lines]
    return lines or [f"differs by up to {comparison.max_deviation:.2g} {comparison.units or ''}"]
