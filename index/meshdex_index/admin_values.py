"""What an operator reads and sets: keys, limits, and the record of writes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Key:
    """An API key. Times are ISO 8601, in UTC.

    Attributes:
        collections: The only ones that it reaches. If empty, it reaches all.
        expires: When it stops working, if ever.
        secret: What a client sends. It is given once, when the key is made, and never stored.
    """

    name: str
    read_only: bool = False
    collections: tuple[str, ...] = ()
    expires: str = ""
    created: str = ""
    secret: str = ""


@dataclass(frozen=True)
class Usage:
    """What a collection holds, and the most that it may. A limit of 0 is none.

    Attributes:
        shapes: With the bodies that are stored as shapes.
        bytes: Of its files as they came, with earlier versions and those that wait or failed.
    """

    shapes: int
    bytes: int
    max_shapes: int = 0
    max_bytes: int = 0


@dataclass(frozen=True)
class Write:
    """One entry of the record of writes.

    Attributes:
        who: The name of a key, or "(local)" for a process that opened the database itself.
        action: Such as "added", "replaced", "updated", "removed" or "made key".
        ids: The shapes that it was done to, or else the key, job or schedule.
    """

    number: int
    time: str
    who: str
    action: str
    collection: str
    ids: tuple[str, ...]
