"""Tells which file became which, among files that have the same content."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product, takewhile

_MAX_WEIGHED_PAIRS = 250_000  # of one content, and without a stamp or a path to tell them apart
_SAME_DATE, _SAME_INODE = 2, 3  # leading fields of a local stamp: size, date, inode


@dataclass(frozen=True, eq=False)
class File:
    """A file where it was, or where it is now.

    Attributes:
        typed: What the user attached to it. Two with the same may be mixed up without harm.
    """

    path: str
    stamp: str
    sha256: str
    typed: Hashable = None

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d+|[^\W\d_]+", self.path.casefold()))

    @cached_property
    def stamp_fields(self) -> tuple[str, ...]:
        return identity(self.stamp)


def identity(stamp: str) -> tuple[str, ...]:
    """The fields of a stamp that a rename leaves as they are."""
    return tuple(stamp.split(":")[:_SAME_INODE])


def is_same_inode(old: File, new: File) -> bool:
    """Whether the stamps prove a rename, where a copy would have had the same content too."""
    return _shared_fields(old, new) == _SAME_INODE


def pair_up(
    old: Sequence[File], new: Sequence[File]
) -> tuple[dict[File, File], dict[File, list[File]]]:
    """Which new file each old one became; and the new ones that several fit equally, with those.

    Of old files that fit equally and have the same `typed`, the earlier in the list is taken.
    """
    by_content: dict[str, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((old, new)):
        for file in files:
            by_content[file.sha256][side].append(file)
    pairs: dict[File, File] = {}
    contested: dict[File, list[File]] = {}
    for olds, news in by_content.values():
        if len(olds) * len(news) > _MAX_WEIGHED_PAIRS:
            olds, news = _pair_evident(olds, news, pairs)
        if len(olds) * len(news) > _MAX_WEIGHED_PAIRS:
            contested.update(dict.fromkeys(news, olds))
        else:
            _pair_likeliest(olds, news, pairs, contested)
    return pairs, contested


def _pair_evident(
    olds: list[File], news: list[File], pairs: dict[File, File]
) -> tuple[list[File], list[File]]:
    """Pair those with the same inode or path, without weighing every pair. Returns the rest."""
    free = {key: new for new in news for key in (new.path, new.stamp_fields)}
    taken: set[File] = set()
    for old in olds:
        new = free.get(old.stamp_fields if len(old.stamp_fields) == _SAME_INODE else old.path)
        if (new := new or free.get(old.path)) and new not in taken:
            pairs[old] = new
            taken.add(new)
    return [old for old in olds if old not in pairs], [new for new in news if new not in taken]


def _pair_likeliest(
    olds: list[File], news: list[File], pairs: dict[File, File], contested: dict[File, list[File]]
) -> None:
    taken: set[File] = set()
    ranked = sorted(product(news, olds), key=_likelihood, reverse=True)  # stable, so by new file
    for (_, new), group in groupby(ranked, lambda pair: (_likelihood(pair), pair[0])):
        rivals = [old for _, old in group if old not in pairs]
        if rivals and new not in taken:
            taken.add(new)
            if len({old.typed for old in rivals}) == 1:
                pairs[rivals[0]] = new
            else:
                contested[new] = rivals


def _likelihood(pair: tuple[File, File]) -> tuple[bool, bool, bool, float]:
    """Paths are compared by whole words: that `alpha` shares letters with `gamma` means nothing."""
    new, old = pair
    shared = _shared_fields(old, new)
    words = len(old.words & new.words) / (len(old.words | new.words) or 1)
    return shared == _SAME_INODE, old.path == new.path, shared == _SAME_DATE, words


def _shared_fields(old: File, new: File) -> int:
    return sum(takewhile(bool, map(str.__eq__, old.stamp_fields, new.stamp_fields)))
