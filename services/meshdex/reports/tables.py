"""A collection's ids, facts, metadata and vectors as one table, in NumPy, Parquet or CSV."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Container, Sequence
from itertools import chain, count
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from meshdex_index.filters.facts import PREFIX, folder_of
from meshdex_index.values import Shape
from meshdex_shapes.errors import InputError, needs_extra

MAX_METADATA_COLUMNS = 1000  # past this, the metadata is one column of JSON
MAX_TEXT_ARRAY_BYTES = 4 << 30

_FACTS = "area", "volume", "closed", "triangles", "format", "holes"
_MAX_NAME_BYTES = 200  # of an array, which becomes a file if the .npz is unpacked
_PATH_SIGNS = re.compile(r"[/\\:\x00-\x1f]")
_RESERVED = re.compile(r"ids|vectors?|vector\.\d+")

Columns = dict[str, list[Any]]  # each holds one type, and None where a shape has no value
Vectors = NDArray[np.float32] | None


def table_writer(suffix: str) -> Callable[[Sequence[Shape], Vectors], bytes]:
    """A function of the shapes and their vectors. It fails before any work."""
    write = {".npz": _npz, ".parquet": _parquet, ".csv": _csv}.get(suffix)
    if write is None:
        raise InputError("name a .npz, .parquet or .csv file to export to")
    if write is _parquet:
        _pyarrow()
    return lambda shapes, vectors: write(_columns(shapes), vectors)


def as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even in quotes."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else cell


def csv_bytes(rows: Any) -> bytes:
    """With the byte-order mark by which spreadsheets know UTF-8."""
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)  # or a `;` may start a cell
    return text.getvalue().encode("utf-8-sig", "replace")


def _columns(shapes: Sequence[Shape]) -> Columns:
    columns: Columns = {
        name: [getattr(shape, name) for shape in shapes]
        for name in ("id", "name", "file", "body", "quantity", "sha256", "units")
    }
    sides = [sorted(shape.extents, reverse=True) for shape in shapes]
    facts = {
        name: [each[n] for each in sides] for n, name in enumerate(("length", "width", "height"))
    }
    facts |= {name: [getattr(shape, name) for shape in shapes] for name in _FACTS}
    facts["hole"] = _of_one_type([shape.hole_diameters for shape in shapes])
    facts["shaft"] = _of_one_type([shape.shaft_diameters for shape in shapes])
    columns |= {PREFIX + name: values for name, values in facts.items()}
    columns[f"{PREFIX}folder"] = list(map(folder_of, columns["id"]))
    keys = dict.fromkeys(key for shape in shapes for key in shape.metadata)
    if len(keys) > MAX_METADATA_COLUMNS:
        return columns | {"metadata": _of_one_type([shape.metadata for shape in shapes])}
    for key in keys:
        name = _encodable(key)
        while name in columns or _RESERVED.fullmatch(name):
            name = f"metadata.{name}"
        columns[name] = _of_one_type([shape.metadata.get(key) for shape in shapes])
    return columns


def _of_one_type(values: list[Any]) -> list[Any]:
    """As they are if all are truth values or exact as floats, and otherwise as text."""
    given = [value for value in values if value is not None]
    are_numbers = all(type(v) is float or (type(v) is int and abs(v) <= 2**53) for v in given)
    if are_numbers or all(isinstance(value, bool) for value in given):
        return values
    texts = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values)
    pairs = zip(values, texts, strict=True)
    return [None if v is None else _encodable(text) for v, text in pairs]


def _encodable(text: str) -> str:
    """JSON may hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _csv(columns: Columns, vectors: Vectors) -> bytes:
    rows: Any = zip(*columns.values(), strict=True)
    headings = list(columns)
    if vectors is not None:
        headings += [f"vector.{place}" for place in range(vectors.shape[1])]
        rows = ((*row, *vector) for row, vector in zip(rows, vectors, strict=True))
    return csv_bytes(row for part in ([headings], rows) for row in part)


def _npz(columns: Columns, vectors: Vectors) -> bytes:
    """Plain arrays, which load without pickle. A missing number is NaN, and missing text empty."""
    arrays: dict[str, Any] = {} if vectors is None else {"vectors": vectors}
    for name, values in columns.items():
        if texts := [value for value in values if isinstance(value, str)]:
            if 4 * max(map(len, texts)) * len(values) > MAX_TEXT_ARRAY_BYTES:
                raise InputError(
                    f"NumPy would pad all of {name!r} to its longest text: use Parquet"
                )
            array = np.array([value or "" for value in values])
        else:
            array = np.array(values, float if None in values else None)
        arrays["ids" if name == "id" else _array_name(name, columns.keys() | arrays)] = array
    content = io.BytesIO()
    # np.savez would take a column named "file" for its own argument.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def _array_name(column: str, taken: Container[str]) -> str:
    """A name that is no path, fits a file system, and belongs to no other column."""
    plain = _PATH_SIGNS.sub(lambda sign: quote(sign[0], safe=""), column)
    plain = plain.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    # NumPy looks a name up both with and without the suffix that it adds.
    plain = re.sub(r"\.npy$", "%2Enpy", plain)
    names = chain([plain], (f"{plain}.{number}" for number in count(2)))
    return next(name for name in names if name == column or name not in taken)


def _parquet(columns: Columns, vectors: Vectors) -> bytes:
    arrow, content = _pyarrow(), io.BytesIO()
    arrays = {name: arrow.array(values) for name, values in columns.items()}
    if vectors is not None:
        arrays["vector"] = arrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    arrow.parquet.write_table(arrow.table(arrays), content)
    return content.getvalue()


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(needs_extra("Parquet", "parquet")) from error
    return pyarrow
