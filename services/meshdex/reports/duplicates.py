"""Groups of duplicates as a page, or as a table."""

from collections.abc import Iterator, Sequence
from itertools import islice

from meshdex.reports.rendering import Thumbnail, render
from meshdex_index.values import DuplicateGroup
from meshdex_shapes.comparison.result import IDENTICAL_FILE

HEADINGS = ("group", "id", "relation to the first")
MAX_PICTURES = 2000  # about 20 MB; shapes past these are listed by name


def duplicates_report(groups: Sequence[DuplicateGroup], thumbnail: Thumbnail) -> str:
    drawn_from = (
        (shape, group.ids[0] if verdict == IDENTICAL_FILE else shape)
        for group in groups
        for shape, verdict in zip(group.ids, group.verdicts, strict=True)
        if not (group.against and verdict)  # those of another collection are listed by name
    )
    pictured = dict(islice(drawn_from, MAX_PICTURES))
    return render("duplicates.html", thumbnail, groups=groups, pictured=pictured)


def table_rows(groups: Sequence[DuplicateGroup]) -> Iterator[tuple[int, str, str]]:
    for number, group in enumerate(groups, 1):
        for shape_id, verdict in zip(group.ids, group.verdicts, strict=True):
            yield number, shape_id, verdict
