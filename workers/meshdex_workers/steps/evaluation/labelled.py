"""Measures searches against class labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import shapes
from meshdex_index.quality.labels import MatchedLabels, folder_labels, match_labels
from meshdex_index.quality.results import Evaluation
from meshdex_index.quality.scoring import choose_queries, score_method
from meshdex_index.search.method import Method
from meshdex_index.values import EvaluationPlan
from meshdex_shapes.errors import InputError
from meshdex_workers.steps.evaluation.snapshot import Snapshot

DEFAULT_SAMPLE = 2000


def evaluate_labels(
    snapshot: Snapshot, methods: Sequence[Method], plan: EvaluationPlan
) -> Evaluation:
    matched = classes_of(snapshot, plan)
    queries, sampled = choose_queries(
        snapshot.ids, matched.classes, plan.sample or DEFAULT_SAMPLE, plan.seed
    )
    snapshot.steps = len(methods) * len(queries)

    def ranking(row: int) -> NDArray[np.int64]:
        snapshot.take_step()
        return snapshot.ranking(row)

    results = {}
    for method in methods:
        snapshot.use(method)
        results[method.name] = score_method(
            ranking, snapshot.ids, matched.classes, queries, plan.screen, plan.b
        )
    return Evaluation(
        queries=len(queries), unmatched=len(matched.unmatched), sampled=sampled, methods=results
    )


def classes_of(snapshot: Snapshot, plan: EvaluationPlan) -> MatchedLabels:
    matched = match_labels(plan.labels or _own_labels(snapshot, plan.label_key), snapshot.ids)
    if (unmatched := matched.unmatched) and not matched.classes:
        raise InputError(
            f"none of the {len(unmatched):,} labels names one shape: {unmatched[0]!r} "
            f"is a label, and ids look like {(snapshot.ids or ['(there are none)'])[0]!r}"
        )
    return matched


def _own_labels(snapshot: Snapshot, key: str) -> dict[str, str]:
    if key == "folders":
        return folder_labels(snapshot.ids)
    labels = shapes.metadata_values(snapshot.database.catalog, snapshot.collection.key, key, "id")
    if not labels:
        raise InputError(f"{key!r} is neither a file of labels nor a metadata key of any shape")
    return {shape_id: str(value) for shape_id, value in labels.items()}
