"""Cuts values into runs. It stands apart, since parsing processes must not import SQLAlchemy."""

from collections.abc import Iterable, Iterator
from itertools import islice


def chunks[Item](values: Iterable[Item], size: int = 900) -> Iterator[list[Item]]:
    """Lists of up to `size` values. The default is short enough for an IN clause."""
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk
