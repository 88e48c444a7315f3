"""Keeps a collection in step with folders: once (`sync`), or as they change (`watch`)."""

from __future__ import annotations

import contextlib
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from meshdex import sources
from meshdex.messages import AddReport
from meshdex.sources import Rejected, Source
from meshdex.sources.names import ARCHIVES, Role, is_clutter, role_of
from meshdex.sources.scanning import DATABASE_ENTRIES
from meshdex.submission import Incoming
from meshdex_index.settings import CATALOG_FILE
from meshdex_index.values import Shape, address
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError

if TYPE_CHECKING:
    from meshdex.client.collection import Collection

MANY = 10  # fewer shapes than this may go without a question, unless they are all there was
_SETTLE_MILLISECONDS = 500


@dataclass(frozen=True)
class SyncReport:
    """Ids by what happened to them, or in a dry run would. `renamed` maps old to new."""

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    adding: AddReport | None = None


class Following:
    def __init__(
        self,
        collection: Collection,
        scan: Callable[[Sequence[str], str], Iterator[Incoming]],
        origin: str,
        folders: Sequence[Any],
        adding: dict[str, Any],
    ) -> None:
        self._collection = collection
        self._scan = scan
        self._folders = [os.fspath(folder) for folder in folders]
        self._adding = adding
        self._prefix = adding.get("prefix", "")
        self._roots = [sources.locate(folder) for folder in self._folders]
        self._origin = origin

    def sync(self, dry_run: bool, force: bool) -> SyncReport:
        roots = tuple(("" if "://" in root else self._origin) + root + "/" for root in self._roots)
        stored: dict[str, list[Shape]] = {}
        for shape in self._collection:
            if shape.source.startswith(roots) and not shape.body:
                stored.setdefault(shape.source, []).append(shape)
        plan, gone = self._plan(stored)
        if not force:
            self._check_plausible([gone[shape_id] for shape_id in plan.removed], len(stored))
        if dry_run:
            return plan
        report = self._collection.add(self._folders, **{**self._adding, "wait": True})
        renamed = {}
        for old, new in plan.renamed.items():
            with contextlib.suppress(NotFoundError):  # if the new name was refused, the old stays
                now = self._collection.get(new)
                if now.sha256 == gone[old].sha256 and old != new:
                    self._hand_over(gone[old], now)
                    renamed[old] = new
        self._collection.remove([*plan.removed, *renamed], missing_ok=True)
        return replace(plan, renamed=renamed, adding=report)

    def _hand_over(self, old: Shape, new: Shape) -> None:
        if old.parts > new.parts or (old.given_units and not new.given_units):
            file = replace(self._collection.file(new.id), units=new.given_units or old.given_units)
            self._collection.add(file, id=new.id, parts=old.parts)
        self._collection.update(new.id, {**old.metadata, **new.metadata})

    def _plan(self, stored: dict[str, list[Shape]]) -> tuple[SyncReport, dict[str, Shape]]:
        missing = dict(stored)
        new: list[Source] = []
        changed, unreadable = [], []
        for found in self._scan(self._folders, self._prefix):
            if isinstance(found, Rejected):
                unreadable.append(found.location + "/")
            elif isinstance(found, Source) and found.location not in stored:
                new.append(found)
            elif isinstance(found, Source):
                shape = missing.pop(found.location, stored[found.location])[0]
                touched = not found.stamp or found.stamp != shape.stamp
                if touched and _sha256(found) != shape.sha256:
                    changed.append(shape.id)
        # What could not be looked into has not been seen to be gone.
        blind = tuple(unreadable)
        gone = {
            s.id: s for at, each in missing.items() if not f"{at}/".startswith(blind) for s in each
        }
        by_content: dict[str, list[str]] = {}
        for shape in gone.values():
            by_content.setdefault(shape.sha256, []).append(shape.id)
        renamed = {}
        for found in new if gone else ():
            if candidates := by_content.get(_sha256(found)):
                renamed[candidates.pop(0)] = found.id
        # The new name may be indexed already, after a plain add or a copy and a delete.
        bare = (
            each[0] for at, each in stored.items() if at not in missing and not each[0].metadata
        )
        for heir in bare if gone else ():
            candidates = by_content.get(heir.sha256, [])
            if candidates and heir.id not in changed and _has_settings(gone[candidates[0]]):
                renamed[candidates.pop(0)] = heir.id
        arrived = set(renamed.values())
        fresh = [found.id for found in new if found.id not in arrived]
        return SyncReport(fresh, changed, renamed, [i for i in gone if i not in renamed]), gone

    def _check_plausible(self, removed: list[Shape], stored: int) -> None:
        folders: Counter[str] = Counter()
        for shape in removed:
            folder = shape.source.removeprefix(self._origin)
            while folder.rstrip("/") and "://" not in folder and not Path(folder).exists():
                folder = posixpath.dirname(folder)
            folders[folder] += 1
        # An unmounted drive leaves an empty folder behind.
        emptied = [
            folder
            for folder, count in folders.items()
            if (count >= MANY or folder in self._roots) and _is_empty_folder(folder)
        ]
        most = len(removed) >= stored > 0 or len(removed) >= max(MANY, stored / 2)
        if emptied or most:
            where = f"{emptied[0]} is empty" if emptied else "most of the files are gone"
            raise ConflictError(
                f"{where}, which would remove {len(removed):,} of {stored:,} shapes. Is a drive "
                "unmounted? Nothing was changed; if this is meant, pass force"
            )

    def watch(self, sync: bool, stop: Any) -> Iterator[SyncReport]:
        import watchfiles

        if any("://" in root for root in self._roots):
            raise InputError("only local folders can be watched")
        changes = watchfiles.watch(
            *self._roots,
            watch_filter=lambda _, path: not _is_in_database(Path(path)),
            stop_event=stop,
            step=_SETTLE_MILLISECONDS,
            rust_timeout=_SETTLE_MILLISECONDS,
            yield_on_timeout=True,
        )
        # The first pass comes once the watcher is up, so that no change falls between the two.
        for number, batch in enumerate(changes):
            paths = sorted({Path(path) for _, path in batch})
            if sync and (not number or not all(path.exists() for path in paths)):
                yield self.sync(dry_run=False, force=False)
            elif not number:
                yield SyncReport(adding=self._collection.add(self._folders, **self._adding))
            else:
                yield from self._add_changed(paths)

    def _add_changed(self, paths: list[Path]) -> Iterator[SyncReport]:
        """Adds just these paths, under the ids that adding their whole folder would give."""
        by_prefix: dict[str, list[Path]] = {}
        for folder, root in zip(self._folders, map(Path, self._roots), strict=True):
            top = Path(os.path.abspath(folder)).name  # noqa: PTH100
            # A glTF's buffer stands for its folder, and a new folder for all that is in it.
            wanted = {
                p.parent if role_of(p.name) is Role.BUFFER else p for p in paths if p.exists()
            }
            for path in sorted(p for p in wanted if p.is_relative_to(root)):
                inside = path.relative_to(root)
                holds_models = path.is_dir() or role_of(path.name) in (Role.MODEL, *ARCHIVES)
                covered = not wanted.isdisjoint(path.parents)
                if path == root:
                    by_prefix.setdefault(self._prefix, []).append(Path(folder))
                elif holds_models and not covered and not is_clutter(inside.as_posix()):
                    prefix = f"{self._prefix}{(top / inside.parent).as_posix()}/"
                    by_prefix.setdefault(prefix, []).append(path)
        for prefix, group in by_prefix.items():
            with contextlib.suppress(NotFoundError):  # gone again, which is a change of its own
                report = self._collection.add(group, **{**self._adding, "prefix": prefix})
                yield SyncReport(adding=report)


def _is_in_database(path: Path) -> bool:
    own = (part for part in (path, *path.parents) if part.name in DATABASE_ENTRIES)
    return any(part.with_name(CATALOG_FILE).exists() for part in own)


def _has_settings(shape: Shape) -> bool:
    return bool(shape.metadata or shape.given_units or shape.parts)


def _sha256(source: Source) -> str:
    try:
        return address(source.read())
    except InputError:
        return ""


def _is_empty_folder(path: str) -> bool:
    return Path(path).is_dir() and not any(Path(path).iterdir())
