"""Measures searches by words and by pictures against the shapes that each should find."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from meshdex_index.quality.labelled_queries import check_size
from meshdex_index.quality.labels import match_labels
from meshdex_index.quality.results import Evaluation
from meshdex_index.quality.scoring import Trial, sample_rows, score_trials
from meshdex_index.search.by_looks import PICTURES, WORDS, LookMethod
from meshdex_index.search.method import Query
from meshdex_index.values import EvaluationPlan, LabelledQuery
from meshdex_shapes.deep.words import Words
from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures import Picture
from meshdex_workers import sandbox
from meshdex_workers.steps.evaluation.labelled import DEFAULT_SAMPLE, classes_of
from meshdex_workers.steps.evaluation.snapshot import Snapshot


def check_queries(plan: EvaluationPlan) -> None:
    if plan.class_names and not (plan.labels or plan.label_key):
        raise InputError("to search with the names of classes, give their labels")
    if (plan.queries or plan.class_names) and (plan.methods or plan.rerank):
        raise InputError("methods and rerank are for searches by shape: queries cannot use them")
    if any(bool(query.text) == bool(query.picture) for query in plan.queries):
        raise InputError("each query needs words or a picture, and not both")
    check_size(sum(len(query.content) for query in plan.queries))


def evaluate_queries(snapshot: Snapshot, plan: EvaluationPlan) -> Evaluation:
    """A query whose label is no class and names no shape is left out, and counted as unmatched."""
    WORDS.check_offered(snapshot.collection)
    classes = classes_of(snapshot, plan).classes if plan.labels or plan.label_key else {}
    queries = list(plan.queries)
    if plan.class_names:
        queries += [LabelledQuery(name, name) for name in sorted(set(classes.values()))]
    wanted = _wanted_rows(snapshot.ids, classes, {query.label for query in queries})
    if not (usable := [query for query in queries if query.label in wanted]):
        raise InputError(
            f"none of the {len(queries):,} queries has a label that is a class or names one shape"
        )
    names = [query.text or query.picture for query in usable]
    chosen = sample_rows(names, range(len(usable)), plan.sample or DEFAULT_SAMPLE, plan.seed)
    snapshot.steps, results = len(chosen), {}
    for method in (WORDS, PICTURES):
        places = [i for i, query in enumerate(usable) if bool(query.text) == (method is WORDS)]
        trials = [
            Trial(
                names[i],
                usable[i].label,
                wanted[usable[i].label],
                partial(snapshot.ranking_of, _describe(snapshot, method, usable[i])),
            )
            for i in sorted(set(places) & set(chosen))
        ]
        if trials:
            snapshot.use(method)
            snapshot.check_complete()
            results[method.name] = score_trials(
                trials, snapshot.ids, len(places), plan.screen, plan.b
            )
    return Evaluation(
        queries=len(chosen),
        unmatched=len(queries) - len(usable),
        sampled=len(chosen) < len(usable),
        methods=results,
    )


def _wanted_rows(
    ids: Sequence[str], classes: Mapping[str, str], labels: set[str]
) -> dict[str, list[int]]:
    """For each label, the members of that class, or else the one shape that it names."""
    members = defaultdict(list)
    for row, shape in enumerate(ids):
        if shape in classes:
            members[classes[shape]].append(row)
    named = match_labels({label: label for label in labels - members.keys()}, ids).classes
    return {named[shape]: [row] for row, shape in enumerate(ids) if shape in named} | members


def _describe(snapshot: Snapshot, method: LookMethod, query: LabelledQuery) -> Query:
    def run(function: Any, question: Words | Picture, *more: Any) -> Any:
        return sandbox.run(question.name, function, question, *more)

    snapshot.take_step()
    question = Words(query.text) if query.text else Picture(query.picture, query.content)
    return method.describe(question, snapshot.collection, run)
