"""Who is making the present call. A server sets it, and in any other process it is the operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

DEFAULT_COLLECTION = "default"


@dataclass(frozen=True)
class Caller:
    """`collections` are the only ones that a limited key reaches. If empty, it reaches all."""

    name: str
    may_write: bool = True
    collections: frozenset[str] = frozenset()

    @property
    def is_limited(self) -> bool:
        return bool(self.collections)

    @property
    def is_operator(self) -> bool:
        return self.may_write and not self.is_limited

    def reaches(self, collection: str) -> bool:
        return not self.is_limited or (collection or DEFAULT_COLLECTION) in self.collections

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_LOCAL = Caller("(local)")  # no key can have this name
_CURRENT: ContextVar[Caller] = ContextVar("caller")


def current() -> Caller:
    return _CURRENT.get(_LOCAL)
