"""Makes ids and metadata follow their files through renames, in one transaction.

It runs before the changed files are added. After it, each of them meets either its own shape, or
what a removed one left, or nothing.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import sqlalchemy as sa

from meshdex_index import metadata, renames
from meshdex_index.catalog import (
    bodies,
    earlier_versions,
    history,
    jobs,
    removed,
    shapes,
    succession,
)
from meshdex_index.catalog.connection import reads, writes
from meshdex_index.catalog.records import FileRecord, RemovedRecord, ShapeRecord
from meshdex_index.renames import File
from meshdex_index.values import FolderChanges, FoundFile, SyncPlan


@dataclass
class _Move:
    """A shape that follows its file `to` a path, where it will have this `id`.

    `heir` is the shape that the file got at its new path, if it was added there already.
    """

    shape: ShapeRecord
    to: FoundFile
    id: str
    heir: ShapeRecord | None = None


@dataclass
class _Steps:
    moves: list[_Move] = field(default_factory=list)
    removals: list[ShapeRecord] = field(default_factory=list)
    returns: list[tuple[RemovedRecord, FoundFile]] = field(default_factory=list)
    plan: SyncPlan = field(default_factory=SyncPlan)


@reads
def plan(reader: sa.Connection, collection: int, changes: FolderChanges) -> SyncPlan:
    return _Planner(reader, collection, changes).steps.plan


@writes
def apply(writer: sa.Connection, collection: int, changes: FolderChanges) -> SyncPlan:
    steps = _Planner(writer, collection, changes).steps
    leaving = [shapes.bodies_of(writer, shape) for shape in steps.removals]
    removed.keep_files(writer, leaving)
    shapes.delete(writer, collection, [row for rows in leaving for row in rows])
    jobs.withdraw(writer, collection, [shape.id for shape in steps.removals])
    new_ids = {}
    for move in steps.moves:
        shape = _absorb_heir(writer, move.shape, move.heir) if move.heir else move.shape
        name = metadata.storable(move.to.name)[-255:]
        for row in shapes.bodies_of(writer, shape) if shape.source != move.to.source else ():
            shapes.update(writer, row, source=move.to.source, name=name)
        if move.heir or (move.id, move.to.source) != (shape.id, shape.source):
            for old in filter(None, (move.shape, move.heir)):
                earlier_versions.follow(writer, old, shape.lineage, move.id, move.to.source)
        new_ids[shape.id] = move.id
    new_ids = {old: new for old, new in new_ids.items() if old != new}
    shapes.rename(writer, collection, new_ids)
    history.note(writer, collection, "removed", steps.plan.removed)
    history.note(writer, collection, "renamed, from and to", chain(*steps.plan.renamed.items()))
    jobs.follow_renames(writer, collection, new_ids)
    for record, found in steps.returns:
        # Its file is about to be added, and will find it there.
        new_id = _id_at(record, found)
        removed.update(writer, record, source=found.source, stamp=found.stamp, id=new_id)
        earlier_versions.follow(writer, record, record.lineage, new_id, found.source)
    return steps.plan


class _Planner:
    def __init__(self, reader: sa.Connection, collection: int, changes: FolderChanges) -> None:
        self._reader, self._collection = reader, collection
        self.steps = _Steps()
        self._shapes = self._by_file(changes.left)
        # A path keeps the id that it gave before, whichever folder above it is synced now.
        ids = {s.source: s.id for each in self._shapes.values() for s in each if not s.explicit_id}
        self._found = {
            File(each.source, each.stamp, each.sha256): replace(
                each, id=ids.get(each.source, each.id)
            )
            for each in changes.found
        }
        self._at = {file.path: file for file in self._found}
        contents = {file.sha256 for file in self._found}
        self._removed = {
            _as_file(record): record
            for record in removed.find(reader, collection, "sha256", contents, removed.FILE)
        }
        self._pairs, contested = renames.pair_up([*self._shapes, *self._removed], [*self._found])
        for new, rivals in contested.items():
            self._doubt(_explain_contest(new, rivals))
        self._keep_edited_in_place()
        self._choose_steps(changes.folders)
        self._keep_ids_that_clash()
        self._summarise(changes.folders)
        self._tell_of_earlier_files()

    def _by_file(self, left: dict[str, str]) -> dict[File, list[ShapeRecord]]:
        """One file may be several shapes, such as one that a manifest named and one by its path."""
        groups: dict[tuple[str, str], list[ShapeRecord]] = {}
        for shape in shapes.find(self._reader, self._collection, "id", left):
            groups.setdefault((left[shape.id], shape.sha256), []).append(shape)
        return {
            File(path, group[0].stamp, sha256, self._user_values_of(group)): group
            for (path, sha256), group in sorted(groups.items())
        }

    def _user_values_of(self, group: Sequence[ShapeRecord]) -> str:
        own = (bodies.own_metadata(shapes.bodies_of(self._reader, shape)) for shape in group)
        return "".join(map(_user_values, group, own, strict=True))

    def _keep_edited_in_place(self) -> None:
        """Saving a copy and then editing the original leaves the same files as renaming it and
        making a new one. Only a stamp can prove the latter."""
        paths, paired = {file.path for file in self._shapes}, set(self._pairs.values())
        for old in self._shapes:
            new, edited = self._pairs.get(old), self._at.get(old.path)
            is_open = new and edited and edited not in paired and new.path not in paths
            if is_open and new and not renames.is_same_inode(old, new):
                del self._pairs[old]
                if old.typed:
                    self._doubt(
                        f"{old.path} has changed, and {new.path} has its former content. That is "
                        "taken for a copy, so the metadata stays at the first path"
                    )

    def _choose_steps(self, folders: list[str]) -> None:
        paired, gone = set(self._pairs.values()), []
        for old, group in self._shapes.items():
            new = self._pairs.get(old)
            if not new and (edited := self._at.get(old.path)) and edited not in paired:
                new = edited
                if new.sha256 != old.sha256:
                    self.steps.plan.changed.extend(shape.id for shape in group)
            if new:
                to = self._found[new]
                self.steps.moves += [_Move(shape, to, _id_at(shape, to)) for shape in group]
            else:
                gone.append(old)
        heirs = self._heirs(gone, folders)
        for old in gone:
            first, *others = self._shapes[old]
            if heir := heirs.get(old):
                to = FoundFile(heir.id, heir.name, heir.source, heir.stamp, heir.sha256)
                self.steps.moves.append(_Move(first, to, _id_at(first, to), heir))
                if bodies.overrides(heir.metadata, first.metadata):
                    self._doubt(
                        f"{heir.id} has the content of {first.id}, and takes its metadata where it "
                        "has none of its own. The rest is kept among the removed shapes"
                    )
            self.steps.removals += others if heir else [first, *others]
        for old, record in self._removed.items():
            if old in self._pairs:
                self.steps.returns.append((record, self._found[self._pairs[old]]))

    def _heirs(self, gone: list[File], folders: list[str]) -> dict[File, ShapeRecord]:
        """Shapes that were added at a file's new path before this sync. One that some job saw
        beside the old file is a copy instead."""
        leaving = {shape.id for group in self._shapes.values() for shape in group}
        last_seen: dict[str, float] = {}
        for old in gone:
            last_seen[old.sha256] = min(
                self._shapes[old][0].last_seen, last_seen.get(old.sha256, math.inf)
            )
        later = {
            File(shape.source, shape.stamp, shape.sha256): shape
            for shape in shapes.find(self._reader, self._collection, "sha256", last_seen)
            if shape.first_seen > last_seen[shape.sha256] and shape.source.startswith((*folders,))
            if not (shape.body or shape.explicit_id or shape.id in leaving)
        }
        pairs, contested = renames.pair_up(gone, [*later])
        for new, rivals in contested.items():
            self._doubt(_explain_contest(new, rivals))
        return {
            old: later[new]
            for old, new in pairs.items()
            if later[new].first_seen > self._shapes[old][0].last_seen
        }

    def _keep_ids_that_clash(self) -> None:
        """A shape follows its file under its old id if the new one is another shape's."""
        moving = [move for move in self.steps.moves if move.id != move.shape.id]
        targets = shapes.find(self._reader, self._collection, "id", {move.id for move in moving})
        leaving = [*self.steps.removals, *(move.heir for move in self.steps.moves if move.heir)]
        taken = {shape.id for shape in targets} - {shape.id for shape in leaving}
        taken -= {move.shape.id for move in moving}
        first_for = {move.id: move for move in reversed(moving)}
        while clashes := [m for m in moving if m.id in taken or first_for[m.id] is not m]:
            for move in clashes:
                move.id = move.shape.id
                taken.add(move.id)
            moving = [move for move in moving if move.id != move.shape.id]

    def _summarise(self, folders: list[str]) -> None:
        steps, plan = self.steps, self.steps.plan
        for move in steps.moves:
            if move.id != move.shape.id:
                plan.renamed[move.shape.id] = move.id
            elif move.to.source != move.shape.source:
                plan.moved.append(move.id)
        plan.removed.extend(sorted(shape.id for shape in steps.removals))
        plan.restored.extend(_id_at(*each) for each in steps.returns)
        explained = {move.to.source for move in steps.moves} | {f.source for _, f in steps.returns}
        inside = (
            each for each in self._found.values() if each.source.startswith((*folders,) or "")
        )
        plan.new.extend(each.id for each in inside if each.source not in explained)

    def _tell_of_earlier_files(self) -> None:
        """Say where a new file may be a removed one, or an old file was taken for replaced."""
        asked, new_ids = (self._reader, self._collection), set(self.steps.plan.new)
        new = {each.source for each in self._found.values() if each.id in new_ids}
        for record in removed.find(*asked, "source", new, removed.FILE):
            if _user_values(record, ()) and self._at[record.source].sha256 != record.sha256:
                self._doubt(
                    f"{record.source} is new, where {record.id} was removed. It gets that shape's "
                    "metadata only if it has the same geometry"
                )
        by_inode = {(file.sha256, file.stamp_fields): file.path for file in self._found}
        contents = {file.sha256 for file in self._found}
        for record in removed.find(*asked, "sha256", contents, removed.VERSION):
            path = by_inode.get((record.sha256, renames.identity(record.stamp)), record.source)
            if _user_values(record, ()) and path != record.source:
                self._doubt(
                    f"{path} is the file that {record.id} had until it was replaced. That was "
                    f"taken for an edit, so the metadata stays with {record.id}"
                )

    def _doubt(self, sentence: str) -> None:
        self.steps.plan.ambiguous.append(sentence)


