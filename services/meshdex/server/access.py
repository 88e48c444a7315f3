"""Who may make which call. This is the one place where keys are checked.

A key for named collections may make a call only if its arguments name collections or jobs, and
all of them are the key's own. A call that names none is closed to it, unless it is `for_any_key`.
"""

import hmac
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from meshdex.service import EVERY_COLLECTION, Operations, Reads
from meshdex.statuses import ForbiddenError, ReadOnlyError
from meshdex_index import callers
from meshdex_index.callers import DEFAULT_COLLECTION, Caller
from meshdex_index.catalog import jobs, keys
from meshdex_index.catalog.connection import Catalog
from meshdex_shapes.errors import AccessError, InputError

MIN_KEY_LENGTH = 16

_IDS_IN_A_SEARCH = ("id", "good", "bad")  # without these, `collections` replaces `collection`
_WAITING_CALLS = ("add", "watch_job", "wait_for_job")
_KEYLESS = Caller("(no key)")


@dataclass(frozen=True)
class Rule:
    """What one call asks of a key. One that `waits` for a job shows its key again to answer."""

    writes: bool = False
    needs_operator: bool = False
    for_any_key: bool = False
    waits: bool = False

    @classmethod
    def of_service(cls, method: str) -> Rule:
        """From the part of the `Service` in which a method stands."""
        is_read, is_operation = hasattr(Reads, method), hasattr(Operations, method)
        for_any_key = is_read and cls.of(getattr(Reads, method)).for_any_key
        return cls(not is_read, is_operation, for_any_key, method in _WAITING_CALLS)

    @classmethod
    def of(cls, reading: Callable[..., Any]) -> Rule:
        return cls(for_any_key=getattr(reading, "is_for_any_key", False))


class Access:
    def __init__(self, catalog: Catalog, read_keys: Sequence[str], write_keys: Sequence[str]):
        """The given keys reach every collection. Those in the catalog count besides."""
        if any(len(key) < MIN_KEY_LENGTH for key in (*read_keys, *write_keys)):
            raise InputError(f"an API key needs at least {MIN_KEY_LENGTH} characters")
        self._catalog = catalog
        self._given = [
            (key.encode(), Caller(f"({kind} key {number})", may_write=kind == "write"))
            for kind, listed in (("write", write_keys), ("read", read_keys))
            for number, key in enumerate(listed, 1)
        ]
        self._had_keys = bool(self._given)

    def requires_key(self) -> bool:
        """Once so, it stays so: withdrawing the last key must not open a running server."""
        if not self._had_keys and keys.exist(self._catalog):
            self._had_keys = True
        return self._had_keys

    def identify(self, authorization: str, rule: Rule) -> Caller:
        """The holder of the key in an `Authorization` header, if this kind of call is theirs."""
        caller = self._holder(authorization)
        if rule.needs_operator and not caller.is_operator:
            raise ForbiddenError("this needs a read-write API key for every collection")
        if rule.writes and not caller.may_write:
            raise ReadOnlyError("this API key may only read")
        return caller

    def _holder(self, authorization: str) -> Caller:
        if not self.requires_key():
            return _KEYLESS
        scheme, _, secret = authorization.encode(errors="replace").partition(b" ")
        if scheme.lower() == b"bearer":
            for key, caller in self._given:
                if hmac.compare_digest(secret, key):
                    return caller
            if stored := keys.holder(self._catalog, secret):
                return stored
        raise AccessError("this server needs a valid API key")

    def check(self, rule: Rule, arguments: Mapping[str, Any]) -> None:
        """Refuse a call that reaches past its key, in the same words whatever lies there."""
        caller = callers.current()
        if not caller.is_limited or rule.for_any_key:
            return
        named = list(_subjects(arguments))
        if not named:
            raise ForbiddenError("this needs an API key for every collection")
        for kind, name in named:
            if kind == "job":
                jobs.check_visible(self._catalog, name)
            elif kind == "collection" and not caller.reaches(name):
                shown = name[:100] or DEFAULT_COLLECTION
                own = ", ".join(sorted(caller.collections)[:5])
                raise ForbiddenError(f"this API key is not for the collection {shown!r}; try {own}")

    def check_metrics(self, authorization: str) -> None:
        """Metrics name every collection, so they are open only while no key is limited."""
        if keys.exist(self._catalog, limited=True) and self._holder(authorization).is_limited:
            raise ForbiddenError("metrics need an API key for every collection")


def _subjects(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each ("collection", name) and ("job", id) in some arguments, at any depth."""
    for name, value in given.items():
        if name == "collection":
            is_unused = given.get("collections") and not any(map(given.get, _IDS_IN_A_SEARCH))
            if not (is_unused and value in ("", DEFAULT_COLLECTION)):
                yield "collection", value
        elif name == "against" and value:
            yield "collection", value
        elif name == "collections":
            yield from (
                ("all" if each == EVERY_COLLECTION else "collection", each) for each in value
            )
        elif name in ("job", "before") and isinstance(value, str) and value:
            yield "job", value
        else:
            values = value if isinstance(value, list | tuple) else [value]
            for each in values if values and is_dataclass(values[0]) else ():
                # Not `vars`, which lacks the fields that a request left at their defaults.
                yield from _subjects({f.name: getattr(each, f.name) for f in fields(each)})
