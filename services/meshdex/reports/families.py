"""Families as a page and as a table."""

from collections.abc import Sequence
from itertools import islice

from meshdex.reports.rendering import Thumbnail, render
from meshdex.reports.tables import csv_bytes
from meshdex_index.families.values import Family

MAX_PICTURES = 2000  # about 20 MB
_PICTURES_OF_EACH = 24


def families_report(families: Sequence[Family], thumbnail: Thumbnail) -> str:
    """Every family gets its first picture before any gets its second. The rest are named."""
    ranks = range(_PICTURES_OF_EACH)
    in_turn = (id for rank in ranks for family in families for id in family.ids[rank : rank + 1])
    return render(
        "families.html",
        thumbnail,
        families=[family for family in families if family.ids[1:]],
        alone=[family.typical for family in families if not family.ids[1:]],
        pictured=set(islice(in_turn, MAX_PICTURES)),
    )


def families_table(families: Sequence[Family]) -> bytes:
    rows = (
        (shape_id, number, family.typical)
        for number, family in enumerate(families, 1)
        for shape_id in family.ids
    )
    return csv_bytes([("id", "family", "typical"), *rows])
