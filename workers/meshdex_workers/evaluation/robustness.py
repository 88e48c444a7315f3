"""Without labels: does an altered copy of a stored shape find its original first?"""

import time
import zlib
from collections.abc import Sequence

import numpy as np

from meshdex_index.methods import SIGNATURE, Method
from meshdex_index.quality.results import DescriptorCost, Evaluation, MethodResult
from meshdex_index.quality.scoring import sample_rows
from meshdex_index.ranking import Query
from meshdex_index.values import EvaluationPlan
from meshdex_shapes.deep.descriptors import DEEP
from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.errors import InputError
from meshdex_shapes.matching import SAME_SHAPE, match
from meshdex_workers import sandbox
from meshdex_workers.evaluation.copies import describe_copies, time_descriptors
from meshdex_workers.evaluation.still import StillCollection

DEFAULT_SAMPLE = 100
_TIMED_SHAPES = 10


def evaluate_robustness(
    still: StillCollection, methods: Sequence[Method], plan: EvaluationPlan
) -> Evaluation:
    if not still.ids:
        raise InputError("nothing to evaluate: the collection is empty")
    rows = sample_rows(still.ids, range(len(still.ids)), plan.sample or DEFAULT_SAMPLE, plan.seed)
    names = sorted({each.name for method in methods for each in method.query_descriptors})
    copies: dict[str, list[tuple[int, Query]]] = {}
    for row in rows:
        if model := still.model(row):
            seed = (plan.seed, zlib.crc32(still.ids[row].encode()))
            made = sandbox.run(model.name, describe_copies, model, seed, names, *still.settings)
            for kind, described in made.items():
                copies.setdefault(kind, []).append((row, Query(described.arrays, described.size)))
    results = {}
    for method in methods:
        still.use(method)
        began = time.perf_counter()
        shares = {
            kind: float(np.mean([_finds(still, query, row) for row, query in queries]))
            for kind, queries in copies.items()
        }
        seconds = (time.perf_counter() - began) / max(1, sum(map(len, copies.values())))
        results[method.name] = MethodResult(seconds_per_query=seconds, robustness=shares)
    sampled = len(rows) < len(still.ids)
    return Evaluation(kind="robustness", queries=len(rows), sampled=sampled, methods=results)


def _finds(still: StillCollection, query: Query, original: int) -> bool:
    """A stored duplicate of the original is as right an answer as the original."""
    first = still.first(query)
    if first is None or first == original:
        return first is not None
    pair, _ = still.replica.records(SIGNATURE, still.slots[[original, first]])
    return bool(match(pair[0], pair[1:]).similarity[0] >= SAME_SHAPE)


def descriptor_costs(still: StillCollection) -> dict[str, DescriptorCost]:
    rows = sample_rows(still.ids, range(len(still.ids)), _TIMED_SHAPES, 0)
    timed = {**DESCRIPTORS, **({DEEP.name: DEEP} if still.collection.deep_model else {})}
    timings = [
        sandbox.run(model.name, time_descriptors, model, list(timed), *still.settings)
        for model in map(still.model, rows)
        if model
    ]
    return {
        name: DescriptorCost(
            each.length * np.dtype(each.dtype).itemsize,
            float(np.median([timing[name] for timing in timings] or 0)),
        )
        for name, each in timed.items()
    }
