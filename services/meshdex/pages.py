"""Reads a listing that the service hands out a page at a time."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Page = TypeVar("Page")

PAGE_SIZE = 1000  # the most that the service gives


def every_page(fetch: Callable[[Any, int], Page], start: str | int = "") -> Iterator[Page]:
    """Call `fetch(after, limit)` from `start` on, until a page's `next` is empty.

    The first page is fetched at once, so that a bad request fails where it is made.
    """

    def from_page(page: Any) -> Iterator[Page]:
        yield page
        while page.next:
            yield (page := fetch(page.next, PAGE_SIZE))

    return from_page(fetch(start, PAGE_SIZE))
