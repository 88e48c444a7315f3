"""Tells which file became which, among files that have the same content."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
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
        if len(olds) * len(news) <= _MAX_WEIGHED_PAIRS:
            _pair_likeliest(olds, news, pairs, contested)
        elif len({old.typed for old in olds}) == 1:
            pairs.update(zip(olds, news, strict=False))
        else:
            contested.update(dict.fromkeys(news, olds))
    return pairs, contested


def _pair_evident(
    olds: list[File], news: list[File], pairs: dict[File, File]
) -> tuple[list[File], list[File]]:
    """Pair those that alone share an inode, or else the longest end of a path. Returns the rest.

    This takes linear time, where weighing every pair would not.
    """
    depth = max(file.path.count("/") for file in olds) + 1
    keys: list[Callable[[File], Hashable]] = [_inode]
    keys += [partial(_end_of_path, steps) for steps in range(depth, 0, -1)]
    for key in keys:
        only_old, only_new = _unique_by(key, olds), _unique_by(key, news)
        found = {only_old[each]: only_new[each] for each in only_old.keys() & only_new.keys()}
        pairs.update(found)
        taken = set(found.values())
        olds = [old for old in olds if old not in found]
        news = [new for new in news if new not in taken]
    return olds, news


def _inode(file: File) -> Hashable:
    return file.stamp_fields if len(file.stamp_fields) == _SAME_INODE else file.path


def _end_of_path(steps: int, file: File) -> Hashable:
    return tuple(file.path.split("/")[-steps:])


def _unique_by(key: Callable[[File], Hashable], files: list[File]) -> dict[Hashable, File]:
    counts = Counter(map(key, files))
    return {key(file): file for file in files if counts[key(file)] == 1}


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
    return sum(takewhile(bool, map(str.__eq__, old.stamp_fields, new.stamp_fields, strict=False)))
