"""Carries out a plan, and undoes it. A plan is only a wish: it may be stale, or edited by hand."""

import os
import posixpath
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from operator import attrgetter

from meshdex.service import Service
from meshdex.sources.entries import is_within
from meshdex.sources.locations import folders_above, local_path, location_of
from meshdex.sources.names import as_id
from meshdex.tidying.aside import Aside, Move
from meshdex.tidying.bookkeeping import Books
from meshdex.tidying.copies import Copies, MustStayError, StandIns
from meshdex.tidying.inventory import File, Inventory, stored_shapes
from meshdex.tidying.values import MOVE, TidyReport, TidyStep
from meshdex_index.values import FolderChanges, Shape
from meshdex_shapes.comparison.result import IDENTICAL_FILE, SAME_SHAPE
from meshdex_shapes.errors import InputError, NotFoundError

Tally = Callable[[int], None] | None

_LIKE_AREA = 0.1  # a rod of 12 sides has up to 5% less than a round one
_AREA = attrgetter("area")


def tidy(
    service: Service,
    collection: str,
    origin: str,
    steps: Sequence[TidyStep],
    to: str | os.PathLike[str],
    progress: Tally,
) -> TidyReport:
    service.apply_sync(collection, FolderChanges())  # a read-only key fails before anything moves
    aside = Aside(to, collection)
    aside.create()
    try:
        return _Mover(service, collection, origin, aside).carry_out(steps, progress)
    finally:
        aside.remove_if_unused()


def undo(
    service: Service, collection: str, origin: str, folder: str | os.PathLike[str], progress: Tally
) -> TidyReport:
    service.apply_sync(collection, FolderChanges())
    aside, books = Aside(folder, collection), Books(service, collection, origin)
    if not aside.records.is_dir():
        raise NotFoundError(f"{os.fspath(folder)} holds nothing that was moved aside")
    report, size = TidyReport(), 0
    for done, move in enumerate(aside.moves[::-1], 1):
        try:
            if aside.holds(move):
                aside.give_back(move)
                report.moved.append(move.location)
                size += move.bytes
            elif not os.path.lexists(move.path):
                raise FileNotFoundError("it is no longer in the folder aside")
            books.restore(move)
            aside.strike_out(move)
        except (OSError, InputError) as error:
            report.refused[move.location] = f"was not restored: {_cause(error)}"
        if progress:
            progress(done)
    aside.remove_if_unused()
    return replace(report, bytes=size)


class _Mover:
    def __init__(self, service: Service, collection: str, origin: str, aside: Aside) -> None:
        self._aside, self._books, self._origin = aside, Books(service, collection, origin), origin
        self._collection = collection
        self._gone = {m.location for m in aside.moves if not os.path.lexists(m.path)}
        for move in aside.moves:
            if move.location in self._gone:  # the last run may have been killed just after it
                self._books.forget(move)
        inventory = self._inventory = Inventory(stored_shapes(service, collection), origin, None)
        stored = (shape for each in inventory.shapes.values() for shape in each)
        self._by_area = sorted(stored, key=_AREA)
        self._copies = Copies(service, collection, inventory, self._of_like_area)
        self._by_spelling: dict[str, list[str]] = defaultdict(list)
        for location in {*inventory.locations, *self._gone}:
            self._by_spelling[as_id(location).strip()].append(location)

    def carry_out(self, steps: Sequence[TidyStep], progress: Tally) -> TidyReport:
        moves = {self._meant(step.path): step for step in steps if step.action == MOVE}
        kept = {self._meant(step.path) for step in steps if step.action != MOVE}
        report, before = TidyReport(), len(self._aside.moves)
        for done, location in enumerate(sorted(moves), 1):  # a folder before what is in it
            if self._gone.isdisjoint((location, *folders_above(location))):
                try:
                    if at := next(filter(kept.__contains__, self._inventory.below(location)), None):
                        raise MustStayError(f"was not moved, since the plan also keeps {at}")
                    stand_ins = self._check(location, moves[location], moves)
                    report.notes.extend(self._move(location, stand_ins))
                    report.moved.append(location)
                except MustStayError as reason:
                    report.refused[location] = str(reason)
            if progress:
                progress(done)
        return replace(report, bytes=sum(move.bytes for move in self._aside.moves[before:]))

    def _meant(self, written: str) -> str:
        """Tables lose the spaces around a cell, and the way in which its accents are encoded."""
        location = location_of(str(local_path(self._origin, written) or written))
        fitting = self._by_spelling.get(as_id(location).strip(), [])
        if len(fitting) > 1:
            raise InputError(f"{location} could mean two files: rename one of them")
        return fitting[0] if fitting else location

    def _check(self, location: str, step: TidyStep, going: Container[str]) -> StandIns:
        inventory, keeper = self._inventory, step.keeper and self._meant(step.keeper)

        def accepts(file: File, other: File) -> bool:
            return (
                (not keeper or is_within(other.location, keeper))
                and other.location not in inventory.unseen
                and not any(at in going for at in (other.holder, *folders_above(other.holder)))
                and (step.verdict != IDENTICAL_FILE or file.sha256 == other.sha256)
            )

        if location in inventory.unseen:
            raise MustStayError("is no path on this machine")
        # Only a row for this very file, which admits the difference, lets settings or colours go.
        by_shape_alone = step.verdict == SAME_SHAPE and location in inventory.shapes
        return self._copies.stand_ins(location, accepts, by_shape_alone)

    def _move(self, location: str, stand_ins: StandIns) -> list[str]:
        """Returns the notes on metadata. Each step may be the last, if the process is killed."""
        inventory, aside, books = self._inventory, self._aside, self._books
        inside = inventory.lying_at(location)
        pairs = [pair for each in stand_ins.items() for pair in self._copies.stored_pairs(*each)]
        carried, notes = books.to_carry(pairs)
        top = next((at for at in folders_above(location)[::-1] if at in inventory.tops), location)
        move = Move(
            number=aside.moves[-1].number + 1 if aside.moves else 1,
            collection=self._collection,
            location=location,
            path=inside[0].path,
            place=aside.free_place(location.removeprefix(posixpath.dirname(top)).lstrip("/")),
            bytes=sum(file.room for file in inside),
            shapes=[each for shape, _ in pairs for each in books.with_bodies(shape)],
            carried=carried,
        )
        aside.write_down(move)
        books.carry(move)
        try:
            if not all(file.is_as_listed() for file in inside):
                raise OSError("it changed meanwhile")
            aside.take(move)
            # Afterwards, since two paths may lead to one file, as on a share that is mounted twice.
            if not all(inventory.files[each.holder].is_as_listed() for each in stand_ins.values()):
                aside.give_back(move)
                raise OSError("its keeper changed meanwhile")
        except OSError as error:
            if not aside.holds(move):
                books.restore(move)
                aside.strike_out(move)
            raise MustStayError(f"could not be moved: {_cause(error)}") from None
        books.forget(move)
        self._gone.add(location)
        return notes

    def _of_like_area(self, shape: Shape) -> list[Shape]:
        """Identical files first, and then the nearest."""
        start = bisect_left(self._by_area, shape.area * (1 - _LIKE_AREA), key=_AREA)
        end = bisect_right(self._by_area, shape.area * (1 + _LIKE_AREA), key=_AREA)
        return sorted(
            self._by_area[start:end],
            key=lambda other: (other.sha256 != shape.sha256, abs(other.area - shape.area)),
        )


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
