"""Keeps the collection in step with a move: metadata goes to the keeper, and comes back."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from meshdex.client.adding import Adder, add_options
from meshdex.service import Service
from meshdex.sources import Source
from meshdex.tidying.aside import Move
from meshdex_index.values import FolderChanges, Json, Shape
from meshdex_shapes.errors import MeshError, NotFoundError


class Books:
    def __init__(self, service: Service, collection: str, origin: str) -> None:
        self._service, self._collection, self._origin = service, collection, origin

    def to_carry(self, pairs: Sequence[tuple[Shape, Shape]]) -> tuple[dict[str, Json], list[str]]:
        """For stored files and their keepers: the values that those lack, and what cannot go."""
        carried: dict[str, Json] = {}
        notes = []
        for copy, keeper in pairs:
            ours, theirs = self.with_bodies(copy), self.with_bodies(keeper)
            for shape in ours:
                # Only in identical files do the bodies have the same numbers.
                is_paired = not shape.body or copy.sha256 == keeper.sha256
                heirs = [each for each in theirs if is_paired and shape.body in (0, each.body)]
                for key, value in shape.metadata.items():
                    if shape.body and _same(ours[0].metadata.get(key), value):
                        continue
                    # A file's value would also be written to its bodies, so theirs count too.
                    held = [(carried.get(each.id, {}) | each.metadata).get(key) for each in heirs]
                    if heirs and _same(held[0], value):
                        continue
                    if heirs and all(each is None or _same(each, value) for each in held):
                        carried.setdefault(heirs[0].id, {})[key] = value
                    else:
                        why = "has its own value" if heirs else "has no such body"
                        notes.append(
                            f"{key}={value} of {shape.id} was not carried: {keeper.id} {why}"
                        )
        return carried, notes

    def carry(self, move: Move) -> None:
        for shape_id, values in sorted(move.carried.items()):  # a file before its bodies
            self._service.update_shape(self._collection, shape_id, values, False)

    def forget(self, move: Move) -> None:
        """Remove the shapes as a sync does, which keeps their earlier versions for 30 days."""
        if left := {shape.file: shape.source for shape in move.shapes if self._is_stored(shape)}:
            self._service.apply_sync(self._collection, FolderChanges([], [], left))

    def restore(self, move: Move) -> None:
        """Store the shapes again, and take from the keepers what they were given and still have."""
        missing = [shape for shape in move.shapes if not self._is_stored(shape)]
        files = sorted((shape for shape in missing if not shape.body), key=attrgetter("parts"))
        for parts, alike in groupby(files, attrgetter("parts")):
            options = add_options(parts=parts)
            adder = Adder(self._service, self._collection, self._origin, None, None, options, None)
            for failure in adder.submit(_found_again(adder, move, list(alike))).failed:
                raise MeshError(f"{failure.id} could not be added again: {failure.reason}")
        for body in (shape for shape in missing if shape.body and self._get(shape.id)):
            self._service.update_shape(self._collection, body.id, body.metadata, True)
        for shape_id, values in sorted(move.carried.items(), reverse=True):
            if keeper := self._get(shape_id):
                family = [keeper] if keeper.body else self.with_bodies(keeper)
                given = {
                    key: None
                    for key, value in values.items()
                    if all(_same(each.metadata.get(key, value), value) for each in family)
                }
                self._service.update_shape(self._collection, shape_id, given, False)

    def with_bodies(self, file: Shape) -> list[Shape]:
        """As they are now."""
        pages = self._service.stream_folders(self._collection, [file.source])
        shapes = (shape for page in pages for shape in page.shapes if shape.file == file.id)
        return sorted(shapes, key=attrgetter("body"))

    def _is_stored(self, shape: Shape) -> bool:
        return (now := self._get(shape.file)) is not None and now.source == shape.source

    def _get(self, shape_id: str) -> Shape | None:
        with contextlib.suppress(NotFoundError):
            return self._service.get_shape(self._collection, shape_id)
        return None


def _found_again(adder: Adder, move: Move, files: Sequence[Shape]) -> Iterator[Source]:
    """Those that are where they were, each with the id, units and metadata that it had."""
    for found in adder.scan([move.path], ""):
        for shape in files:
            if isinstance(found, Source) and found.location == shape.source:
                yield replace(
                    found,
                    id=shape.id,
                    explicit_id=not shape.id.endswith(found.name),
                    units=shape.given_units or None,
                    metadata=shape.metadata,
                )


def _same(first: object, second: object) -> bool:
    """As JSON, since Python holds 1, 1.0 and True equal."""
    return json.dumps(first) == json.dumps(second)
