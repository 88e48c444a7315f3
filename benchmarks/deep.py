"""The learned method: how well it ranks, whether copies come first, and its speed beside PyTorch.

python -m benchmarks.deep quality [--float32]
python -m benchmarks.deep copies
OPENBLAS_NUM_THREADS=1 python -m benchmarks.deep speed    # needs torch and transformers
"""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_index.quality.labels import folder_labels, match_labels, read_labels
from meshdex_index.quality.scoring import choose_queries, score_method
from meshdex_index.search.graph_rerank import DEEP_SHORTLIST_SIZE, SHORTLIST_SIZE, rerank
from meshdex_shapes.deep import DEFAULT_MODEL, graph, views
from meshdex_shapes.deep.describe import deep_arrays, describe_deep, view_tokens
from meshdex_shapes.deep.model import pin_model
from meshdex_shapes.deep.network import float_network, network
from meshdex_shapes.descriptors import shortlist, signature
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.geometry import perturb
from meshdex_shapes.mesh import Mesh

Entry = tuple[np.ndarray, np.ndarray]  # a shape's shortlist vector, and its row for the rerank

PLAIN_VIEWS = 6


@dataclass(frozen=True)
class Search:
    """An exact shortlist and then the rerank, over arrays in memory."""

    vectors: np.ndarray
    rows: np.ndarray
    is_deep: bool

    @classmethod
    def over(cls, entries: Iterable[Entry], method: str) -> "Search":
        vectors, rows = map(np.array, zip(*entries, strict=True))
        return cls(vectors.astype(np.float32), rows, method != "best")

    def ranking(self, vector: np.ndarray, row: np.ndarray, own: int = -1) -> np.ndarray:
        size = DEEP_SHORTLIST_SIZE if self.is_deep else SHORTLIST_SIZE
        order = ((self.vectors - vector) ** 2).sum(axis=1).argsort(kind="stable")
        head, tail = np.split(order[order != own], [size])
        score = rerank(row, self.rows[head], self.rows[:0], self.rows[:0]).score
        return np.concatenate([head[np.argsort(-score, kind="stable")], tail])

    def by_id(self, own: int) -> np.ndarray:
        return self.ranking(self.vectors[own], self.rows[own], own)


def describer(model: str, float32: bool = False) -> Callable[[Mesh], dict[str, Entry]]:
    """From a mesh to its entry for each method."""
    unrounded = float_network(model) if float32 else None

    def entries(mesh: Mesh) -> dict[str, Entry]:
        posed = PosedMesh(mesh)
        tokens = {"deep": view_tokens(posed, network(model))}
        if unrounded:
            tokens["deep, float32"] = view_tokens(posed, unrounded)
            tokens["deep, float32, six views"] = tokens["deep, float32"][:PLAIN_VIEWS]
        found = {"best": (shortlist.compute(posed), signature.compute(posed))}
        for method, each in tokens.items():
            arrays = deep_arrays(posed, each)
            found[method] = arrays["deep-shortlist"], np.r_[found["best"][1], arrays["deep"]]
        return found

    return entries


def searches(described: list[dict[str, Entry]]) -> dict[str, Search]:
    return {name: Search.over((each[name] for each in described), name) for name in described[0]}


def quality(model: str, float32: bool) -> None:
    describe = describer(model, float32)
    print("| Data | Method | NN | FT | ST | DCG |\n|---|---|---|---|---|---|")
    for name in ("psb-train", "mcgill"):
        files = mesh_files(name)
        ids = [path.relative_to(dataset(name)).as_posix() for path in files]
        labels = dataset(name) / "classification" / "train.cla"
        classes = (
            match_labels(read_labels(labels), ids).classes
            if labels.exists()
            else folder_labels(ids)
        )
        queries, _ = choose_queries(ids, classes)
        for method, search in searches([describe(load(path)) for path in files]).items():
            found = score_method(search.by_id, ids, classes, queries).scores
            cells = (f"{100 * score:.1f}" for score in (found.nn, found.ft, found.st, found.dcg))
            print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)


def copies(model: str) -> None:
    """Every sixth mesh is changed, moved and rescaled, and then looked for among all of them."""
    describe, rng = describer(model), np.random.default_rng(0)
    changes: dict[str, Callable[[Mesh], Mesh]] = {
        "moved": lambda mesh: mesh,
        "mirrored": perturb.mirror,
        "subdivided": perturb.subdivide,
        "decimated": perturb.decimate,
        "noisy": partial(perturb.noisy, rng=rng),
        "partial": partial(perturb.partial, rng=rng),
    }
    meshes = [load(path) for path in mesh_files("psb-train")]
    methods = searches([describe(mesh) for mesh in meshes])
    originals = range(0, len(meshes), 6)
    print(f"| Original first, of {len(originals)} | {' | '.join(methods)} |\n|---|---|---|")
    for name, change in changes.items():
        first = dict.fromkeys(methods, 0)
        for original in originals:
            query = describe(
                perturb.random_rescale(perturb.random_motion(change(meshes[original]), rng), rng)
            )
            for method, search in methods.items():
                first[method] += search.ranking(*query[method])[0] == original
        print(f"| {name} | {' | '.join(map(str, first.values()))} |", flush=True)


def speed(model: str) -> None:
    """The two take turns, mesh by mesh. PyTorch is handed its pictures ready-made."""
    import torch
    import transformers

    torch.set_num_threads(1)
    plain = transformers.AutoModel.from_pretrained(DEFAULT_MODEL).eval()
    meshes = [load(path) for path in mesh_files("psb-train")[::15]]
    seconds = []
    for mesh in [meshes[0], *meshes]:
        grey = views.pictures(PosedMesh(mesh))[:PLAIN_VIEWS, ..., None]
        colours = ((grey - graph.COLOUR_MEAN) / graph.COLOUR_DEVIATION).transpose(0, 3, 1, 2)
        pixels = torch.from_numpy(np.ascontiguousarray(colours))
        with torch.inference_mode():
            theirs = _seconds(partial(plain, pixels))
        seconds.append((theirs, _seconds(partial(describe_deep, [mesh], model))))
    theirs, ours = 1000 * np.mean(seconds[1:], axis=0)
    print(
        f"CPU time a mesh, mean of {len(meshes)}, on {network(model).session.get_providers()[0]}:"
    )
    print(f"  PyTorch {torch.__version__}, float32, six views, the network alone: {theirs:.0f} ms")
    print(f"  describe_deep, from mesh to arrays: {ours:.0f} ms ({theirs / ours:.1f}× as fast)")

    describe = describer(model)
    shapes = [describe(load(path)) for path in mesh_files("psb-train")[::3]]
    for method, search in searches(shapes).items():
        taken = [_seconds(partial(search.by_id, own)) for own in range(len(shapes))]
        print(f"A query by {method} among {len(shapes)}, median: {1000 * np.median(taken):.1f} ms")


def _seconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for run in (copies, speed, quality):
        commands.add_parser(run.__name__).set_defaults(run=run)
    commands.choices["quality"].add_argument(
        "--float32", action="store_true", help="also without rounding to int8"
    )
    arguments = vars(parser.parse_args())
    arguments.pop("run")(pin_model(DEFAULT_MODEL), **arguments)


if __name__ == "__main__":
    main()
