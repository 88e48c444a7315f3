"""The folder that files are moved to, with a record of each move."""

import contextlib
import errno
import json
import os
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

import msgspec

from meshdex.sources.locations import real_path, verbatim
from meshdex.sources.names import TIDY_RECORDS
from meshdex_index.values import Json, Shape
from meshdex_shapes.durable import once_closed, sync_folders, write_atomically
from meshdex_shapes.errors import InputError


@dataclass(frozen=True)
class Move:
    """Written down before a move begins, and kept until it is undone. So any crash can be mended.

    Attributes:
        location: Where it came from, as a plan has it. `path` is how the system spells that.
        place: Its path within the folder aside.
        shapes: Those that it was or held, with their bodies.
        carried: By id, the metadata that each keeper is given.
    """

    number: int
    collection: str
    location: str
    path: str
    place: str
    bytes: int
    shapes: list[Shape]
    carried: dict[str, Json]


class Aside:
    def __init__(self, folder: str | os.PathLike[str], collection: str) -> None:
        self.folder = Path(verbatim(real_path(os.fspath(folder))))
        self.records = self.folder / TIDY_RECORDS
        self.moves = [_read(path) for path in sorted(self.records.glob("*.json"))]
        for other in {move.collection for move in self.moves} - {collection}:
            raise InputError(f"{folder} holds what was moved from the collection {other!r}")
        self._taken = {move.place for move in self.moves}

    def create(self) -> None:
        """Scans pass over a folder with records, so it must hold nothing else of the user's."""
        if not self.records.is_dir() and self.folder.exists() and any(self.folder.iterdir()):
            raise InputError(f"{self.folder} is not empty: name a new folder to move files to")
        self.records.mkdir(parents=True, exist_ok=True)

    def free_place(self, wanted: str) -> str:
        """`wanted`, or else the same path within a numbered folder."""
        places = (f"{number}/{wanted}" if number > 1 else wanted for number in count(1))
        return next(
            place
            for place in places
            if place not in self._taken and not os.path.lexists(self.folder / place)
        )

    def holds(self, move: Move) -> bool:
        return os.path.lexists(self.folder / move.place)

    def write_down(self, move: Move) -> None:
        write_atomically([(self._record(move), _as_json(move))])
        sync_folders([self.folder.parent, self.folder, self.records])
        self.moves.append(move)
        self._taken.add(move.place)

    def strike_out(self, move: Move) -> None:
        for folder in Path(move.place).parents[:-1]:
            with contextlib.suppress(OSError):
                (self.folder / folder).rmdir()  # only if it is empty
        self._record(move).unlink()
        self.moves.remove(move)

    def take(self, move: Move) -> None:
        _rename(Path(verbatim(move.path)), self.folder / move.place)

    def give_back(self, move: Move) -> None:
        _rename(self.folder / move.place, Path(verbatim(move.path)))

    def remove_if_unused(self) -> None:
        if self.moves:
            return
        for half_written in self.records.glob(".*.partial"):
            half_written.unlink()
        with contextlib.suppress(OSError):
            self.records.rmdir()
            self.folder.rmdir()

    def _record(self, move: Move) -> Path:
        return self.records / f"{move.number:09}.json"


def _rename(old: Path, new: Path) -> None:
    """Never a copy, which would have to be followed by a deletion."""
    if os.path.lexists(new):
        raise FileExistsError(errno.EEXIST, "something else has taken its place")
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        once_closed(old.rename, new)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise OSError(error.errno, "the folder aside must be on the same drive") from None
        raise


def _as_json(move: Move) -> bytes:
    """Not by msgspec, which refuses a path that is not UTF-8."""
    return json.dumps(asdict(move)).encode()


def _read(path: Path) -> Move:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Move)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