def _as_file(record: RemovedRecord) -> File:
    typed = _user_values(record, [body.own for body in record.kept_bodies()])
    return File(record.source, record.stamp, record.sha256, typed)


def _id_at(shape: FileRecord, found: FoundFile) -> str:
    stays = shape.explicit_id or shape.source == found.source
    return shape.id if stays else metadata.checked_id(found.id)


def _user_values(file: FileRecord, of_bodies: Sequence[str]) -> str:
    """All that a user gave a file, as one text, which is empty where there is nothing."""
    typed = file.explicit_id and file.id, json.loads(file.metadata), file.given_units, file.parts
    return json.dumps([*typed, of_bodies], sort_keys=True) if any(typed) else ""


def _explain_contest(new: File, rivals: Sequence[File]) -> str:
    more = f" and {len(rivals) - 2:,} more" if len(rivals) > 2 else ""
    return (
        f"{new.path} has the content of {rivals[0].path} and {rivals[1].path}{more}, whose "
        "metadata differed. It gets none of theirs, which is kept among the removed shapes"
    )


def _absorb_heir(writer: sa.Connection, shape: ShapeRecord, heir: ShapeRecord) -> ShapeRecord:
    """Make one shape of the two, in which the heir's metadata and settings win. Returns it."""
    older, newer = shapes.bodies_of(writer, shape), shapes.bodies_of(writer, heir)
    if bodies.overrides(heir.metadata, shape.metadata):
        removed.keep_files(writer, [[replace(shape, lineage=0), *older[1:]]])
    has_own_settings = heir.parts > shape.parts or heir.given_units not in ("", shape.given_units)
    kept, dropped = (newer, older) if has_own_settings else (older, newer)
    (dropped_bodies,) = bodies.describe(writer, [dropped])
    shapes.delete(writer, shape.collection, dropped)
    jobs.withdraw(writer, shape.collection, [dropped[0].id])
    bodies.set_file_metadata(writer, kept, metadata.merge(shape.metadata, heir.metadata))
    for row in kept:
        shapes.update(writer, row, explicit_id=shape.explicit_id)
    kept = shapes.bodies_of(writer, shapes.by_id(writer, shape.collection, kept[0].id))
    succession.inherit(writer, kept, dropped[0], dropped_bodies)
    return kept[0]
