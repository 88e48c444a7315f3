"""What an evaluation finds. Plain values only, which map to protobuf and JSON by field name."""

from dataclasses import asdict, dataclass, field
from typing import Any

RECALL_STEPS = 20
RECALL_LEVELS = tuple(step / RECALL_STEPS for step in range(1, RECALL_STEPS + 1))

MEASURE_NAMES = {
    "nn": "nearest neighbour",
    "ft": "first tier",
    "st": "second tier",
    "precision": "precision",
    "recall": "recall",
    "f": "F measure",
    "e": "E measure",
    "borko": "Borko",
    "cg": "cumulated gain",
    "dcg": "DCG",
    "map": "mAP",
}
# The other measures count the same first screen as E, and would repeat its alarm.
WATCHED_MEASURES = ("nn", "ft", "st", "e", "dcg", "map")


@dataclass(frozen=True)
class Scores:
    """One value of each of the `measures`. Higher is better: 0 to 1, or -1 to 1 for `borko`."""

    nn: float = 0.0
    ft: float = 0.0
    st: float = 0.0
    precision: float = 0.0
    recall: float = 0.0
    f: float = 0.0
    e: float = 0.0
    borko: float = 0.0
    cg: float = 0.0
    dcg: float = 0.0
    map: float = 0.0


@dataclass(frozen=True)
class QueryScores:
    """One query, with the ids of its first few results in `top`."""

    id: str
    label: str
    scores: Scores
    top: tuple[str, ...] = ()


@dataclass(frozen=True)
class MethodResult:
    """One method's results. A robustness run has only the last two fields.

    Attributes:
        scores: the mean over queries, which weighs each object equally.
        per_class_average: the mean over classes, which weighs each class equally.
        intervals: half-widths of the 95% intervals of `scores`, if the queries are a sample.
        curve: mean interpolated precision at each of `RECALL_LEVELS`.
        robustness: by perturbation, the share of altered copies that found their original first.
    """

    scores: Scores = Scores()
    per_class_average: Scores = Scores()
    intervals: Scores | None = None
    classes: dict[str, Scores] = field(default_factory=dict)
    queries: tuple[QueryScores, ...] = ()
    curve: tuple[float, ...] = ()
    seconds_per_query: float = 0.0
    robustness: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class DescriptorCost:
    """A descriptor's stored size, and the time to compute it, for one shape."""

    bytes: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Evaluation:
    """One run.

    Attributes:
        kind: "labels" or "robustness".
        basis: a digest of labels and settings. Only runs with the same basis are compared.
        unmatched: how many labels matched no shape.
        drops: a sentence for each figure that fell past the threshold since the last such run.
    """

    number: int = 0
    collection: str = ""
    created: str = ""
    kind: str = "labels"
    basis: str = ""
    shapes: int = 0
    queries: int = 0
    unmatched: int = 0
    sampled: bool = False
    methods: dict[str, MethodResult] = field(default_factory=dict)
    descriptors: dict[str, DescriptorCost] = field(default_factory=dict)
    drops: tuple[str, ...] = ()


def summary(evaluation: Evaluation) -> dict[str, Any]:
    """The run as JSON, with each method's main scores at its top: `methods.edba.nn`."""
    document = asdict(evaluation)
    for name, result in document["methods"].items():
        if evaluation.kind == "robustness":
            flat = {key: result[key] for key in ("robustness", "seconds_per_query")}
        else:
            del result["robustness"]
            flat = result.pop("scores") | result
        document["methods"][name] = flat
    return document


def find_drops(
    previous: Evaluation | None, current: Evaluation, threshold: float
) -> tuple[str, ...]:
    """A sentence for each figure that is lower than before by more than `threshold`."""
    if previous is None or (previous.kind, previous.basis) != (current.kind, current.basis):
        return ()
    sentences = []
    for method, result in current.methods.items():
        if method not in previous.methods:
            continue
        earlier = _watched_figures(previous.methods[method])
        for name, now in _watched_figures(result).items():
            before = earlier.get(name, now)
            # Rounded, so that a fall of exactly the threshold is never past it.
            if round(before - now, 9) > threshold:
                sentences.append(
                    f"{method}: {name} fell from {before:.1%} in run {previous.number} to {now:.1%}"
                )
    return tuple(sentences)


def _watched_figures(result: MethodResult) -> dict[str, float]:
    figures = {MEASURE_NAMES[name]: getattr(result.scores, name) for name in WATCHED_MEASURES}
    for perturbation, share in result.robustness.items():
        figures[f"the share of {perturbation} copies found first"] = share
    return figures
