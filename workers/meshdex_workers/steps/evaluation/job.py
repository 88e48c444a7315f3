"""The survey that measures how well a collection is searched."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from meshdex_index import metadata
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.quality.results import Evaluation
from meshdex_index.search.method import Method
from meshdex_index.search.methods import METHODS, method_named
from meshdex_index.search.partial_match import PARTIAL_METHODS
from meshdex_index.values import EvaluationPlan
from meshdex_shapes.errors import InputError
from meshdex_workers.steps.evaluation import by_looks
from meshdex_workers.steps.evaluation.labelled import evaluate_labels
from meshdex_workers.steps.evaluation.robustness import descriptor_costs, evaluate_robustness
from meshdex_workers.steps.evaluation.snapshot import Snapshot
from meshdex_workers.steps.surveys import Progress

PLAN = EvaluationPlan


def checked_plan(plan: EvaluationPlan) -> EvaluationPlan:
    """Check a plan, and return it as a worker will read it back. Raises InputError."""
    try:
        stored = msgspec.json.encode(plan, enc_hook=metadata.plain)
        plan = msgspec.json.decode(stored, type=EvaluationPlan, strict=False)
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r:.100} is not valid Unicode text") from None
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"an argument is not valid: {error}") from None
    for name in plan.methods:
        _method_named(name, plan)
    if plan.labels and plan.label_key:
        raise InputError("give labels or a label key, not both")
    by_looks.check_queries(plan)
    are_weights_valid = all(0 <= weight < 1e100 for weight in (plan.b, plan.threshold))
    if min(plan.sample, plan.seed, plan.screen - 1) < 0 or not are_weights_valid:
        raise InputError("sample, seed, b and threshold cannot be negative, nor screen below 1")
    return plan


def _method_named(name: str, plan: EvaluationPlan) -> Method:
    if name in PARTIAL_METHODS and (plan.labels or plan.label_key):
        raise InputError(f"{name} is measured without labels")
    return PARTIAL_METHODS.get(name) or method_named(name)


def survey(
    database: Database, collection: CollectionRecord, plan: EvaluationPlan, progress: Progress
) -> Evaluation:
    offered = [each for each in METHODS.values() if each.is_offered(collection)]
    offered += [] if plan.labels or plan.label_key else PARTIAL_METHODS.values()
    methods = list(dict.fromkeys(_method_named(name, plan) for name in plan.methods)) or offered
    for method in methods:
        method.check_offered(collection)
    snapshot = Snapshot(database, collection, plan.rerank, progress)
    if plan.queries or plan.class_names:
        run = by_looks.evaluate_queries(snapshot, plan)
    elif plan.labels or plan.label_key:
        run = evaluate_labels(snapshot, methods, plan)
    else:
        run = evaluate_robustness(snapshot, methods, plan)
    return replace(
        run,
        collection=collection.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        basis=_basis(plan),
        shapes=len(snapshot.ids),
        descriptors=descriptor_costs(snapshot) if plan.costs else {},
    )


def _basis(plan: EvaluationPlan) -> str:
    """A digest of all that makes two runs comparable."""
    labels = dict(sorted(plan.labels.items()))
    settings = vars(replace(plan, labels=labels, methods=(), threshold=0, costs=False))
    queries = b"".join(sorted(map(msgspec.json.encode, settings.pop("queries"))))
    queries += b"classes" * settings.pop("class_names")
    return hashlib.sha256(json.dumps(settings).encode() + queries).hexdigest()[:16]
