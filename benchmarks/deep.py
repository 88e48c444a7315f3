"""The learned method: how well it ranks for each kind of query, and its speed beside PyTorch.

python -m benchmarks.deep quality [PART...]    # shapes, words, sketches, pictures, photos, weak
python -m benchmarks.deep speed [--meshes 20]  # needs torch and transformers
python -m benchmarks.deep scale [--shapes 100000]

The first run of `quality` takes each data set through the network, and keeps the database.
"""

import argparse
import csv
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import meshdex
from benchmarks.blending import BLENDED, BLENDED_LOOKS, Blender
from benchmarks.cluttered import thor_pictures
from benchmarks.datasets import dataset
from benchmarks.workspace import FILES, load, mesh_files
from meshdex_index.catalog import collections
from meshdex_index.database import open_database
from meshdex_index.quality.labels import match_labels, read_labels
from meshdex_index.quality.results import MethodResult
from meshdex_index.replica import upkeep
from meshdex_index.search.by_looks import WORDS
from meshdex_index.settings import Settings
from meshdex_shapes.deep import DEFAULT_MODEL, views
from meshdex_shapes.deep.model import CONFIG, model_file, pin_model
from meshdex_shapes.deep.network import network
from meshdex_shapes.descriptors import deep as descriptors
from meshdex_shapes.descriptors.describe import describe_with
from meshdex_shapes.posed_mesh import PosedMesh

MODELS = {
    "psb-train": "psb-train/db",
    "mcgill": "mcgill",
    "photos": "printed/models",
    "scans": "table-scans/models",
    "thor": "thor-parts/stl",
    **{name: f"pictured/{name}" for name in ("objects", "furniture", "graveyard")},
}
SKETCHED_CLASSES = {
    **{name: name for name in ("bicycle", "dolphin", "duck", "helicopter", "tree")},
    **{"guitar": "acoustic_guitar", "wine-bottle": "bottle"},
}

# Model-labelled as absent from each collection that has no model of that name.
ABSENT = """
giraffe, penguin, crocodile, kangaroo, lobster, octopus, snail, frog, owl, butterfly,
turtle, camel, banana, pineapple, carrot, broccoli, croissant, pretzel, grapes, corn cob,
saxophone, violin, trumpet, harp, accordion, drum kit, tractor, motorcycle, forklift,
excavator, wheelchair, baby stroller, hot air balloon, windmill, ferris wheel, umbrella,
backpack, headphones, camera, sewing machine, typewriter, hair dryer, vacuum cleaner,
lawn mower, chainsaw, power drill, stapler, scissors, fire extinguisher, fire hydrant,
wheelbarrow, tennis racket, baseball cap, crown, trophy, anchor, hourglass, syringe,
stethoscope, game controller
"""


def folder(name: str) -> Path:
    archive, _, inner = MODELS[name].partition("/")
    return dataset(archive) / inner


def princeton_labels() -> Path:
    return dataset("psb-train") / "classification" / "train.cla"


@contextmanager
def described(name: str) -> Iterator[meshdex.Collection]:
    """A data set with `deep` on. Only what has gone stale since the last run is computed again."""
    with meshdex.open(FILES / "deep" / name) as shapes:
        if not len(shapes):
            shapes.add([folder(name), folder("objects")] if name == "photos" else folder(name))
        report = shapes.reindex(deep=True)
        assert not report.failed, report.failed[:3]
        yield shapes


def show(title: str, result: MethodResult) -> None:
    scores = result.scores
    cells = " / ".join(f"{100 * score:.1f}" for score in (scores.nn, scores.ft, scores.st))
    print(f"| {title} | {len(result.queries)} | {cells} | DCG {100 * scores.dcg:.1f} |", flush=True)


def by_shape() -> None:
    for name, labels in (("psb-train", princeton_labels()), ("mcgill", "folders")):
        with described(name) as shapes:
            show(f"Shapes, {name}", shapes.evaluate(labels, methods="deep").methods["deep"])


def by_words() -> None:
    for name, labels in (("psb-train", princeton_labels()), ("mcgill", "folders")):
        with described(name) as shapes:
            show(
                f"Class names, {name}", shapes.evaluate(labels, queries="classes").methods["words"]
            )


def by_sketch() -> None:
    sketches = {
        path: label
        for drawn, label in SKETCHED_CLASSES.items()
        for path in (dataset("pictured") / "sketches" / drawn).glob("*.png")
    }
    with described("psb-train") as shapes:
        show("Sketches", shapes.evaluate(princeton_labels(), queries=sketches).methods["pictures"])


def by_picture() -> None:
    """NN is the share of pictures that bring their own model first."""
    for name in ("objects", "furniture", "graveyard", "thor"):
        with described(name) as shapes:
            run = shapes.evaluate(queries=thor_pictures() if name == "thor" else folder(name))
            show(f"Pictures, {name}, among {run.shapes}", run.methods["pictures"])


def by_photo() -> None:
    """Real photos of printed things, among those things' models and the 450 objects."""
    with (dataset("printed") / "pairs.csv").open(encoding="utf-8") as table:
        pairs = list(csv.DictReader(table))
    with described("photos") as shapes:
        photos = [dataset("printed") / "photos" / pair["photo"] for pair in pairs]
        answers = shapes.search_batch(photos, k=5)
    right = np.array(
        [
            [Path(hit.id).name in pair["models"].split(";") for hit in answer.hits]
            for pair, answer in zip(pairs, answers, strict=True)
        ]
    )
    kinds = np.array([pair["kind"] for pair in pairs])
    for kind in ("clear", "hard", "all"):
        rows = right if kind == "all" else right[kinds == kind]
        shares = f"first {rows[:, 0].mean():.1%}, in five {rows.any(axis=1).mean():.1%}"
        print(f"| Photos, {kind} | {len(rows)} | {shares} | |", flush=True)


