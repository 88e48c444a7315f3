"""The retrieval measures of Leifman, Katz, Tal and Meir, with Princeton's conventions.

Each takes `ranks`: (C,) ascending, where the C other members of the query's class stand in its
whole ranking. Ranks start at 1, and the query itself is left out.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_index.quality.results import RECALL_STEPS, Scores

Ranks = NDArray[np.int64]

_STEPS = np.arange(1, RECALL_STEPS + 1)


def cumulated_gain(ranks: Ranks, depth: int) -> int:
    """The relevant shapes among the first `depth` results (equation 4)."""
    return int(ranks.searchsorted(depth, side="right"))


def tier(ranks: Ranks, number: int) -> float:
    """The share of the class within the first `number` × C results."""
    return cumulated_gain(ranks, number * len(ranks)) / len(ranks)


def e_measure(precision: float, recall: float, b: float) -> float:
    """(b² + 1)PR / (b²P + R) (equation 3). It is F for b = 1, and nears R as b grows."""
    if not precision * recall:
        return 0.0
    return (b * b + 1) * precision * recall / (b * b * precision + recall)


def normalised_dcg(ranks: Ranks) -> float:
    """Σ 1 / log₂ max(rank, 2), over that sum for a perfect ranking (equations 5 and 6)."""
    gained, ideal = (
        (1 / np.log2(np.maximum(positions, 2))).sum()
        for positions in (ranks, np.arange(1, len(ranks) + 1))
    )
    return float(gained / ideal)


def average_precision(ranks: Ranks) -> float:
    """The mean of the precisions at the relevant shapes."""
    return float(_precisions(ranks).sum()) / len(ranks)


def precision_curve(ranks: Ranks) -> NDArray[np.float64]:
    """(20,) at each of `RECALL_LEVELS`, the best precision at that recall or a higher one."""
    best_ahead = np.maximum.accumulate(_precisions(ranks)[::-1])[::-1]
    # In integers, since 0.15 * 20 rounds up past 3.
    return best_ahead[(_STEPS * len(ranks) - 1) // RECALL_STEPS]


def query_scores(ranks: Ranks, screen: int, b: float) -> Scores:
    """Every measure for one query. `screen` is no longer than the ranking."""
    gain = cumulated_gain(ranks, screen)
    precision, recall = gain / screen, gain / len(ranks)
    return Scores(
        nn=float(ranks[0] == 1),
        ft=tier(ranks, 1),
        st=tier(ranks, 2),
        precision=precision,
        recall=recall,
        f=e_measure(precision, recall, 1.0),
        e=e_measure(precision, recall, b),
        borko=precision + recall - 1,
        cg=gain / min(screen, len(ranks)),
        dcg=normalised_dcg(ranks),
        map=average_precision(ranks),
    )


def _precisions(ranks: Ranks) -> NDArray[np.float64]:
    return np.arange(1, len(ranks) + 1) / ranks
