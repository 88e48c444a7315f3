"""Groups copies by comparing each candidate with its group's leader.

So no chain of small differences can join unlike shapes.
"""

from collections.abc import Callable, Iterator, Sequence

from meshdex_index.chunking import chunks
from meshdex_shapes.comparison.bounds import could_coincide, mismatch
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    NEAR_VARIANT,
    SAME_SHAPE,
    WITHIN_TOLERANCE,
)
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_workers import cores
from meshdex_workers.steps.copies.candidates import Candidate, Pool
from meshdex_workers.steps.copies.contents import Content
from meshdex_workers.steps.copies.verdicts import Members, Verdicts

_LEADERS_AT_ONCE = 64
_SAME_MESH = 0.05  # a mismatch that only rounding makes
_FINER = 0.8  # of the leader's sag


def groups(
    leaders: Sequence[Content],
    others: Sequence[Content] | None,
    verdicts: Verdicts,
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[tuple[Content, Members]]:
    """Each leader in turn, with its copies among `others`, or else among the later leaders.

    Only in the second case does a leader take its members for itself.
    """
    if not leaders or others == []:
        return
    pool, is_within, done = Pool(leaders, others, verdicts.wanted), others is None, 0
    for batch in chunks(leaders, _LEADERS_AT_ONCE):
        found = _look_ahead(
            [each for each in batch if not is_within or each in pool], pool, verdicts
        )
        for leader in (each for each in batch if not is_within or each in pool):
            candidates = found[leader] if leader in found else _candidates(leader, pool, verdicts)
            members = verdicts.members(leader, [each for each in candidates if each[0] in pool])
            if is_within:
                members = _interchangeable(_without_mixed(leader, members, verdicts), verdicts)
                pool.take([leader, *(content for content, _ in members)])
            done += 1 + len(members) * is_within
            progress(done / len(leaders))
            yield leader, members


def _look_ahead(
    leaders: Sequence[Content], pool: Pool, verdicts: Verdicts
) -> dict[Content, list[Candidate]]:
    """Have many leaders compared at once, but for those that will probably join an earlier one."""
    found, spoken_for = {}, set[Content]()
    for leader in leaders:
        if leader not in spoken_for:
            found[leader] = _candidates(leader, pool, verdicts)
            spoken_for.update(content for content, _ in found[leader])
    verdicts.work_out(found.items())
    return found


def _candidates(leader: Content, pool: Pool, verdicts: Verdicts) -> list[Candidate]:
    cores.give_way()
    copies = pool.copies(leader, verdicts.tolerance)
    if NEAR_VARIANT in verdicts.wanted:
        known = {content for content, _ in copies}
        return copies + [(each, 1.0) for each in pool.variants(leader) if each not in known]
    if not copies or {*verdicts.wanted} - {SAME_SHAPE, MIRRORED}:
        return copies
    # Another resolution leaves the gauges much room, so a remeshed bolt is a candidate for many
    # lengths. Once it is proven a copy of one, it need not be compared with the rest.
    costs = mismatch(leader.gauges, [content.gauges for content, _ in copies]).tolist()
    return [
        (other, factor)
        for (other, factor), cost in zip(copies, costs, strict=True)
        if factor != 1
        or cost < _SAME_MESH
        or not any(
            _is_another_part(*pair, pool, verdicts) for pair in ((leader, other), (other, leader))
        )
    ]


def _is_another_part(content: Content, other: Content, pool: Pool, verdicts: Verdicts) -> bool:
    """Whether `content` is a proven copy of a part that `other` cannot be."""
    best = pool.best_fit(content)
    if best is None or best is other or could_coincide(best.gauges, other.gauges)[0]:
        return False
    return bool(_agreeing(best, [content], verdicts, SAME_SHAPE))


def _without_mixed(leader: Content, members: Members, verdicts: Verdicts) -> Members:
    """A coarse leader can pass for two fine parts that differ: the finest has the last word."""
    same = [content for content, verdict in members if verdict == SAME_SHAPE]
    finer = sorted((each for each in same if _sag(each) < _FINER * _sag(leader)), key=_sag)
    if len(finer) < 2:
        return members
    unlike = set(finer[1:]) - _agreeing(finer[0], finer[1:], verdicts, SAME_SHAPE, WITHIN_TOLERANCE)
    return [member for member in members if member[0] not in unlike]


def _interchangeable(members: Members, verdicts: Verdicts) -> Members:
    """Less those within tolerance of the leader, but not of an earlier member."""
    left = [content for content, verdict in members if verdict == WITHIN_TOLERANCE]
    kept = set[Content]()
    while left:
        kept.add(left[0])
        agreeing = _agreeing(left[0], left[1:], verdicts, SAME_SHAPE, WITHIN_TOLERANCE)
        left = [each for each in left if each in agreeing]
    return [each for each in members if each[1] != WITHIN_TOLERANCE or each[0] in kept]


def _agreeing(
    content: Content, others: Sequence[Content], verdicts: Verdicts, *accepted: str
) -> set[Content]:
    found = verdicts.members(content, [(each, 1.0) for each in others])
    return {each for each, verdict in found if verdict in (IDENTICAL_FILE, *accepted)}


def _sag(content: Content) -> float:
    return Gauges(*content.gauges).mean_sag
