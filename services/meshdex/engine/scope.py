"""Where a search looks: in one collection, or in several as if they were one."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from meshdex.engine.core import Core
from meshdex.messages import SearchRequest
from meshdex.service import EVERY_COLLECTION
from meshdex_index import callers
from meshdex_index.catalog.collections import DEFAULT, CollectionRecord
from meshdex_shapes.deep import digest_of
from meshdex_shapes.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from meshdex_index.replica.replica import Replica
    from meshdex_index.search.method import Method


@dataclass(frozen=True)
class Scope:
    """What a search needs to begin.

    Attributes:
        collection: One of those searched. It says how the query is described.
        request: With its ids as the replica knows them, and no `id` if it does not hold that.
    """

    collection: CollectionRecord
    replica: Replica
    request: SearchRequest


def scope_of(engine: Core, request: SearchRequest, method: Method) -> Scope:
    if not request.collections:
        collection = engine.collection(request.collection)
        method.check_offered(collection)
        return Scope(collection, engine.database.replica(collection.key), request)
    is_all = EVERY_COLLECTION in request.collections
    names = frozenset(name or DEFAULT for name in request.collections)
    union = engine.database.union(callers.current().collections if is_all else names)
    for missing in sorted(() if is_all else names - union.source.names):
        engine.collection(missing)  # says what is wrong with it
    if not union.source.kinds:
        raise NotFoundError("none of this key's collections has been made yet")
    _check_alike(union.source.kinds, method)
    own = request.collection or DEFAULT
    good, bad = (tuple(f"{own}/{each}" for each in ids) for ids in (request.good, request.bad))
    shape_id = f"{own}/{request.id}" if request.id and own in union.source.names else ""
    return Scope(union.source.kinds[0], union, replace(request, id=shape_id, good=good, bad=bad))


def _check_alike(kinds: list[CollectionRecord], method: Method) -> None:
    """One description of the query has to serve them all."""
    needs_network = not method.is_offered(replace(kinds[0], deep_model=""))
    for other in kinds:
        if not method.is_offered(other):
            raise InputError(f"{other.name} lacks deep: turn it on there, or leave that one out")
        differ = other.renderer != kinds[0].renderer
        if differ or (
            needs_network and digest_of(other.deep_model) != digest_of(kinds[0].deep_model)
        ):
            raise InputError(
                f"{kinds[0].name} and {other.name} have different "
                f"{'renderers' if differ else 'networks'}: search them one at a time"
            )
