"""What each part of the default search is worth, with the shortlist's recall and feedback's gain.

    python -m benchmarks.ablation [--quick]

Every shape is a query, through an exact shortlist and the rerank. A row that changes the features
refits the frozen arrays on generated shapes; --quick leaves those rows out.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_index.quality.labels import read_labels
from meshdex_index.quality.measures import tier
from meshdex_index.search.graph_rerank import SHORTLIST_SIZE, rerank
from meshdex_index.search.methods import BEST
from meshdex_shapes.descriptors import shortlist, signature
from meshdex_shapes.descriptors.shortlist import Embedding
from meshdex_shapes.descriptors.signature import Features, Projection
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature.matching import match
from scripts.fit_signature import Recipe, fit, generate_training

SCREEN = 10
NONE = np.zeros(0, int)

RECIPES = {
    "without depth gradients": Recipe(posed_shares=(0, 1)),
    "without surface density": Recipe(posed_shares=(1, 0)),
    "without point pairs": Recipe(free_shares=(0, 1)),
    "without local shape": Recipe(free_shares=(1, 0)),
    "without whitening": Recipe(whitening=0),
}
ALTERATIONS: dict[str, Callable[[Features], Features]] = {
    "snapped frame alone": lambda f: Features(f.posed[[0, 0]], f.free, f.octrees[[0, 0]]),
    "principal frame alone": lambda f: Features(f.posed[[1, 1]], f.free, f.octrees[[1, 1]]),
    "every octree made the same": lambda f: replace(f, octrees=np.full_like(f.octrees, 255)),
}


@dataclass(frozen=True)
class Labelled:
    shapes: list[Features]
    classes: np.ndarray


class Search:
    """Rankings of all the other shapes, best first, for a shape given by its row."""

    def __init__(self, shapes: list[Features], projection: Projection, embedding: Embedding):
        self.signatures = np.array([projection.signature(shape) for shape in shapes])
        self.vectors = np.array([embedding.vector(each) for each in self.signatures])

    def by_vector(self, query: int, good: np.ndarray = NONE, bad: np.ndarray = NONE) -> np.ndarray:
        vector = BEST.take_feedback(self.vectors[query], self.vectors[good], self.vectors[bad])
        order = np.argsort(((self.vectors - vector.astype(np.int32)) ** 2).sum(axis=1))
        return order[~np.isin(order, [query, *good, *bad])]

    def by_similarity(self, query: int) -> np.ndarray:
        order = np.argsort(-match(self.signatures[query], self.signatures).similarity)
        return order[order != query]

    def best(self, query: int, good: np.ndarray = NONE, bad: np.ndarray = NONE) -> np.ndarray:
        head, tail = np.split(self.by_vector(query, good, bad), [SHORTLIST_SIZE])
        scores = rerank(*(self.signatures[rows] for rows in (query, head, good, bad))).score
        return np.concatenate([head[np.argsort(-scores)], tail])


def labelled_sets() -> Iterator[Labelled]:
    princeton = read_labels(dataset("psb-train") / "classification" / "train.cla")
    for name in ("psb-train", "mcgill"):
        files = mesh_files(name)
        classes = [princeton[f.stem] if name == "psb-train" else f.parent.name for f in files]
        yield Labelled([signature.features(PosedMesh(load(f))) for f in files], np.array(classes))


def quality(ranking: Callable[[int], np.ndarray], classes: np.ndarray) -> str:
    """NN / FT / ST. Queries in classes of two or fewer are skipped."""
    ranks = [np.flatnonzero(classes[ranking(row)] == own) + 1 for row, own in enumerate(classes)]
    scores = [(each[0] == 1, tier(each, 1), tier(each, 2)) for each in ranks if len(each) > 1]
    return " / ".join(f"{100 * mean:.1f}" for mean in np.mean(scores, axis=0))


def shortlist_recall(search: Search, classes: np.ndarray) -> str:
    held = [
        np.isin(search.by_similarity(row)[:SCREEN], search.by_vector(row)[:SHORTLIST_SIZE])
        for row in range(len(classes))
    ]
    return f"{100 * np.mean(held):.2f}"


def feedback_gain(search: Search, classes: np.ndarray) -> str:
    """Precision of the second screen, before and after marking the first by class."""
    precisions = []
    for row, own in enumerate(classes):
        shown, rest = np.split(search.best(row), [SCREEN])
        if own in classes[rest]:
            right = classes[shown] == own
            after = search.best(row, shown[right], shown[~right])
            precisions.append([(classes[each[:SCREEN]] == own).mean() for each in (rest, after)])
    return " to ".join(f"{100 * mean:.1f}" for mean in np.mean(precisions, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="refit nothing")
    quick = parser.parse_args().quick
    sets = list(labelled_sets())
    frozen = signature.frozen_projection(), shortlist.frozen_embedding()
    searches = [Search(each.shapes, *frozen) for each in sets]

    def report(
        name: str,
        searches: list[Search],
        cell: Callable[[Search, np.ndarray], str] = lambda s, c: quality(s.best, c),
    ) -> None:
        cells = [cell(search, each.classes) for search, each in zip(searches, sets, strict=True)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print("| NN / FT / ST, percent | Princeton training half | McGill |\n|---|---|---|")
    report("`best`", searches)
    report("shortlist alone", searches, lambda s, c: quality(s.by_vector, c))
    report("similarity alone, over all shapes", searches, lambda s, c: quality(s.by_similarity, c))
    for name, alter in ALTERATIONS.items():
        report(name, [Search(list(map(alter, each.shapes)), *frozen) for each in sets])
    if not quick:
        training = generate_training()
        for name, recipe in RECIPES.items():
            fitted = fit(training, recipe)
            report(name, [Search(each.shapes, *fitted) for each in sets])
    print("\n| Percent | Princeton training half | McGill |\n|---|---|---|")
    report("top 10 by similarity that the shortlist holds", searches, shortlist_recall)
    report("precision of the next 10 hits, with feedback", searches, feedback_gain)


if __name__ == "__main__":
    main()