def weak_fits() -> None:
    """How often nothing is said to fit: over a right first hit, and for a thing that is absent.

    The queries are the models' classes or file names. A hit is right if it has the query's words.
    """
    for name in ("psb-train", "objects", "furniture", "graveyard", "scans", "photos"):
        with described(name) as shapes:
            names = {each: Path(each).stem for each in shapes.ids()}
            if name == "psb-train":
                names = match_labels(read_labels(princeton_labels()), names).classes
            names = {each: _as_words(label) for each, label in names.items()}
            present = sorted(set(names.values()) - {""}) if name != "photos" else []
            wanted = map(str.strip, ABSENT.split(","))
            absent = [text for text in wanted if not any(text in each for each in names.values())]
            answers = [each.hits for each in shapes.search_batch(texts=present + absent)]
        weak = np.array([all(hit.weak for hit in hits) for hits in answers])
        right = [
            place
            for place, text in enumerate(present)
            if set(text.split()) <= set(names[answers[place][0].id].split())
        ]
        for title, some in ("right", weak[right]), ("absent", weak[len(present) :]):
            print(f"| Nothing fits, {name}, {title} | {len(some)} | {some.sum()} | |", flush=True)


def _as_words(name: str) -> str:
    """Turns lampRound_02 into "lamp round"."""
    return " ".join(re.findall("[A-Za-z][a-z]+", name)).lower()


PARTS = {
    "shapes": by_shape,
    "words": by_words,
    "sketches": by_sketch,
    "pictures": by_picture,
    "photos": by_photo,
    "weak": weak_fits,
}


def quality(parts: list[str]) -> None:
    print("| Queries | Count | NN / FT / ST | |\n|---|---|---|---|")
    for part in parts or PARTS:
        PARTS[part]()


def speed(meshes: int) -> None:
    """The two take turns, on one thread each. PyTorch is handed its inputs ready-made."""
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = pin_model(DEFAULT_MODEL)
    plain = transformers.SiglipModel.from_pretrained(model_file(model, CONFIG).parent).eval()

    def see(batches: list) -> None:
        for batch in batches:
            plain.vision_model(batch, interpolate_pos_encoding=True)

    files, pairs = mesh_files("psb-train"), []
    for mesh in map(load, [files[0], *files[:: len(files) // meshes][:meshes]]):
        pictures = views.pictures(posed := PosedMesh(mesh)) + views.large_pictures(posed)
        sizes = set(map(len, pictures))
        batches = [np.array([[2 * p - 1] * 3 for p in pictures if len(p) == s]) for s in sizes]
        ours = partial(describe_with, mesh, descriptors.ALL, "builtin", model)
        pairs.append((_seconds(see, list(map(torch.from_numpy, batches))), _seconds(ours)))
    print(f"On {network(model, 'vision').session.get_providers()[0]}, PyTorch {torch.__version__}")
    _compare("A shape, from its mesh; PyTorch on the same pictures", pairs[1:])

    tokeniser, pairs = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL), []
    with described("psb-train") as shapes:
        for text in _class_names()[: 1 + 2 * meshes]:
            numbers = tokeniser([text], padding="max_length", return_tensors="pt").input_ids
            ours = partial(shapes.search, text=text)
            pairs.append((_seconds(plain.text_model, numbers), _seconds(ours)))
    _compare("A whole search by words; PyTorch's text half alone", pairs[1:])


def scale(count: int) -> None:
    """Searches by words among many shapes blended from Princeton's, and among its own."""
    texts = _class_names()[::3]
    with described("psb-train") as shapes:
        model = shapes.status().deep_model
        print(f"Among {len(shapes):,} shapes: {_search_times(shapes, texts)}")
        classes = match_labels(read_labels(princeton_labels()), shapes.ids()).classes
    blender = Blender(FILES / "deep" / "psb-train", BLENDED + BLENDED_LOOKS)
    with tempfile.TemporaryDirectory() as db:
        with closing(open_database(Settings(db=db))) as database:
            collections.update(database.catalog, 1, deep_model=model)
            blender.fill(database, count)
            upkeep.prepare(database.replica(1), WORDS.index)
        with meshdex.open(db) as shapes:
            print(f"Among {count:,} shapes: {_search_times(shapes, texts)}")
            origins = [classes[each].replace("_", " ") for each in blender.origins]
            for exact in (False, True):
                right = [
                    origins[int(Path(hit.id).stem[-7:])] == text
                    for text in texts
                    for hit in shapes.search(text=text, exact=exact)
                ]
                print(f"Hits blended from the class named, exact={exact}: {np.mean(right):.1%}")


def _class_names() -> list[str]:
    return sorted({name.replace("_", " ") for name in read_labels(princeton_labels()).values()})


def _search_times(shapes: meshdex.Collection, texts: list[str]) -> str:
    shapes.search(text=texts[0])
    taken = [1000 * _seconds(partial(shapes.search, text=text)) for text in texts]
    return f"median {np.median(taken):.0f} ms, longest {max(taken):.0f} ms"


def _compare(title: str, pairs: list[tuple[float, float]]) -> None:
    theirs, ours = 1000 * np.mean(pairs, axis=0)
    print(f"{title}, mean of {len(pairs)}: {ours:.0f} and {theirs:.0f} ms, {theirs / ours:.1f}×")


def _seconds(call: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for run in (quality, speed, scale):
        commands.add_parser(run.__name__).set_defaults(run=run)
    commands.choices["quality"].add_argument("parts", nargs="*")
    commands.choices["speed"].add_argument("--meshes", type=int, default=20)
    commands.choices["scale"].add_argument("--shapes", dest="count", type=int, default=100_000)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
