"""The search methods: which descriptor FAISS indexes, as what vector, under what metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from meshdex_shapes.descriptors import (
    DESCRIPTORS,
    d2,
    depth_buffer,
    moments,
    silhouette,
    sphere_projection,
)
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import InputError


@dataclass(frozen=True)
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

    @cached_property
    def dimensions(self) -> int:
        blank = np.ones((1, self.descriptor.length), self.descriptor.dtype)
        return int(self.vectors(blank).shape[1])


def _silhouettes(name: str, relevance: str | None) -> Method:
    vectors = partial(silhouette.vectors, relevance=relevance)
    return Method(name, DESCRIPTORS["silhouette"], "l1", vectors)


def _depth_buffers(name: str, relevance: str | None) -> Method:
    vectors = partial(depth_buffer.vectors, relevance=relevance)
    return Method(name, DESCRIPTORS["depth"], "l1", vectors)


METHODS = {
    method.name: method
    for method in (
        Method("best", DESCRIPTORS["shortlist"], "bytes"),
        Method("moments", DESCRIPTORS["moments"], "l2", moments.vectors),
        Method("d2", DESCRIPTORS["d2"], "l1", d2.vectors),
        Method("sphere", DESCRIPTORS["sphere"], "l2", sphere_projection.vectors),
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
