"""The table of search methods. A new one is a file beside this and a line here."""

from functools import partial

from meshdex_index.replica.index_spec import Metric
from meshdex_index.search.graph_method import GraphMethod
from meshdex_index.search.graph_rerank import DEEP_SHORTLIST_SIZE, SHORTLIST_SIZE
from meshdex_index.search.method import Method
from meshdex_index.search.papers import OctreeMethod, VectorMethod
from meshdex_shapes.descriptors import depth_buffer, silhouette
from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.errors import InputError

# Remeshed copies of real and generated parts were found up to 84 away.
BEST = GraphMethod("best", DESCRIPTORS["shortlist"], SHORTLIST_SIZE, copy_reach=120)

# The relevance index that weighs the views, by method.
_SILHOUETTES = {"sa": None, "esa": "rsa", "esa-ra": "ra", "esa-rc": "rc"}
_DEPTH_BUFFERS = {"dba": None, "edba": "rg", "edba-ra": "ra", "edba-rd": "rd"}

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        BEST,
        GraphMethod(
            "deep", DESCRIPTORS["deep-shortlist"], DEEP_SHORTLIST_SIZE, DESCRIPTORS["deep"]
        ),
        VectorMethod("moments", DESCRIPTORS["moments"], Metric.L2),
        VectorMethod("d2", DESCRIPTORS["d2"], Metric.L1),
        VectorMethod("sphere", DESCRIPTORS["sphere"], Metric.L2),
        OctreeMethod(),
        *(
            VectorMethod(name, views.DESCRIPTOR, Metric.L1, partial(views.vectors, relevance=index))
            for views, indexes in ((silhouette, _SILHOUETTES), (depth_buffer, _DEPTH_BUFFERS))
            for name, index in indexes.items()
        ),
    )
}


def method_named(name: str) -> Method:
    if (method := METHODS.get(name.lower() or "best")) is None:
        raise InputError(f"unknown method {name[:100]!r}: choose from {', '.join(METHODS)}")
    return method
