"""Lists that a notebook shows as pictures."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from meshdex_index.values import Hit

Item = TypeVar("Item")

_PICTURED = 48


class Gallery(list[Item]):
    """A plain list in all else. `caption` gives an item's shape id and the words under it."""

    def __init__(
        self,
        items: Iterable[Item],
        thumbnail: Callable[[str, int], bytes],
        caption: Callable[[Item], tuple[str, str]],
    ) -> None:
        super().__init__(items)
        self._thumbnail, self._caption = thumbnail, caption

    def _repr_html_(self) -> str:
        from meshdex.reports.rendering import render

        tiles, more = map(self._caption, self[:_PICTURED]), len(self[_PICTURED:])
        return render("gallery.html", lambda id: self._thumbnail(id, 160), tiles=tiles, more=more)

    def __reduce_ex__(self, protocol: Any) -> tuple[type, tuple[list[Item]]]:
        """A copy or a pickle leaves the database behind."""
        return list, (list(self),)


def caption_hit(hit: Hit) -> tuple[str, str]:
    return hit.id, "" if hit.similarity is None else f"{hit.similarity:.0%} similar"
