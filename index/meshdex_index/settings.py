"""Where a database is and how it is run. Each field is also a MESHDEX_* variable."""

import os
import re
from dataclasses import dataclass, field, fields
from typing import Any

from meshdex_shapes.errors import InputError

CATALOG_FILE = "catalog.sqlite"  # in a database that is a folder
FILE_SCHEME = re.compile(r"^file://(/(?=[A-Za-z]:))?")  # with the slash before a Windows drive


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    """What `meshdex.open`, a server or a worker is set up with.

    Attributes:
        db: A folder, or a PostgreSQL URL.
        store: A folder or fsspec URL for the original files; recorded when the database is made.
        broker: A Redis URL. With one, Celery workers do the work; without, local processes do.
        index_folder: Local disk for derived indexes.
        workers: How many cores and child processes all of this process's work shares.
        lease_seconds: How long a silent worker keeps its batch.
        keep_unused_seconds: How long a stored file outlives its last shape.
    """

    db: str = field(default="shapes.meshdex", repr=False)
    store: str = field(default="", repr=False)
    broker: str = field(default="", repr=False)
    index_folder: str = ""
    workers: int = field(default_factory=_cores)
    lease_seconds: float = 20.0
    keep_unused_seconds: float = 3600.0

    def __post_init__(self) -> None:
        if self.workers < 1 or not self.lease_seconds > 0 or not self.keep_unused_seconds >= 0:
            raise InputError("workers, lease_seconds and keep_unused_seconds must be positive")


def load_settings(**given: Any) -> Settings:
    """Settings from `given`. Where a value is None, the environment or the default has it."""
    values = {}
    for setting in fields(Settings):
        variable = f"MESHDEX_{setting.name.upper()}"
        value = given.get(setting.name)
        if value is None or (value == "" and setting.name == "db"):
            value = os.environ.get(variable) or None
        if value is not None:
            try:
                values[setting.name] = setting.type(value)  # type: ignore[operator]
            except ValueError:
                raise InputError(f"{variable} must be a number, not {value!r}") from None
    return Settings(**values)
