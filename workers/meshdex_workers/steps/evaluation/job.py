"""The step that does an evaluation job, stores the run and flags a drop."""

import hashlib
import json
import logging
import math
import threading
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from meshdex_index.catalog import evaluations, jobs, leases
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_index.quality.results import Evaluation, find_drops
from meshdex_index.search.methods import METHODS, check_offered, method_named
from meshdex_index.values import EvaluationPlan
from meshdex_shapes.errors import ConflictError, InputError
from meshdex_workers.steps.evaluation.labelled import evaluate_labels
from meshdex_workers.steps.evaluation.robustness import descriptor_costs, evaluate_robustness
from meshdex_workers.steps.evaluation.snapshot import Snapshot

log = logging.getLogger("meshdex.evaluation")


def checked_plan(plan: EvaluationPlan) -> EvaluationPlan:
    """The plan as a worker will read it. One that cannot be read back must not be stored."""
    try:
        stored = msgspec.json.encode(plan, enc_hook=_plain_number)
        plan = msgspec.json.decode(stored, type=EvaluationPlan, strict=False)
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r:.100} is not valid Unicode text") from None
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"an argument is not valid: {error}") from None
    for name in plan.methods:
        method_named(name)
    if plan.labels and plan.label_key:
        raise InputError("give labels or a label key, not both")
    weights = (plan.b, plan.threshold)
    if min(plan.sample, plan.seed, plan.screen - 1) < 0 or not all(
        0 <= w < math.inf for w in weights
    ):
        raise InputError("sample, seed, b and threshold cannot be negative, nor screen below 1")
    return plan


def _plain_number(value: object) -> object:
    if not isinstance(value, np.generic):
        raise TypeError(f"{value!r:.100} is neither text nor a number")
    return value.item()


def run(database: Database, claim: Claim, cores: threading.Semaphore) -> None:
    plan = msgspec.json.decode(claim.job.options, type=EvaluationPlan)
    try:
        result = evaluate(database, claim.collection, plan)
    except (InputError, ConflictError) as error:
        with database.catalog.write() as writer:
            for item in leases.still_pending(writer, claim):
                jobs.fail(writer, item, str(error))
        log.error("an evaluation failed: %s", error, extra={"job": claim.job.id})
        return
    with database.catalog.write() as writer:
        for item in leases.still_pending(writer, claim):
            earlier = evaluations.recent(writer, claim.collection.key, 100, basis=result.basis)
            result = replace(result, drops=_drops(earlier, result, plan.threshold))
            evaluations.store(writer, claim.job, result)
            jobs.settle(writer, [(item, "added")])
    for drop in result.drops:
        log.warning("quality dropped: %s", drop, extra={"collection": claim.collection.name})


def evaluate(database: Database, collection: CollectionRecord, plan: EvaluationPlan) -> Evaluation:
    offered = [each for each in METHODS.values() if collection.deep_model or not each.is_learned]
    methods = list(dict.fromkeys(map(method_named, plan.methods))) or offered
    for method in methods:
        check_offered(method, collection.deep_model)
    snapshot = Snapshot(database, collection, plan.rerank)
    measure = evaluate_labels if plan.labels or plan.label_key else evaluate_robustness
    basis = replace(
        plan, labels=dict(sorted(plan.labels.items())), methods=(), threshold=0, costs=False
    )
    return replace(
        measure(snapshot, methods, plan),
        collection=collection.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        basis=hashlib.sha256(json.dumps(vars(basis)).encode()).hexdigest()[:16],
        shapes=len(snapshot.ids),
        descriptors=descriptor_costs(snapshot) if plan.costs else {},
    )


def _drops(earlier: list[Evaluation], result: Evaluation, threshold: float) -> tuple[str, ...]:
    """Each method against the last like run that measured it."""
    drops: tuple[str, ...] = ()
    for name, scores in result.methods.items():
        previous = next((run for run in earlier if name in run.methods), None)
        drops += find_drops(previous, replace(result, methods={name: scores}), threshold)
    return drops
