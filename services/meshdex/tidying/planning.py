"""Chooses what to keep of each set of copies, and lets the rest go in pieces as large as can be."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from meshdex.service import Reads
from meshdex.sources.locations import folders_above, shared_folder
from meshdex.sources.names import ARCHIVES, role_of
from meshdex.tidying.copies import Copies, MustStayError, StandIns, generation
from meshdex.tidying.inventory import File, Inventory, stored_shapes
from meshdex.tidying.values import KEEP, MOVE, TidyPlan, TidyStep
from meshdex_index.values import DuplicateGroup, Shape
from meshdex_shapes.comparison.result import IDENTICAL_FILE, SAME_SHAPE
from meshdex_shapes.errors import InputError

# What people and programs put in the name of a second copy.
_SIGN_OF_A_COPY = re.compile(
    r"\(\d+\)|(?<![a-z])(?:cop(?:y|ie)|kopie|backups?|bak|old|downloads?|te?mp|exports?)(?![a-z])"
)
_VERSION = re.compile(r"(?<![a-z])(?:v|rev|version)[ _-]?(\d+(?:\.\d+)*)")
_MACHINE = re.compile(r"(?:\w+:)?//[^/]*|/?")
# One for each figure of `_Planner._rank`.
_WHY_PREFERRED = (
    "is not in an archive",
    "is the original, and the other an export",
    "is not named like a copy",
    "is filed in a deeper folder",
    "is not named like an earlier version",
    "has the shorter path",
    "comes first by name",
)


def plan_tidy(
    service: Reads,
    collection: str,
    groups: Sequence[DuplicateGroup],
    origin: str = "",
    roots: Sequence[str] | None = None,
) -> TidyPlan:
    """The groups only say where to look: every copy is checked again. Nothing is changed."""
    if any(group.against for group in groups):
        raise InputError("a plan is for the copies within one collection, not against another")
    inventory = Inventory(stored_shapes(service, collection), origin, roots)
    return _Planner(service, collection, inventory, groups).plan()


class _Planner:
    def __init__(
        self,
        service: Reads,
        collection: str,
        inventory: Inventory,
        groups: Sequence[DuplicateGroup],
    ) -> None:
        self._inventory = inventory
        files = {s.id: s for each in inventory.shapes.values() for s in each}
        self._kin: dict[str, list[Shape]] = defaultdict(list)
        for copies in _sets_of_copies(groups, files):
            copies.sort(key=lambda shape: self._rank(inventory.location(shape)))
            for shape in copies:
                self._kin[shape.id] = max(self._kin[shape.id], copies, key=len)
        self._copied = {inventory.location(files[shape_id]) for shape_id in self._kin}
        self._copies = Copies(service, collection, inventory, lambda shape: self._kin[shape.id])
        self._moves: dict[str, StandIns] = {}
        self._refusals: dict[str, str] = {}
        self._kept: dict[str, str] = {}  # what must stay for the sake of a move, and why just that

    def plan(self) -> TidyPlan:
        """Archives come last, since nothing that lies unpacked goes in favour of one."""
        holders = sorted({*map(self._holder, self._copied)}, key=self._rank, reverse=True)
        folders = {each for at in holders for each in folders_above(at)}
        for location in (
            *sorted(folders & self._inventory.folders.keys()),
            *sorted(holders, key=lambda at: self._kind(at) == "archive"),
        ):
            is_needed = any(at in self._kept for at in self._inventory.below(location))
            if not (is_needed or self._goes(location)):
                self._try(location)
        moves = [self._step(MOVE, at, found) for at, found in self._moves.items()]
        moves.sort(key=lambda step: (-step.bytes, step.path))
        # The least wanted come first, since they give the others their reason to stay.
        keeps = [self._keep(at) for at in holders if not self._goes(at)]
        keeps.sort(key=attrgetter("path"))
        unseen = len(self._copied & self._inventory.unseen)
        return TidyPlan(moves + keeps, sum(step.bytes for step in moves), unseen)

    def _try(self, location: str) -> None:
        inventory = self._inventory
        inside = [at for at in inventory.below(location) if at in inventory.shapes]
        try:
            if lone := next((at for at in inside if at not in self._copied), None):
                raise MustStayError(f"holds the only {lone.removeprefix(location + '/')}")
            if location not in inventory.unseen and not inventory.unseen.isdisjoint(inside):
                raise MustStayError("could not be looked into from here")
            self._moves[location] = self._copies.stand_ins(location, self._accepts)
        except MustStayError as reason:
            self._refusals[location] = str(reason)
            return
        self._hold(self._moves[location])

    def _hold(self, found: StandIns) -> None:
        for file, other in found.items():
            self._kept[other.holder] = self._kept.get(other.holder) or self._why(file, other)

    def _accepts(self, file: File, other: File) -> bool:
        """Among archives any that stays will do, so that one goes if a larger one has it all."""
        is_model = file.location in self._inventory.shapes
        is_worse = is_model and self._rank(other.location) > self._rank(file.location)
        is_near = self._machine(file) == self._machine(other)
        return is_near and (file.is_member or not is_worse) and not self._goes(other.holder)

    def _rank(self, location: str) -> tuple[bool, int, int, int, tuple[int, ...], int, str]:
        """The least is the one to keep. It ranks the files of two like folders alike."""
        made = min(map(generation, self._inventory.shapes.get(location, ())), default=0)
        signs = len(_SIGN_OF_A_COPY.findall(location.lower()))
        is_packed = self._holder(location) != location
        depth = location.count("/")
        return is_packed, made, signs, -depth, _version_order(location), len(location), location

    def _why(self, spare: File, kept: File) -> str:
        ranks = zip(self._rank(kept.location), self._rank(spare.location), strict=True)
        place, is_ahead = next((n, a < b) for n, (a, b) in enumerate(ranks) if a != b)  # type: ignore[operator]
        return _WHY_PREFERRED[place] if is_ahead else "holds more than its copy"

    def _keep(self, location: str) -> TidyStep:
        if location in self._kept or self._kind(location) != "file":
            return self._step(KEEP, location, {}, self._kept.get(location))
        with contextlib.suppress(MustStayError):
            found = self._copies.stand_ins(location, self._accepts, by_shape_alone=True)
            self._hold(found)
            why = "may hold more than the keeper, such as print settings, colours or finer curves"
            return self._step(KEEP, location, found, why)
        return self._step(KEEP, location, {})

    def _step(self, action: str, location: str, found: StandIns, why: str | None = "") -> TidyStep:
        inventory, kind = self._inventory, self._kind(location)
        ids = [shape.id for shape in inventory.shapes_below(location)]
        keeper = verdict = ""
        if found:
            keeper = shared_folder(other.holder for other in found.values())
            is_identical = all(file.sha256 == other.sha256 for file, other in found.items())
            verdict = IDENTICAL_FILE if is_identical else SAME_SHAPE
        if action == KEEP:
            why = why or self._refusals[location]
        elif kind == "file":
            why = "the keeper " + self._why(*next(iter(found.items())))
        else:
            files = f"all {len(found):,} files" if len(found) > 1 else "the one file"
            why = f"the keeper has a copy of {files} in it"
        size = sum(file.room for file in inventory.lying_at(location))
        return TidyStep(action, location, kind, size, keeper, verdict, why, ids)

    def _goes(self, location: str) -> bool:
        return any(at in self._moves for at in (location, *folders_above(location)))

    def _holder(self, location: str) -> str:
        files = self._inventory.files
        around = (files[at].holder for at in (location, *folders_above(location)) if at in files)
        return next(around, location)

    def _kind(self, location: str) -> str:
        if location in self._inventory.folders:
            return "folder"
        return "archive" if role_of(location) in ARCHIVES else "file"

    def _machine(self, file: File) -> str | None:
        """None for this one. A copy elsewhere is no reason to let the last one here go."""
        is_unseen = file.location in self._inventory.unseen
        return _MACHINE.findall(file.location)[0] if is_unseen else None


def _version_order(location: str) -> tuple[int, ...]:
    """Sorts a path that names no version first, and then v10, v2.1, v2 and v1."""
    versions = _VERSION.findall(location.lower())
    # The 0 ends each version, so that v2.1 comes before v2.
    return tuple(-int(number) for each in versions for number in (*each.split("."), 0))


def _sets_of_copies(
    groups: Iterable[DuplicateGroup], files: dict[str, Shape]
) -> Iterator[list[Shape]]:
    """Bodies are left out. Two mirror images of a group's first shape may still be identical."""
    for group in groups:
        sets = defaultdict(list)
        for shape_id, verdict in zip(group.ids, group.verdicts, strict=False):
            if shape := files.get(shape_id):
                is_copy = verdict in ("", IDENTICAL_FILE, SAME_SHAPE)
                sets["" if is_copy else shape.sha256].append(shape)
        yield from (copies for copies in sets.values() if len(copies) > 1)
