"""What is asked of families and suggestions, and what they give."""

from dataclasses import dataclass
from typing import Any

from meshdex_index.values import Filter


@dataclass(frozen=True)
class FamiliesPlan:
    """`breadth` above 1 gives fewer and looser families, and below 1 more and closer ones."""

    where: Filter | None = None
    method: str = "best"
    breadth: float = 1.0


@dataclass(frozen=True)
class Family:
    """Like shapes. `ids` start with the `typical` one, and end with the least typical."""

    ids: list[str]
    typical: str


@dataclass(frozen=True)
class SuggestionsPlan:
    key: str = ""
    where: Filter | None = None
    method: str = "best"


@dataclass(frozen=True)
class Suggestion:
    """A value for a metadata key that the shape `id` lacks.

    Attributes:
        confidence: The chance that it is right, judged by how the labelled shapes fare.
        like: The id of the nearest shape that has this value.
        content: Stands for the geometry that it was made for. No other gets the value.
    """

    id: str
    key: str
    value: Any
    confidence: float
    like: str
    content: str = ""


@dataclass(frozen=True)
class Accepted:
    """A suggested value that was written, and has not been changed since.

    Attributes:
        batch: The same for all values that were written together.
        time: When it was written, in ISO 8601.
    """

    id: str
    key: str
    value: Any
    batch: str
    time: str
