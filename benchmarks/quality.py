"""Retrieval quality of every method, through `evaluate`, and what one evaluation costs."""

import argparse
import time

import trimesh

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import ingested, mesh_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deep", action="store_true", help="also the learned method")
    deep = parser.parse_args().deep
    princeton = dataset("psb-train") / "classification" / "train.cla"
    rows: dict[str, list[str]] = {}
    for name, labels in (("psb-train", princeton), ("mcgill", "folders")):
        with meshdex.open(ingested(name)) as shapes:
            if deep:
                shapes.reindex(deep=True)
            results = dict(shapes.evaluate(labels).methods)
            blended = shapes.evaluate(labels, methods=["esa", "edba"], rerank=True).methods
            results |= {f"{method}, reranked": result for method, result in blended.items()}
        for method, result in results.items():
            scores = (getattr(result.scores, measure) for measure in ("nn", "ft", "st", "dcg"))
            rows.setdefault(method, []).append(" / ".join(f"{100 * score:.1f}" for score in scores))
    print("| Method | Princeton NN / FT / ST / DCG | McGill NN / FT / ST / DCG |\n|---|---|---|")
    for method, cells in rows.items():
        print(f"| {method} | {' | '.join(cells)} |")

    began = time.perf_counter()
    for path in mesh_files("psb-train"):
        trimesh.load_mesh(path)
    loading = time.perf_counter() - began
    for method in ("moments", "edba", "best"):
        began = time.perf_counter()
        with meshdex.open(ingested("psb-train")) as shapes:
            shapes.evaluate(princeton, methods=method)
        share = (time.perf_counter() - began) / loading
        print(
            f"\nOpening and evaluating {method}: {share:.1%} of trimesh's {loading:.1f} s", end=""
        )
    print()


if __name__ == "__main__":
    main()
