"""The text index behind `find`.

Each shape has a row with its text, and that text's runs of two, three and five letters. The
database indexes the runs as ordinary words: with FTS5 on SQLite, and on PostgreSQL with a GIN index
that needs no extension. The index narrows the shapes down, and the text has the last word.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.lookups import in_collection
from meshdex_index.catalog.schema import SLOT_BITS, words
from meshdex_shapes.errors import InputError

MAX_QUERY_BYTES = 2 * metadata.MAX_ID_BYTES
MAX_WORDS = 100
# With more candidates than this, a page fills sooner by reading the shapes in order of id.
MOST_CANDIDATES = 3000

_LETTERS = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_GRAM_LENGTHS = 5, 3, 2
_MOST_GRAMS_ASKED = 10  # each common one costs more than it narrows
_CANDIDATES = {
    True: (
        f"SELECT rowid % {1 << SLOT_BITS} AS slot FROM word_index WHERE word_index MATCH ? "
        f"AND rowid BETWEEN {{0}} << {SLOT_BITS} AND ({{0}} + 1 << {SLOT_BITS}) - 1"
    ),
    # OFFSET keeps the planner from a scan that hopes to reach the limit early.
    False: (
        "SELECT slot FROM (SELECT collection, slot FROM words "
        "WHERE string_to_array(grams, ' ') @> string_to_array(?, ' ') OFFSET 0) AS everywhere "
        "WHERE collection = {0}"
    ),
}


def enter(writer: sa.Connection, rows: Iterable[Mapping[str, Any]]) -> None:
    """Index new rows of the table `shapes`."""
    entries = []
    for row in rows:
        values = _values(json.loads(row["metadata"]))
        names = (row["id"], row["name"], row["body_name"])
        text = metadata.fold(metadata.storable(" ".join([*names, *values])))
        distinct = " ".join(dict.fromkeys([*text.split(), *_without_accents(text).split()]))
        runs = set(_LETTERS.findall(distinct))
        grams = set().union(*map(_grams, runs))
        place = {"collection": row["collection"], "slot": row["slot"]}
        entries.append({**place, "text": distinct, "grams": " ".join(sorted(grams))})
    if entries:
        writer.execute(words.insert(), entries)


def forget(writer: sa.Connection, collection: int, slots: Sequence[int]) -> None:
    writer.execute(words.delete().where(in_collection(words, collection), words.c.slot.in_(slots)))


def split(query: str) -> list[str]:
    """The words of a query, as the index spells them."""
    found = list(dict.fromkeys(metadata.fold(metadata.storable(query)).split()))
    if len(query.encode(errors="replace")) > MAX_QUERY_BYTES or len(found) > MAX_WORDS:
        raise InputError(f"find takes at most {MAX_WORDS} words, in {MAX_QUERY_BYTES:,} bytes")
    return found


def matches(
    catalog: Catalog, collection: int, wanted: Sequence[str], after: str, at_once: int
) -> Iterator[int]:
    """The slots of the shapes whose text has every word, in order of id from just past `after`."""
    has_word = "instr(words.text, ?) > 0" if catalog.is_sqlite else "strpos(words.text, ?) > 0"
    tests = "".join(f" AND {has_word}" for _ in wanted)
    within = f"(SELECT {collection:d})"  # see `in_collection`
    if grams := _query_grams(wanted):
        # One statement, since a round trip to PostgreSQL costs as much as the lookup.
        found = catalog.on_driver(
            "SELECT candidates.slot, (SELECT id FROM shapes WHERE collection = "
            f"{within} AND slot = candidates.slot AND id > ?), EXISTS (SELECT 1 FROM words WHERE "
            f"collection = {within} AND slot = candidates.slot{tests}) FROM "
            f"({_CANDIDATES[catalog.is_sqlite].format(collection)} LIMIT {MOST_CANDIDATES}) "
            "AS candidates",
            after,
            *wanted,
            " ".join(f'"{gram}"' if catalog.is_sqlite else gram for gram in grams),
        )
        if len(found) < MOST_CANDIDATES:
            by_id = sorted((id, slot) for slot, id, has_all in found if id and has_all)
            yield from (slot for _, slot in by_id)
            return
    has_all = f"(SELECT 1 FROM words WHERE collection = {within} AND slot = shapes.slot{tests})"
    while found := catalog.on_driver(
        f"SELECT slot, id FROM shapes WHERE collection = {within} AND id > ? "
        f"{f'AND {has_all} = 1 ' if wanted else ''}ORDER BY id LIMIT {at_once:d}",
        after,
        *wanted,
    ):
        yield from (slot for slot, _ in found)
        if len(found) < at_once:
            return
        after = found[-1][1]


def _without_accents(text: str) -> str:
    """Few people type them, so "cafe" must find "café"."""
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def _values(value: Any) -> Iterator[str]:
    """The text in some metadata. A key counts only where its value is `true`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from [key] if inner is True else _values(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _grams(run: str) -> list[str]:
    longer = [run[at : at + n] for n in _GRAM_LENGTHS for at in range(len(run) - n + 1)]
    return longer if run.isascii() else [*longer, *filter(_is_rare_letter, run)]


def _is_rare_letter(letter: str) -> bool:
    """Nearly every shape has each ASCII letter, while one Chinese letter may be a word."""
    return letter > "\x7f"


def _query_grams(wanted: Iterable[str]) -> list[str]:
    """The longest grams that cover the words' letters, with no more overlap than needed."""
    grams = []
    for run in _LETTERS.findall(" ".join(wanted)):
        length = next((each for each in _GRAM_LENGTHS if each <= len(run)), 1)
        if length > 1 or _is_rare_letter(run):
            starts = *range(0, len(run) - length, length), len(run) - length
            grams += [run[start : start + length] for start in starts]
    return sorted(dict.fromkeys(grams), key=len)[-_MOST_GRAMS_ASKED:]
