"""A database's API keys, as `Collection.keys`."""

from collections.abc import Iterable
from datetime import date

from meshdex.client.inputs import as_list
from meshdex.service import Service
from meshdex_index.admin_values import Key
from meshdex_index.metadata import storable
from meshdex_shapes.errors import InputError


class Keys:
    """They belong to the whole database. Through a server, this needs a key for everything."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def add(
        self,
        name: str,
        collections: str | Iterable[str] | None = None,
        *,
        read_only: bool = False,
        expires: str | date = "",
    ) -> Key:
        """Make a key for some collections, or for all. Only this result has its `secret`.

        `expires` is a date, a time, or a span such as "12h" or "90d".
        """
        named = () if collections is None else tuple(map(storable, as_list(collections)))
        if collections is not None and not named:
            raise InputError("name at least one collection, or pass None for a key to all")
        when = expires.isoformat() if isinstance(expires, date) else storable(expires)
        return self._service.add_key(Key(storable(name), bool(read_only), named, when))

    def remove(self, name: str) -> None:
        """Withdraw a key. Every server refuses it from its next call on."""
        self._service.remove_key(storable(name))

    def list(self) -> list[Key]:
        return self._service.list_keys()
