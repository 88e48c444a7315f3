"""Arranges an evaluation's figures for the template."""

from collections import Counter
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean

from meshdex.reports.rendering import Thumbnail, render
from meshdex_index.quality.results import (
    MEASURE_NAMES,
    RECALL_LEVELS,
    Evaluation,
    MethodResult,
    QueryScores,
)

WORST_QUERIES = 4
RESULTS_SHOWN = 5
CLASSES_SHOWN = 150

_COLOURS = (
    *("#1d5fbf", "#d9631e", "#1b8a5a", "#c2357b", "#7548c8", "#0e8fa3", "#b08900"),
    *("#c9302c", "#5d8a1c", "#8a5a3c", "#3d4a8f", "#a85fb5", "#5c6b7a"),
)
_HEADINGS = {
    **{"nn": "NN", "ft": "FT", "st": "ST", "dcg": "DCG", "map": "mAP"},
    **{"precision": "P", "recall": "R", "f": "F", "e": "E", "borko": "Borko", "cg": "CG"},
}


@dataclass(frozen=True)
class _ClassBar:
    """A class's first tier under one method, beside the best that any method reached."""

    label: str
    queries: int
    first_tier: float
    best: float


@dataclass(frozen=True)
class _Method:
    name: str
    colour: str
    result: MethodResult
    bars: list[_ClassBar]
    worst: list[QueryScores]


def evaluation_report(evaluation: Evaluation, thumbnail: Thumbnail) -> str:
    results = evaluation.methods.values()
    template = "robustness.html" if evaluation.kind == "robustness" else "labels.html"
    return render(
        template,
        thumbnail,
        run=evaluation,
        methods=_ranked_methods(evaluation),
        headings=_HEADINGS,
        measure_names=MEASURE_NAMES,
        recall_levels=RECALL_LEVELS,
        results_shown=RESULTS_SHOWN,
        perturbations=list(dict.fromkeys(name for r in results for name in r.robustness)),
        labels={query.id: query.label for result in results for query in result.queries},
    )


def _ranked_methods(evaluation: Evaluation) -> list[_Method]:
    best: dict[str, float] = {}
    for result in evaluation.methods.values():
        for label, scores in result.classes.items():
            best[label] = max(best.get(label, 0.0), scores.ft)
    ranked = sorted(evaluation.methods.items(), key=lambda item: -_merit(item[1]))
    return [
        _Method(name, colour, result, _class_bars(result, best), _worst_queries(result))
        for (name, result), colour in zip(ranked, cycle(_COLOURS))
    ]


def _merit(result: MethodResult) -> float:
    return fmean(result.robustness.values()) if result.robustness else result.scores.map


def _class_bars(result: MethodResult, best: dict[str, float]) -> list[_ClassBar]:
    counts = Counter(query.label for query in result.queries)
    bars = [
        _ClassBar(label, counts[label], scores.ft, best[label])
        for label, scores in result.classes.items()
    ]
    return sorted(bars, key=lambda bar: (bar.first_tier, bar.label))[:CLASSES_SHOWN]


def _worst_queries(result: MethodResult) -> list[QueryScores]:
    """The queries with the lowest mAP, one for a class, or a hard class would fill the list."""
    worst: dict[str, QueryScores] = {}
    for query in sorted(result.queries, key=lambda query: (query.scores.map, query.id)):
        worst.setdefault(query.label, query)
    return list(worst.values())[:WORST_QUERIES]
