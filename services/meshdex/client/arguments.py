"""The keyword arguments that further calls share with `add`, `search` and `evaluate`."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from meshdex.client.inputs import PathLike
from meshdex.submission import Progress
from meshdex_index.values import Filter, Json

Queries = PathLike | Mapping[str, str] | Mapping[PathLike, str]
Tally = Callable[[int], None]  # takes how many searches or shapes are done so far


class JobArguments(TypedDict, total=False):
    replace: bool
    parts: bool
    renderer: str
    deep: bool
    deep_model: PathLike


class AddArguments(JobArguments, total=False):
    prefix: str
    metadata: Json | None
    units: str | None
    progress: Progress | None


class SearchArguments(TypedDict, total=False):
    k: int
    method: str
    rerank: bool
    exact: bool
    where: Filter | None
    size_within: float | None
    min_similarity: float
    good: str | Iterable[str]
    bad: str | Iterable[str]
    match: str
    verify: bool
    distinct: bool
    collections: str | Iterable[str] | None
    holes: Iterable[int]
    box: Iterable[float]


class EvaluateArguments(TypedDict, total=False):
    queries: Queries | None
    methods: str | Iterable[str]
    rerank: bool
    sample: int
    seed: int
    screen: int
    b: float
    threshold: float
    costs: bool
