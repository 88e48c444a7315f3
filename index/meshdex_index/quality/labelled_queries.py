"""Reads the words and pictures that an evaluation asks with, and what each should find."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from meshdex_index.metadata import storable
from meshdex_index.values import LabelledQuery
from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures import is_picture
from meshdex_shapes.tabular.tables import find_table, open_text_file

MAX_PICTURE_BYTES = 250_000_000  # of one run's pictures together

_QUERY_COLUMNS = ("query", "text", "words", "picture", "sketch")
_LABEL_COLUMNS = ("class", "label", "category", "id")


def read_queries(given: str | os.PathLike[str] | Mapping[Any, str]) -> tuple[LabelledQuery, ...]:
    """From a mapping of query to label, a table of the two, or a folder of pictures.

    A query that ends like a picture's name is a path. In a folder, a picture's label is the name
    of the folder within that holds it, or else its own name without the suffix.
    """
    if isinstance(given, Mapping):
        folder, pairs = Path(), [(os.fspath(query), str(label)) for query, label in given.items()]
    elif Path(given).is_dir():
        folder, pairs = Path(given), list(_pictures_in(Path(given)))
    else:
        folder, pairs = Path(given).parent, _read_table(Path(given))
    if not pairs:
        raise InputError(f"{given}: there are no queries")
    paths = {query: folder / query.replace("\\", "/") for query, _ in pairs if is_picture(query)}
    try:
        check_size(sum(path.stat().st_size for path in paths.values()))
        return tuple(
            LabelledQuery(label, picture=storable(query), content=paths[query].read_bytes())
            if query in paths
            else LabelledQuery(label, text=query)
            for query, label in pairs
        )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None


def check_size(picture_bytes: int) -> None:
    if picture_bytes > MAX_PICTURE_BYTES:
        raise InputError(
            f"the pictures have {picture_bytes:,} bytes, and the limit is {MAX_PICTURE_BYTES:,}: "
            "1,024 pixels across are enough for each"
        )


def _pictures_in(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(each.relative_to(folder) for each in folder.rglob("*")):
        if is_picture(path.name) and not any(part.startswith(".") for part in path.parts):
            yield (
                path.as_posix(),
                storable(path.parent.as_posix() if path.parent.name else path.stem),
            )


def _read_table(path: Path) -> list[tuple[str, str]]:
    pairs = []
    with open_text_file(path) as text:
        if (table := find_table(text, _QUERY_COLUMNS, _LABEL_COLUMNS)) is None:
            raise InputError("needs columns named 'query' and 'class'")
        for row in table.rows():
            queries, labels = (
                [row.cells[name] for name in names if name in row.cells]
                for names in (_QUERY_COLUMNS, _LABEL_COLUMNS)
            )
            if row.problem or not (queries and labels):
                raise InputError(row.problem or f"line {row.line} needs a query and a class")
            pairs += [(query, labels[0]) for query in queries]
    return pairs
