"""Orders a collection for one query: FAISS finds candidates, and the rerank sorts the nearest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.replica import Replica
from meshdex_index.replica.vectors import Selection
from meshdex_index.search.graph_rerank import rerank, steer
from meshdex_index.search.methods import SIGNATURE, Method, Reranker
from meshdex_shapes.descriptors import octree
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import ConflictError, InputError
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.signature.matching import Matches, dot, octree_similarity

PAPER_RERANK_SIZE = 100
_OCTREES_AT_ONCE = 4096


def _no_slots() -> NDArray[np.int64]:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Query:
    """Descriptors by name and the real size; `slot` for a stored shape, which is left out."""

    arrays: Mapping[str, np.ndarray]
    size: float
    slot: int | None = None
    good: NDArray[np.int64] = field(default_factory=_no_slots)
    bad: NDArray[np.int64] = field(default_factory=_no_slots)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Slots, best first. `matches` covers as many leading ones as the rerank has compared."""

    slots: NDArray[np.int64]
    scores: NDArray[np.float64]
    matches: Matches | None = None


def rank(
    replica: Replica,
    method: Method,
    query: Query,
    count: int,
    selection: Selection,
    blend_octree: bool = False,
    exact: bool = False,
) -> Ranking:
    """At least the best `count` selected shapes, if there are as many. Call it in `current`."""
    if reranker := method.reranker:
        wanted = max(count, reranker.size)
        slots, distances = _nearest(replica, method, query, wanted, selection, exact)
        return _reranked(replica, reranker, query, slots, np.sqrt(distances))
    wanted = max(count, PAPER_RERANK_SIZE) if blend_octree else count
    slots, distances = _nearest(replica, method, query, wanted, selection, exact=True)
    if method.metric == "l2":
        distances = np.sqrt(distances)
    if blend_octree and len(slots):
        return _blended(replica, query, slots, distances)
    return Ranking(slots, -distances)


def _nearest(
    replica: Replica, method: Method, query: Query, count: int, selection: Selection, exact: bool
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    left_out = [*query.good.tolist(), *query.bad.tolist(), -1 if query.slot is None else query.slot]
    vector = _search_vector(replica, method, query)
    if method.metric == "octree":
        slots, distances = _scan_octrees(replica, method, vector, count + len(left_out), selection)
    elif replica.indexes[method].lists and selection.is_narrow(len(replica.table)):
        slots, distances = _scan_selected(replica, method, vector, count + len(left_out), selection)
    else:
        index = replica.indexes[method]
        slots, distances = index.nearest(vector, count + len(left_out), selection, exact)
    wanted = slots != left_out[0] if len(left_out) == 1 else ~np.isin(slots, left_out)
    slots, distances = slots[wanted], distances[wanted]
    order = replica.table.order(slots, distances)[:count]
    return slots[order], distances[order].astype(np.float64)


def _search_vector(replica: Replica, method: Method, query: Query) -> np.ndarray:
    vector = method.vectors(query.arrays[method.descriptor.name][None])[0]
    if not len(query.good) and not len(query.bad):
        return vector
    if method.metric == "octree":
        raise InputError("the octree method has no vector for feedback to move: use another")
    good, bad = (
        method.vectors(_marked(replica, method.descriptor, slots))
        for slots in (query.good, query.bad)
    )
    if method.metric == "bytes":
        return steer(vector, good, bad)
    centre = np.vstack([vector, good]).mean(axis=0)  # Rocchio's rule
    return centre + 0.25 * (centre - bad.mean(axis=0)) if len(bad) else centre


def _marked(replica: Replica, descriptor: Descriptor, slots: NDArray[np.int64]) -> np.ndarray:
    if not len(slots):
        return np.zeros((0, descriptor.length), descriptor.dtype)
    records, found = replica.records(descriptor, slots)
    if not found.all():
        shape_id = replica.table.ids[slots[~found][0]]
        raise ConflictError(f"{shape_id} has no current descriptor for this method: run reindex")
    return records


def _scan_selected(
    replica: Replica, method: Method, query: np.ndarray, count: int, selection: Selection
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The `count` nearest by their records, with all that tie for the last place."""
    stored, found = replica.records(method.descriptor, selection.slots)
    slots, distances = selection.slots[found], _squared_distances(query, stored)[found]
    if len(slots) <= count:
        return slots, distances
    near = distances <= np.partition(distances, count - 1)[count - 1]
    return slots[near], distances[near]


@kernel
def _squared_distances(query: NDArray[np.int8], rows: NDArray[np.int8]) -> NDArray[np.float32]:
    distances, own = np.empty(len(rows), np.float32), dot(query, query)
    for i, row in enumerate(rows):
        distances[i] = own + dot(row, row) - 2 * dot(query, row)
    return distances


def _scan_octrees(
    replica: Replica, method: Method, query: np.ndarray, count: int, selection: Selection
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    selected = selection.slots
    slots, similarities = [_no_slots()], [np.zeros(0, np.float32)]
    for start in range(0, len(selected), _OCTREES_AT_ONCE):
        run = selected[start : start + _OCTREES_AT_ONCE]
        stored, found = replica.records(method.descriptor, run)
        rows, similarity = octree.nearest(query, stored, min(count, len(run)), found)
        slots.append(run[rows])
        similarities.append(similarity)
    return np.concatenate(slots), -np.concatenate(similarities)


def _reranked(
    replica: Replica,
    reranker: Reranker,
    query: Query,
    slots: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> Ranking:
    head = slots[: reranker.size]
    records, founds = zip(*(replica.records(each, head) for each in reranker.records), strict=True)
    candidates, found = _joined(records), np.logical_and.reduce(founds)
    if not found.all():  # removed since this search began
        head, candidates = head[found], candidates[found]
    good, bad = (
        _joined([_marked(replica, each, marked) for each in reranker.records])
        for marked in (query.good, query.bad)
    )
    own = _joined([query.arrays[each.name] for each in reranker.records])
    result = rerank(own, candidates, good, bad)
    order = replica.table.order(head, -result.score)
    matches = Matches(result.similarity[order], result.mirrored[order])
    return _with_tail(head[order], result.score[order], slots, distances, reranker.size, matches)


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _blended(
    replica: Replica, query: Query, slots: NDArray[np.int64], distances: NDArray[np.float64]
) -> Ranking:
    """The paper's distance and octree similarity, given equal spread among the candidates."""
    head = slots[:PAPER_RERANK_SIZE]
    signatures, _ = replica.records(SIGNATURE, head)
    terms = (-distances[: len(head)], octree_similarity(query.arrays[SIGNATURE.name], signatures))
    scores = np.sum([(term - term.max()) / (term.std() or 1.0) for term in terms], axis=0)
    order = replica.table.order(head, -scores)
    return _with_tail(head[order], scores[order], slots, distances, len(head), None)


def _with_tail(
    head: NDArray[np.int64],
    head_scores: np.ndarray,
    slots: NDArray[np.int64],
    distances: NDArray[np.float64],
    start: int,
    matches: Matches | None,
) -> Ranking:
    """What lies past the reranked head follows in the index's order, with lower scores."""
    scores = head_scores.astype(np.float64)
    if len(slots) <= start:
        return Ranking(head, scores, matches)
    behind = distances[start:] / (distances[start] or 1.0)
    tail_scores = scores.min(initial=0.0) - 1e-3 - behind
    return Ranking(np.r_[head, slots[start:]], np.r_[scores, tail_scores], matches)
