"""Reads class labels, and matches them to the ids of stored shapes."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

from meshdex_shapes.errors import InputError
from meshdex_shapes.tabular.tables import find_bare_table, find_table, open_text_file, read_lines

UNLABELLED = "-1"

# In order of preference, where a table has several.
_KEY_COLUMNS = ("id", "path", "file", "filename", "file name", "file_name", "model", "name")
_CLASS_COLUMNS = ("class", "label", "category")
_BODY = re.compile(r"#\d+$")


@dataclass(frozen=True)
class MatchedLabels:
    """The class of each labelled shape by id, and the keys that name no shape or several."""

    classes: dict[str, str]
    unmatched: list[str]


def read_labels(path: str | os.PathLike[str]) -> dict[str, str]:
    """Class by key, from a Princeton .cla file or from a table of ids and classes."""
    read = _princeton_labels if Path(path).suffix.lower() == ".cla" else _table_labels
    labels: dict[str, str] = {}
    with open_text_file(Path(path)) as text:
        for line, key, label in read(text):
            if labels.setdefault(key, label) != label:
                raise InputError(
                    f"line {line} puts {key!r} in {label!r}, but it is in {labels[key]!r} above"
                )
        if not labels:
            raise InputError("holds no labels")
    return labels


def match_labels(labels: Mapping[str, str], ids: Iterable[str]) -> MatchedLabels:
    """Find the shape that each label's key names: the one with that id, or the only one ending so.

    A key may leave out leading folders and the suffix: `m12` names `db/m12.off`.
    """
    known = set(ids)
    wanted = [
        (key if key in known else unicodedata.normalize("NFC", key).replace("\\", "/"), label)
        for key, label in labels.items()
        if label and label != UNLABELLED
    ]
    partial = {key for key, _ in wanted if key not in known}
    candidates = defaultdict(list)
    for shape in known if partial else ():
        for key in partial.intersection(_short_forms(shape)):
            candidates[key].append(shape)

    classes: dict[str, str] = {}
    unmatched = []
    for key, label in wanted:
        shapes = [key] if key in known else candidates[key]
        if len(shapes) != 1:
            unmatched.append(key)
        elif classes.setdefault(shapes[0], label) != label:
            raise InputError(f"{shapes[0]!r} is labelled both {classes[shapes[0]]!r} and {label!r}")
    return MatchedLabels(classes, unmatched)


def folder_labels(ids: Iterable[str]) -> dict[str, str]:
    """Each shape's folder as its class, named from below the folder that holds them all.

    Shapes that lie loose beside the classes' folders get no label.
    """
    folders = {shape: posixpath.dirname(shape) for shape in ids if "/" in shape}
    paths = [folder.split("/") for folder in set(folders.values())]
    levels = (len(set(names)) == 1 for names in zip(*paths, strict=False))
    shared = sum(takewhile(bool, levels)) - (len(paths) == 1)
    names = {"/".join(path): "/".join(path[shared:]) for path in paths}
    return {shape: names[folder] for shape, folder in folders.items() if names[folder]}


def _short_forms(shape: str) -> Iterator[str]:
    # A body shares its stem with its file, which is what a label with that stem means.
    for form in (shape,) if _BODY.search(shape) else (shape, posixpath.splitext(shape)[0]):
        while form:
            yield form
            form = form.partition("/")[2]


def _table_labels(text: IO[str]) -> Iterator[tuple[int, str, str]]:
    table = find_table(text, _KEY_COLUMNS, _CLASS_COLUMNS) or find_bare_table(text, ("id", "class"))
    if table is None:
        raise InputError("needs columns named 'id' and 'class', or just those two with no header")
    key_column, class_column = (
        next(name for name in names if name in table.columns)
        for names in (_KEY_COLUMNS, _CLASS_COLUMNS)
    )
    spelling: dict[str, str] = {}
    for row in table.rows():
        if row.problem:
            raise InputError(row.problem)
        if label := row.cells.get(class_column):
            if key_column not in row.cells:
                raise InputError(f"line {row.line} has a class but no {key_column!r}")
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            yield row.line, row.cells[key_column], spelling.setdefault(plain, label)


def _princeton_labels(text: IO[str]) -> Iterator[tuple[int, str, str]]:
    """A .cla file is `PSB 1`, two totals, then each class's name, parent, size and models."""
    tokens = (
        (number, token)
        for number, line in enumerate(read_lines(text), 1)
        for token in unicodedata.normalize("NFC", line).split()
    )

    def take(what: str) -> tuple[int, str]:
        for found in tokens:
            return found
        raise InputError(f"is cut short: {what} is missing")

    def count(what: str) -> int:
        line, token = take(what)
        if not re.fullmatch(r"[0-9]{1,12}", token):
            raise InputError(f"line {line} has {token!r} where {what} should be")
        return int(token)

    if [token.upper() for _, token in islice(tokens, 2)] != ["PSB", "1"]:
        raise InputError("does not start with 'PSB 1', as a Princeton .cla file does")
    count("the number of classes")
    declared, listed = count("the number of models"), 0
    for _, name in tokens:
        take(f"the parent of class {name!r}")
        for _ in range(count(f"the size of class {name!r}")):
            line, model = take(f"a model of class {name!r}")
            listed += 1
            yield line, f"m{model}" if model.isdecimal() else model, name
    if listed != declared:
        raise InputError(f"lists {listed:,} models, but its header says {declared:,}")
