"""Reads tables as spreadsheets save them, for manifests, label files and point clouds.

Errors name the line and the cause; the caller adds the file's name.
"""

import csv
import re
import tempfile
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import webencodings

from meshdex_shapes.errors import InputError, NotFoundError
from meshdex_shapes.tabular.numbers import looks_like_number

MAX_TABLE_BYTES = 4 << 30
MAX_LINE_CHARACTERS = 1 << 20
HEADER_SEARCH_LINES = 50
BLANKS = " "  # as a separator, any run of spaces and tabs

_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_NO_BREAK_SPACES = re.compile(" ?[\xa0\u2007\u202f]+ ?")
_TOTALS = re.compile(
    r"(?:grand |sub-?)?(?:totals?|sum|average|mean|summe|gesamt\w*|somme|totale|totaal|suma)\W*",
    re.IGNORECASE,
)
_SAVE_AS = "save it as CSV UTF-8, or as UTF-8 text"


@contextmanager
def open_text(stream: IO[bytes]) -> Iterator[IO[str]]:
    """The stream's text, in a temporary file that can be read many times.

    It is UTF-8 unless a byte-order mark says UTF-16. Line ends are left as they are.
    """
    decoder = webencodings.IncrementalDecoder("utf-8", errors="strict")
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as text:
        line, size, finished = 1, 0, False
        while not finished:
            chunk = stream.read(1 << 20)
            size, finished = size + len(chunk), not chunk
            if size > MAX_TABLE_BYTES:
                raise InputError(f"larger than the limit of {MAX_TABLE_BYTES >> 30} GiB: split it")
            try:
                piece = decoder.decode(chunk, final=finished)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].count(b"\n")
                raise InputError(f"line {line} is not UTF-8 text: {_SAVE_AS}") from None
            if "\0" in piece:
                line += piece[: piece.index("\0")].count("\n")
                raise InputError(f"line {line} holds a NUL character: {_SAVE_AS}")
            line += piece.count("\n")
            text.write(piece)
        yield text


@contextmanager
def open_text_file(path: Path) -> Iterator[IO[str]]:
    """As `open_text`, of a file. Each error, also from within the block, names the file."""
    try:
        with path.open("rb") as stream, open_text(stream) as text:
            yield text
    except FileNotFoundError:
        raise NotFoundError(f"{path}: no such file or folder") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_lines(text: IO[str]) -> Iterator[str]:
    """The lines of a text from its start, each within the limit on length."""
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"line {number} is longer than {MAX_LINE_CHARACTERS:,} characters")
        yield line


@dataclass(frozen=True)
class Row:
    """A row that is not blank.

    Attributes:
        line: where it starts in the file, from 1.
        cells: its filled cells by column name, without padding and in NFC.
        problem: why the cells cannot be trusted, if so.
        is_totals: whether it looks like a row of totals.
    """

    line: int
    cells: dict[str, str]
    problem: str | None = None
    is_totals: bool = False


@dataclass(frozen=True)
class Table:
    """The rows below `header_line`. Column names are in lower case."""

    text: IO[str]
    separator: str
    header_line: int
    columns: tuple[str, ...]

    def rows(self) -> Iterator[Row]:
        """Streams the rows. Each call starts again from the first."""
        lines = islice(read_lines(self.text), self.header_line, None)
        # Without `strict`, one stray quotation mark swallows the rows after it.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.header_line + 1
        try:
            for record in reader:
                cells = _tidy(record)
                if cells and not self._repeats_header(cells):
                    yield self._row(line, cells)
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            cause = "a quotation mark that does not enclose a whole cell"
            if "field limit" in str(error):
                cause = f"a cell longer than {csv.field_size_limit():,} characters, or {cause}"
            raise InputError(f"line {line} has {cause}") from None

    def _repeats_header(self, cells: list[str]) -> bool:
        return len(cells) > 1 and all(
            _column_name(cell) == name for cell, name in zip(cells, self.columns, strict=False)
        )

    def _row(self, line: int, cells: list[str]) -> Row:
        filled = {name: cell for name, cell in zip(self.columns, cells, strict=False) if cell}
        if len(cells) <= len(self.columns):
            return Row(line, filled, is_totals=is_totals(cells))
        return Row(
            line,
            filled,
            f"line {line} has {len(cells)} cells for {len(self.columns)} columns: "
            f"put a value that holds {self.separator!r} in quotation marks",
        )


def find_table(text: IO[str], *required: Collection[str]) -> Table | None:
    """The table under the first line that has a column name from each set of `required`."""
    for number, separator, cells in opening_rows(_first_lines(text)):
        names = [_column_name(cell) for cell in cells]
        if all(any(name in choices for name in names) for choices in required):
            for name in names:
                if name and names.count(name) > 1:
                    raise InputError(f"line {number} names the column {name!r} twice")
            columns = tuple(name or f"column {at}" for at, name in enumerate(names, 1))
            return Table(text, separator, number, columns)
    return None


def find_bare_table(text: IO[str], columns: tuple[str, ...]) -> Table | None:
    """The table with no header, from the first line that fills exactly these columns."""
    rows = [
        (number, separator)
        for number, separator, cells in opening_rows(_first_lines(text))
        if len(cells) == len(columns) and all(cells)
    ]
    if not rows:
        return None
    separator = max(_SEPARATORS, key=lambda choice: sum(used == choice for _, used in rows))
    first = next(number for number, used in rows if used == separator)
    return Table(text, separator, first - 1, columns)


def opening_rows(
    lines: Iterable[str], separators: str = _SEPARATORS
) -> Iterator[tuple[int, str, list[str]]]:
    """Each of a table's first lines as (number, separator, cells), for each possible separator."""
    for number, line in enumerate(lines, 1):
        if declared := _SEPARATOR_LINE.fullmatch(line):
            separators = declared[1]
            continue
        for separator in separators:
            try:
                cells = split_cells(line, separator)
            except (csv.Error, ValueError) as error:
                raise InputError(f"line {number} cannot be split into cells ({error})") from None
            yield number, separator, cells


def split_cells(line: str, separator: str) -> list[str]:
    """One line's cells, without padding, quotation marks, or the empty ones at its end."""
    line = " ".join(line.split()) if separator == BLANKS else line
    return _tidy(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def is_totals(cells: Sequence[str]) -> bool:
    """Whether a row holds a word such as "Total", and otherwise nothing but numbers."""
    label, *others = [cell for cell in cells if cell] or [""]
    return bool(others and _TOTALS.fullmatch(label)) and all(map(looks_like_number, others))


def plain_spaces(text: str) -> str:
    """No-break spaces come with text that is pasted from a web page, and cannot be seen."""
    return text if text.isascii() else _NO_BREAK_SPACES.sub(" ", text)


def _first_lines(text: IO[str]) -> list[str]:
    return list(islice(read_lines(text), HEADER_SEARCH_LINES))


def _column_name(cell: str) -> str:
    return plain_spaces(cell).lower()


def _tidy(record: list[str]) -> list[str]:
    cells = [unicodedata.normalize("NFC", cell.strip()) for cell in record]
    while cells and not cells[-1]:
        cells.pop()
    return cells
