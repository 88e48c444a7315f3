"""Rewrites what IGES allows in an entity's parameters, and OpenCASCADE takes for damage.

A comment may follow the parameters, and those at their end may be left out.
"""

import re
from itertools import groupby

_WIDTH = 64  # columns of parameters. The rest of a line numbers its entity, and the line itself.
_DELIMITERS = re.compile(rb"\s*(?:1H(.))?.(?:1H(.))?")
_SPLINE_SURFACE = b"128"
_FIRST_KNOT = 10  # among a spline surface's parameters


def with_plain_records(text: bytes) -> bytes:
    """The text without comments on entities, and with each spline surface's range written out."""
    sections = groupby(text.splitlines(), lambda line: line[72:73])
    comma, end, lines, count = b",", b";", [], 0
    for letter, section in sections:
        if letter != b"P":
            lines += (others := list(section))
            if letter == b"G" and (own := _DELIMITERS.match(others[0])):
                comma, end = own[1] or comma, own[2] or end
            continue
        for entity, record in groupby(section, lambda line: line[_WIDTH:72]):
            data = _plain(b"".join(line[:_WIDTH] for line in record), comma, end)
            for start in range(0, len(data), _WIDTH):
                count += 1
                lines.append(b"%-64b%bP%7d" % (data[start : start + _WIDTH], entity, count))
    return b"\n".join([*lines, b""])


def _plain(record: bytes, comma: bytes, end: bytes) -> bytes:
    length = _length(record, end)
    if length is None:
        return record
    record = record[:length]
    if record.partition(comma)[0].strip() != _SPLINE_SURFACE:
        return record + end
    # Each added number gets a line of its own, since none may run over two.
    pieces = [record, *(comma + limit for limit in _missing_range(record.split(comma))), end]
    if len(pieces) == 2:
        return record + end
    return b"".join(piece + b" " * (-len(piece) % _WIDTH) for piece in pieces)


def _length(record: bytes, end: bytes) -> int | None:
    """Where the parameters end. A string, such as 3Ha;b, has its length in front."""
    if b"H" not in record:
        return record.index(end) if end in record else None
    string_or_end, at = re.compile(rb"(?<!\d)(\d{1,9})H|" + re.escape(end)), 0
    while found := string_or_end.search(record, at):
        if not found[1]:
            return found.start()
        at = found.end() + int(found[1])
    return None


def _missing_range(words: list[bytes]) -> list[bytes]:
    """The whole range of a spline surface's two parameters, if its record stops before that."""
    try:
        last_u, last_v, degree_u, degree_v = map(int, words[1:5])
    except ValueError:
        return []
    first_v = _FIRST_KNOT + last_u + degree_u + 2
    first_weight = first_v + last_v + degree_v + 2
    if len(words) != first_weight + 4 * (last_u + 1) * (last_v + 1):
        return []
    places = (
        _FIRST_KNOT + degree_u,
        _FIRST_KNOT + last_u + 1,
        first_v + degree_v,
        first_v + last_v + 1,
    )
    return [words[place].strip() for place in places]
