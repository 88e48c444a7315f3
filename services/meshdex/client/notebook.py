"""Lists that a notebook shows as pictures."""

from collections.abc import Callable, Iterable
from typing import Any

from meshdex_index.values import DuplicateGroup, Hit

_PICTURED, _NAMED_COPIES = 48, 3


class Gallery[Item](list[Item]):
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
    if hit.similarity is None:
        return hit.label, ""
    if hit.holes:
        return hit.label, f"{len(hit.holes)} holes"
    measure = "similar" if hit.coverage is None else "coverage"
    return hit.label, hit.verdict or f"{hit.similarity:.0%} {measure}"


def caption_group(group: DuplicateGroup) -> tuple[str, str]:
    copies = [f"{verdict}: {id}" for id, verdict in zip(group.ids, group.verdicts, strict=True)][1:]
    if unnamed := copies[_NAMED_COPIES:]:
        copies[_NAMED_COPIES:] = [f"and {len(unnamed):,} more"]
    return group.ids[0], "\n".join(copies)
