"""The search methods: which descriptor FAISS indexes, as what vector, under what metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from meshdex_index.search import graph_rerank
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_shapes.descriptors import DESCRIPTORS, depth_buffer, silhouette
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import InputError

SIGNATURE = DESCRIPTORS["signature"]


@dataclass(frozen=True)
class Reranker:
    """The rerank orders `size` candidates by their `records`, one after another in a row."""

    records: tuple[Descriptor, ...]
    size: int


_GEOMETRIC = Reranker((SIGNATURE,), graph_rerank.SHORTLIST_SIZE)
_LEARNED = Reranker((SIGNATURE, DEEP), graph_rerank.DEEP_SHORTLIST_SIZE)


@dataclass(frozen=True, eq=False)
class Method:
    """
    Attributes:
        metric: "l1", "l2", "bytes" (L2 over int8, a shortlist that is always reranked), or
            "octree" (no FAISS metric, but a coarse-to-fine scan).
        vectors: From (n, length) stored descriptors to (n, d) search vectors.
    """

    name: str
    descriptor: Descriptor
    metric: str
    vectors: Callable[[np.ndarray], np.ndarray] = np.asarray
    reranker: Reranker | None = None

    @cached_property
    def query_descriptors(self) -> tuple[Descriptor, ...]:
        """All that a query needs. Every hit's similarity comes from the signature."""
        return (self.descriptor, *(self.reranker.records if self.reranker else [SIGNATURE]))

    @property
    def is_learned(self) -> bool:
        return self.descriptor is DEEP_SHORTLIST

    @cached_property
    def dimensions(self) -> int:
        blank = np.ones((1, self.descriptor.length), self.descriptor.dtype)
        return int(self.vectors(blank).shape[1])


def _as_reals(stored: np.ndarray) -> np.ndarray:
    return stored.astype(np.float32)


def _silhouettes(name: str, relevance: str | None) -> Method:
    vectors = partial(silhouette.vectors, relevance=relevance)
    return Method(name, DESCRIPTORS["silhouette"], "l1", vectors)


def _depth_buffers(name: str, relevance: str | None) -> Method:
    vectors = partial(depth_buffer.vectors, relevance=relevance)
    return Method(name, DESCRIPTORS["depth"], "l1", vectors)


METHODS = {
    method.name: method
    for method in (
        Method("best", DESCRIPTORS["shortlist"], "bytes", reranker=_GEOMETRIC),
        Method("deep", DEEP_SHORTLIST, "bytes", reranker=_LEARNED),
        Method("moments", DESCRIPTORS["moments"], "l2", _as_reals),
        Method("d2", DESCRIPTORS["d2"], "l1", _as_reals),
        Method("sphere", DESCRIPTORS["sphere"], "l2", _as_reals),
        Method("octree", DESCRIPTORS["octree"], "octree"),
        _silhouettes("sa", None),
        _silhouettes("esa", "rsa"),
        _silhouettes("esa-ra", "ra"),
        _silhouettes("esa-rc", "rc"),
        _depth_buffers("dba", None),
        _depth_buffers("edba", "rg"),
        _depth_buffers("edba-ra", "ra"),
        _depth_buffers("edba-rd", "rd"),
    )
}


def method_named(name: str) -> Method:
    if (method := METHODS.get(name.lower() or "best")) is None:
        raise InputError(f"unknown method {name[:100]!r}: choose from {', '.join(METHODS)}")
    return method


def check_offered(method: Method, deep_model: str) -> None:
    if method.is_learned and not deep_model:
        raise InputError(
            "the method deep is not on for this collection: run `meshdex reindex --deep`"
        )
