"""The survey that groups a collection's copies, or finds its shapes in another collection."""

from meshdex_index.catalog import collections, shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.values import DuplicateGroup, DuplicatesPlan, Filter
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
    WITHIN_TOLERANCE,
    check_tolerance,
)
from meshdex_shapes.errors import InputError
from meshdex_workers import cores
from meshdex_workers.steps.containment import CONTAINED, find_contained
from meshdex_workers.steps.copies.contents import Content, distinct_contents
from meshdex_workers.steps.copies.grouping import groups as grouped
from meshdex_workers.steps.copies.verdicts import Verdicts
from meshdex_workers.steps.surveys import Progress

PLAN = DuplicatesPlan

_OPTIONAL = (RESCALED, MIRRORED, NEAR_VARIANT, CONTAINED)


def check_plan(database: Database, collection: CollectionRecord, plan: DuplicatesPlan) -> None:
    check_tolerance(plan.tolerance)
    if unknown := set(plan.include) - set(_OPTIONAL):
        raise InputError(f"cannot include {min(unknown)!r:.100}: only {', '.join(_OPTIONAL)}")
    if plan.against and collections.find(database.catalog, plan.against).key == collection.key:
        raise InputError("`against` names another collection: leave it out to look within this one")


@cores.turn()  # also when a call asks for it, and not a job
def survey(
    database: Database, collection: CollectionRecord, plan: DuplicatesPlan, progress: Progress
) -> list[DuplicateGroup]:
    check_plan(database, collection, plan)
    ours, theirs = _contents(database, collection.key, plan.where), None
    if plan.against:
        theirs = _contents(database, collections.find(database.catalog, plan.against).key, None)
    share = 0.1 if CONTAINED in plan.include else 1.0  # of the time
    wanted = [SAME_SHAPE, *(kind for kind in plan.include if kind != CONTAINED)]
    verdicts = Verdicts(wanted + [WITHIN_TOLERANCE] * bool(plan.tolerance), plan.tolerance)
    groups = []
    for leader, members in grouped(ours, theirs, verdicts, lambda done: progress(share * done)):
        copies = sorted((each, verdict) for content, verdict in members for each in content.ids)
        if plan.against:
            groups += [_group(shape_id, copies, plan.against) for shape_id in leader.ids if copies]
        elif copies := [(each, IDENTICAL_FILE) for each in leader.ids[1:]] + copies:
            groups.append(_group(leader.ids[0], copies))
    if CONTAINED in plan.include:
        groups += find_contained(
            database, collection, plan, lambda done: progress(share + (1 - share) * done)
        )
    return _one_for_each(groups) if plan.against else groups


def _one_for_each(groups: list[DuplicateGroup]) -> list[DuplicateGroup]:
    """Join the groups that one shape leads. A pair keeps its first verdict."""
    joined: dict[tuple[str, str], dict[str, str]] = {}
    for group in groups:
        known = joined.setdefault((group.ids[0], group.against), {})
        for shape_id, verdict in zip(group.ids[1:], group.verdicts[1:], strict=True):
            known.setdefault(shape_id, verdict)
    return [_group(first, [*known.items()], other) for (first, other), known in joined.items()]


def _contents(database: Database, collection: int, where: Filter | None) -> list[Content]:
    """In order of id, so that every server picks the same leaders."""
    with database.replica(collection).view(None, where) as view:
        slots = set(view.selection.slots.tolist())
    rows = (row for row in shapes.every(database.catalog, collection) if row.slot in slots)
    return distinct_contents(database, collection, sorted(rows, key=lambda row: row.id))


def _group(first: str, copies: list[tuple[str, str]], against: str = "") -> DuplicateGroup:
    ids, verdicts = zip((first, ""), *copies, strict=True)
    return DuplicateGroup(list(ids), list(verdicts), against)
