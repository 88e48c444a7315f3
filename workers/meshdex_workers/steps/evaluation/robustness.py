"""Without labels: does an altered copy of a stored shape find its original first?"""

import contextlib
import logging
import time
from collections.abc import Sequence

import numpy as np

from meshdex_index.quality.results import DescriptorCost, Evaluation, MethodResult
from meshdex_index.quality.scoring import sample_rows
from meshdex_index.search.method import Method, Query
from meshdex_index.search.partial_match import PartialMethod
from meshdex_index.search.whole_shape import SIGNATURE
from meshdex_index.values import EvaluationPlan
from meshdex_shapes.descriptors.describe import Description
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.errors import InputError, MeshError
from meshdex_shapes.signature.matching import COPY_SIMILARITY, match
from meshdex_workers import sandbox
from meshdex_workers.steps.evaluation.copies import describe_copies, time_descriptors
from meshdex_workers.steps.evaluation.pieces import evaluate_partial
from meshdex_workers.steps.evaluation.snapshot import Snapshot

log = logging.getLogger("meshdex.evaluation")

DEFAULT_SAMPLE = 100
_TIMED_SHAPES = 10


def evaluate_robustness(
    snapshot: Snapshot, methods: Sequence[Method], plan: EvaluationPlan
) -> Evaluation:
    if not snapshot.ids:
        raise InputError("nothing to evaluate: the collection is empty")
    rows = sample_rows(
        snapshot.ids, range(len(snapshot.ids)), plan.sample or DEFAULT_SAMPLE, plan.seed
    )
    whole = [method for method in methods if not isinstance(method, PartialMethod)]
    descriptors = list(dict.fromkeys(each for method in whole for each in method.descriptors))
    snapshot.steps = len(rows) * (1 + len(methods) - len(whole)) + len(whole)
    made = _altered_copies(snapshot, rows, descriptors, plan.seed)
    copies: dict[str, list[tuple[int, Query]]] = {}
    for row, by_kind in made.items():
        for kind, described in by_kind.items():
            copies.setdefault(kind, []).append((row, Query(described.arrays, described.size)))
    results = {}
    for method in methods:
        if isinstance(method, PartialMethod):
            results[method.name] = evaluate_partial(snapshot, method, list(made), plan.seed)
            continue
        snapshot.take_step()
        snapshot.use(method)
        began = time.perf_counter()
        shares = {
            kind: float(np.mean([_finds_original(snapshot, query, row) for row, query in queries]))
            for kind, queries in copies.items()
        }
        seconds = (time.perf_counter() - began) / max(1, sum(map(len, copies.values())))
        results[method.name] = MethodResult(seconds_per_query=seconds, robustness=shares)
    sampled = len(rows) < len(snapshot.ids)
    return Evaluation(kind="robustness", queries=len(made), sampled=sampled, methods=results)


def _altered_copies(
    snapshot: Snapshot, rows: Sequence[int], descriptors: Sequence[Descriptor], seed: int
) -> dict[int, dict[str, Description]]:
    """The described copies, by row and kind. Removed and unreadable shapes are left out."""
    made, cause = {}, "they have been removed"
    for row in rows:
        snapshot.take_step()
        if model := snapshot.model(row):
            own_seed = snapshot.seed_of(row, seed)
            try:
                made[row] = sandbox.run(
                    model.name, describe_copies, model, own_seed, descriptors, *snapshot.settings
                )
            except MeshError as error:
                cause = str(error)
                log.warning("%s is left out of the evaluation: %s", snapshot.ids[row], cause)
    if not made:
        raise InputError(f"none of the {len(rows):,} sampled shapes can be read: {cause}")
    return made


def _finds_original(snapshot: Snapshot, query: Query, original: int) -> bool:
    """Whether a search puts the original first, or a stored duplicate, which is as right."""
    first = snapshot.first(query)
    if first is None or first == original:
        return first is not None
    pair, _ = snapshot.replica.records(SIGNATURE, snapshot.slots[[original, first]])
    return bool(match(pair[0], pair[1:]).similarity[0] >= COPY_SIMILARITY)


def descriptor_costs(snapshot: Snapshot) -> dict[str, DescriptorCost]:
    rows = sample_rows(snapshot.ids, range(len(snapshot.ids)), _TIMED_SHAPES, 0)
    timed = [d for d in DESCRIPTORS.values() if d.queue == "ingest" or snapshot.collection.has_deep]
    timings = []
    for model in filter(None, map(snapshot.model, rows)):
        with contextlib.suppress(MeshError):  # a lost file must not cost a finished run
            timings.append(
                sandbox.run(model.name, time_descriptors, model, timed, *snapshot.settings)
            )
    costs = {}
    for each in timed:
        sizes, seconds = np.transpose([timing[each.name] for timing in timings] or [(0, 0)])
        costs[each.name] = DescriptorCost(round(sizes.mean()), float(np.median(seconds)))
    return costs
