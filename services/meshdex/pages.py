"""Listings go a page at a time. Each page's `next` asks for the following one, or is empty."""

from collections.abc import Callable, Iterator
from typing import Any

from meshdex_shapes.errors import InputError

PAGE_SIZE = 1000  # the most that the service gives
_DEFAULT_SIZE = 100


def page_size(limit: int) -> int:
    if limit < 0:
        raise InputError("a page's limit cannot be negative")
    return min(limit or _DEFAULT_SIZE, PAGE_SIZE)


def fetch_page[Row](fetch: Callable[[int], list[Row]], limit: int) -> tuple[list[Row], Row | None]:
    """A page from `fetch`, which gives up to so many rows; and its last row, if more follow."""
    size = page_size(limit)
    found = fetch(size + 1)
    return found[:size], found[size - 1] if found[size:] else None


def every_page[Page](fetch: Callable[[Any, int], Page], start: str | int = "") -> Iterator[Page]:
    """Call `fetch(after, limit)` from `start` on, until a page's `next` is empty.

    The first page is fetched at once, so that a bad request fails where it is made.
    """

    def from_page(page: Any) -> Iterator[Page]:
        yield page
        while page.next:
            yield (page := fetch(page.next, PAGE_SIZE))

    return from_page(fetch(start, PAGE_SIZE))
