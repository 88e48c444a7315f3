"""What a scan yields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Source:
    """A model file that has been found, but not yet read.

    Attributes:
        id: NFC text with no control characters, the prefix included.
        name: the file's name, whose suffix tells its format.
        location: the resolved path or URL; `/abs/kit.zip/b.stl` for an archive's member.
        stamp: changes whenever the content may have. Empty where that cannot be told.
        explicit_id: whether a manifest chose the id.
        read: returns the self-contained bytes or raises `MeshError`. It may be called at
            any time and from any thread.
    """

    id: str
    name: str
    location: str
    stamp: str
    metadata: dict[str, Any] | None
    units: str | None
    explicit_id: bool
    read: Callable[[], bytes] = field(compare=False, repr=False)


@dataclass(frozen=True)
class Rejected:
    """Something that may hold models, but cannot be used. `unsupported` blames its format."""

    id: str
    location: str
    reason: str
    unsupported: bool = False


@dataclass(frozen=True)
class Skipped:
    """A file or a folder that is no model, such as a texture."""

    location: str


Found = Source | Rejected | Skipped
