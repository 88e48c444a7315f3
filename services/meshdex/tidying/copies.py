"""The one rule for what may go: every file in it must have a stand-in among those that stay.

The plan is made by this rule, and `tidy` applies it again to the files as they are then.
"""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain

from meshdex.messages import ShapeRef
from meshdex.service import Reads
from meshdex.sources.entries import explain, is_within
from meshdex.sources.locations import shared_folder
from meshdex.tidying.contents import is_bare_mesh
from meshdex.tidying.inventory import File, Inventory
from meshdex_index.metadata import fold
from meshdex_index.values import Shape
from meshdex_shapes.comparison.result import SAME_SHAPE
from meshdex_shapes.errors import InputError
from meshdex_shapes.readers.formats import FORMATS
from meshdex_shapes.readers.side_files import may_have_side_files

_SAME_AREA = 1e-5  # a flat face that was cut into more triangles is no finer

StandIns = dict[File, File]  # each file that goes, and the one that stays in its place
Accepts = Callable[[File, File], bool]  # a further condition on such a pair


class MustStayError(Exception):
    """Its message gives the reason, with the file, archive or folder as its subject."""


class Copies:
    def __init__(
        self,
        service: Reads,
        collection: str,
        inventory: Inventory,
        likely_copies: Callable[[Shape], Iterable[Shape]],
    ) -> None:
        """`likely_copies` gives the stored files to try for one, the most welcome first."""
        self._service, self._collection, self._inventory = service, collection, inventory
        self._likely_copies = likely_copies
        self._is_same_shape, self._is_bare = cache(self._compare), cache(self._read_is_bare)
        self._by_size: dict[int, list[File]] = defaultdict(list)
        for file in inventory.files.values():
            self._by_size[file.size].append(file)

    def stand_ins(self, location: str, accepts: Accepts, by_shape_alone: bool = False) -> StandIns:
        """For all that lies at a location, or else raises `MustStayError`.

        `by_shape_alone` lets a file go that may hold more than its shape, such as print settings.
        """
        inventory, found = self._inventory, StandIns()
        self._check_is_free(location)
        try:
            loose = filter(None, map(inventory.files.get, inventory.below(location)))
            files = [each for file in loose for each in inventory.contents(file)]
            # Models come first, since they show where to look for the other files.
            for file in sorted(files, key=lambda file: file.location not in inventory.shapes):
                others = (
                    other
                    for other in self._candidates(file, found)
                    if not is_within(other.location, location) and accepts(file, other)
                )
                fit = (each for each in others if self._can_replace(file, each, by_shape_alone))
                if not (stand_in := next(fit, None)):
                    raise MustStayError(self._why_none(file, location))
                found[file] = stand_in
        except (OSError, InputError) as error:
            raise MustStayError(f"or its copy could not be checked: {explain(error)}") from None
        if not found:
            raise MustStayError("is gone, or is not in the folders that the collection came from")
        return found

    def stored_pairs(self, file: File, other: File) -> list[tuple[Shape, Shape]]:
        """Each shape of a file, or of an archive that counts as one, with its stand-in's."""
        shapes = self._inventory.shapes
        return [
            (shape, twin)
            for at in self._inventory.below(file.location)
            for shape in shapes.get(at, ())
            for twin in shapes.get(other.location + at.removeprefix(file.location), ())[:1]
        ]

    def _check_is_free(self, location: str) -> None:
        inventory = self._inventory
        for at in inventory.below(location):
            if at in inventory.barriers:
                raise MustStayError(_subject(at, location) + inventory.barriers[at])
            for user in inventory.users.get(fold(at), ()):
                if not is_within(user, location):
                    raise MustStayError(f"{_subject(at, location)}is needed by {user}")

    def _candidates(self, file: File, found: StandIns) -> Iterator[File]:
        inventory = self._inventory
        if shapes := inventory.shapes.get(file.location):
            places = map(inventory.location, self._likely_copies(shapes[0]))
            yield from filter(None, map(inventory.file_at, places))
            return
        home = next((each.location for each in found.values()), file.location)
        archives = sorted({each.holder for each in found.values() if each.is_member})
        members = (each for at in archives for each in inventory.contents(inventory.files[at]))
        yield from sorted(
            (each for each in chain(self._by_size[file.size], members) if each.size == file.size),
            key=lambda each: -len(shared_folder([each.location, home])),
        )

    def _can_replace(self, file: File, other: File, by_shape_alone: bool) -> bool:
        if other.is_member and not file.is_member:
            return False
        if _is_one_file(file, other) or self._has_changed(file) or self._has_changed(other):
            return False
        pairs = self.stored_pairs(file, other)
        if len(pairs) < len(self._inventory.shapes_below(file.location)):
            return False  # the collection would lose a shape
        if file.sha256 == other.sha256:
            has_same_units = all(ours.given_units == theirs.given_units for ours, theirs in pairs)
            return has_same_units and self._side_files(file) == self._side_files(other)
        # The stored shapes can speak for the files only if they were read from just these bytes.
        return bool(pairs) and all(
            (ours.sha256, theirs.sha256) == (file.sha256, other.sha256)
            and (by_shape_alone or (not _is_better(ours, theirs) and self._is_bare(ours.id)))
            and self._is_same_shape(theirs.id, ours.id)
            for ours, theirs in pairs
        )

    def _has_changed(self, file: File) -> bool:
        """A model with side files is stored together with them, so its hash cannot tell."""
        shapes = self._inventory.shapes.get(file.location, ())
        has_other_content = any(shape.sha256 != file.sha256 for shape in shapes)
        return has_other_content and not may_have_side_files(file.location)

    def _side_files(self, file: File) -> list[str]:
        """The content of all that a file names, and of all that those name in turn."""
        inventory, named, contents = self._inventory, list(file.named), []
        for location in named:
            if side := inventory.file_at(location):
                named += [each for each in side.named if each not in named]
                contents.append(side.sha256)
            else:  # what a link leads to is not known, so it equals nothing else
                contents.append(location if location in inventory.barriers else "")
        return contents

    def _compare(self, first: str, second: str) -> bool:
        found = self._service.compare(self._collection, ShapeRef(first), ShapeRef(second), 0.0)
        return found.verdict == SAME_SHAPE and found.scale == 1 and not found.warnings

    def _read_is_bare(self, shape_id: str) -> bool:
        file = self._service.get_file(self._collection, shape_id)
        return is_bare_mesh(file.name, file.content)

    def _why_none(self, file: File, location: str) -> str:
        if self._has_changed(file):
            return _subject(file.location, location) + "has changed since it was added"
        return _subject(file.location, location) + "has no copy that stays"


def generation(shape: Shape) -> int:
    """0 for a CAD file, 1 for an STL file, and 2 for the formats that are made from those."""
    file_format = FORMATS.get(f".{shape.format}")
    return 0 if file_format and file_format.is_brep else 1 if shape.format == "stl" else 2


def _is_better(ours: Shape, theirs: Shape) -> bool:
    """Whether one of two files of the same shape is the original, or the finer mesh."""
    is_finer = ours.triangles > theirs.triangles and generation(theirs) > 0
    is_finer &= not math.isclose(ours.area, theirs.area, rel_tol=_SAME_AREA)
    return is_finer or generation(ours) < generation(theirs)


def _is_one_file(file: File, other: File) -> bool:
    """As in a folder that is mounted twice. Some drives give every file the number 0."""
    first, second = file.status, other.status
    return bool(first and second and first.st_ino and file.room and os.path.samestat(first, second))


def _subject(at: str, location: str) -> str:
    return "" if at == location else f"holds {at.removeprefix(location + '/')}, which "
