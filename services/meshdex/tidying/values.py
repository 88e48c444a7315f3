"""A plan for tidying folders, and what became of it."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from meshdex.sources.locations import shared_folder
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.errors import InputError

KEEP, MOVE = "keep", "move"

_COLUMNS = ("action", "path", "kind", "bytes", "keeper", "verdict", "reason")


@dataclass(frozen=True)
class TidyStep:
    """What to do with one whole file, archive or folder.

    Attributes:
        action: "keep" or "move".
        kind: "file", "archive" or "folder".
        keeper: The file, archive or folder that has a copy of all that this one holds.
        verdict: "identical file" if all those copies have the same bytes, or else "same shape".
        ids: Of the stored files that it is or holds.
    """

    action: str
    path: str
    kind: str = ""
    bytes: int = 0
    keeper: str = ""
    verdict: str = ""
    reason: str = ""
    ids: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TidyPlan:
    """What can go, the largest first, and then what stays.

    Attributes:
        bytes_saved: The size of all that can go.
        unseen: How many of the files are known only from the collection, since their folders are
            on another machine or outside a server's roots. No folder or archive of theirs goes.
    """

    steps: list[TidyStep] = field(default_factory=list)
    bytes_saved: int = 0
    unseen: int = 0

    @property
    def moves(self) -> list[TidyStep]:
        return [step for step in self.steps if step.action == MOVE]

    @property
    def folder(self) -> str:
        """The deepest one that holds the path of every step. It ends in a slash, or is empty."""
        shared = shared_folder(posixpath.dirname(step.path) for step in self.steps)
        return shared and f"{shared}/"

    @property
    def summary(self) -> str:
        kinds = Counter(step.kind for step in self.moves)
        counts = [f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in sorted(kinds.items())]
        listed = " and ".join(filter(None, (", ".join(counts[:-1]), *counts[-1:])))
        return (
            f"{listed} can go, which saves {in_bytes(self.bytes_saved)}"
            if kinds
            else "Nothing can go"
        )

    def shortened(self, path: str) -> str:
        """A step's path or keeper, from `folder` on."""
        return "several places" if f"{path}/" == self.folder else path.removeprefix(self.folder)

    def as_csv(self) -> bytes:
        from meshdex.reports.tables import csv_bytes

        rows = ([getattr(step, name) for name in _COLUMNS] for step in self.steps)
        return csv_bytes([_COLUMNS, *rows])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan as a table, which may be edited and then given to `tidy`."""
        write_atomically([(Path(path), self.as_csv())])


@dataclass(frozen=True)
class TidyReport:
    """What `tidy` moved aside, or `undo_tidy` moved back.

    Attributes:
        moved: The paths that they have, or had, in your folders.
        refused: For each path that was not moved, the reason.
        notes: A sentence for each metadata value that did not reach its keeper.
    """

    moved: list[str] = field(default_factory=list)
    bytes: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def in_bytes(size: int) -> str:
    """Such as "12.3 MB"."""
    power = min(4, (len(str(size)) - 1) // 3)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B" if power else f"{size} bytes"


def read_steps(path: Path) -> Iterator[TidyStep]:
    """The rows of a saved plan, as far as `tidy` needs them."""
    from meshdex_shapes.tabular.tables import find_table, open_text_file, plain_spaces

    with open_text_file(path) as text:
        table = find_table(text, {"action"}, {"path"})
        if table is None:
            raise InputError("a plan needs the columns 'action' and 'path'")
        for row in table.rows():
            if row.problem:
                raise InputError(row.problem)
            action, verdict = (
                plain_spaces(row.cells.get(name, "")).lower() for name in ("action", "verdict")
            )
            location, keeper = row.cells.get("path", ""), row.cells.get("keeper", "")
            if action == MOVE and not location:
                raise InputError(f"line {row.line} has no path")
            if location and action not in (KEEP, MOVE):
                raise InputError(f"line {row.line}: the action is keep or move, not {action!r:.40}")
            if location:
                yield TidyStep(action, location, keeper=keeper, verdict=verdict)
