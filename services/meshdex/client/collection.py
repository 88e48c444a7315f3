"""The Python API: one class, for a database in this process or on a server."""

import os
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from meshdex import submission
from meshdex.client.adding import Adder, add_options
from meshdex.client.arguments import AddArguments, JobArguments, Queries, SearchArguments, Tally
from meshdex.client.inputs import (
    ModelLike,
    PathLike,
    as_list,
    model_or_id,
    search_query,
    shape_ref,
)
from meshdex.client.jobs import Evaluations, Jobs, Labels
from meshdex.client.keys import Keys
from meshdex.client.notebook import Gallery, caption_group, caption_hit
from meshdex.client.searching import search_each, search_options
from meshdex.client.surveys import findings, finish
from meshdex.client.sync import Folders, SyncReport, sync
from meshdex.client.watch import watch
from meshdex.messages import AddReport, Part, SearchRequest, SearchResult, ShapePage
from meshdex.pages import PAGE_SIZE, every_page
from meshdex.service import Service
from meshdex.submission import Progress
from meshdex.tidying.values import TidyPlan, TidyReport, read_steps
from meshdex_index.admin_values import Usage, Write
from meshdex_index.chunking import chunks
from meshdex_index.families.values import (
    Accepted,
    FamiliesPlan,
    Family,
    Suggestion,
    SuggestionsPlan,
)
from meshdex_index.filters.language import plain_filter
from meshdex_index.metadata import as_json, storable
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import (
    DuplicateGroup,
    DuplicatesPlan,
    EvaluationPlan,
    Filter,
    Hit,
    Json,
    RemovedShape,
    SearchOptions,
    Shape,
    Status,
)
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.errors import AccessError, NotFoundError
from meshdex_shapes.features.values import Features
from meshdex_workers.sandbox.model_inputs import ModelFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Collection:
    """A named set of shapes, from `meshdex.open` or `meshdex.connect`. Threads may share it."""

    def __init__(self, service: Service, name: str, origin: str = "") -> None:
        """`origin` tells this machine's paths from other clients' on a shared server."""
        self.name = name
        self.jobs = Jobs(service, name)
        self.evaluations = Evaluations(service, name)
        self.keys = Keys(service)
        self._service = service
        self._origin = origin

    def add(
        self,
        models: ModelLike | Iterable[ModelLike],
        *,
        id: str | None = None,
        prefix: str = "",
        metadata: Json | None = None,
        units: str | None = None,
        replace: bool = False,
        parts: bool = False,
        renderer: str = "",
        deep: bool = False,
        deep_model: PathLike = "",
        wait: bool = True,
        progress: Progress | None = None,
    ) -> AddReport:
        """Index files, folders, archives, manifests, URLs or meshes. A bad file stops no other.

        Args:
            id: For a single model. A mesh must have one.
            prefix: Put before each id.
            metadata: Set on every shape; a manifest's own values win.
            units: Of files whose format declares none, such as "in". They stay with the shape.
            replace: Let other content or other units take over an id that exists.
            parts: Also index each distinct body of a file.
            renderer, deep, deep_model: As in `reindex`.
            wait: If false, return once the files are safely stored.
        """
        options = add_options(replace, parts, renderer, deep, deep_model)
        adder = Adder(self._service, self.name, self._origin, metadata, units, options, progress)
        return adder.submit(adder.find(models, prefix, id), wait)

    def add_on_server(
        self,
        paths: str | Sequence[str],
        *,
        prefix: str = "",
        wait: bool = True,
        **options: Unpack[JobArguments],
    ) -> AddReport:
        """Like `add`, but the server reads the paths, which must be under one of its roots."""
        listed = as_list(paths)
        return self._service.add(self.name, [], listed, prefix, add_options(**options), not wait)

    def sync(
        self,
        folders: PathLike | Iterable[PathLike],
        *,
        dry_run: bool = False,
        force: bool = False,
        **adding: Unpack[AddArguments],
    ) -> SyncReport:
        """Like `add`, and also follow deletions and renames. Metadata follows its file.

        Raises ConflictError, unless `force`, if so much has gone that a drive may be unmounted.
        """
        return sync(self._folders(folders, **adding), dry_run, force)

    def watch(
        self,
        folders: PathLike | Iterable[PathLike],
        *,
        sync: bool = False,
        stop: threading.Event | None = None,
        **adding: Unpack[AddArguments],
    ) -> Iterator[SyncReport]:
        """Add `folders`, then report after each change until the event `stop` is set."""
        return watch(self._folders(folders, **adding), sync, stop or threading.Event())

    def removed(self) -> Iterator[RemovedShape]:
        """The metadata of the files that a sync removed in the last 30 days, and of lost bodies."""
        pages = every_page(partial(self._service.list_removed, self.name))
        return (shape for page in pages for shape in page.shapes)

    def versions(self, id: str) -> list[RemovedShape]:
        """The files that a shape had in the last 30 days, the latest first."""
        return self._service.list_versions(self.name, storable(id))

    def revert(self, id: str, key: str = "", *, progress: Progress | None = None) -> AddReport:
        """Bring back the latest of a shape's `versions`, or the one with this `key`.

        The shape keeps its metadata, and its present file becomes an earlier version.
        """
        job = self._service.revert_shape(self.name, storable(id), storable(key))
        return self.jobs.wait(job.id, progress)

    def purge(self, ids: str | Iterable[str] = (), *, everything: bool = False) -> int:
        """Delete entries of `removed` and `versions` for good, by id or key, and say how many."""
        named = list(map(storable, as_list(ids)))
        return self._service.purge_shapes(self.name, named, bool(everything))

    def search(
        self,
        query: ModelLike | None = None,
        *,
        id: str | None = None,
        text: str | None = None,
        units: str | None = None,
        k: int = 10,
        method: str = "best",
        rerank: bool = False,
        exact: bool = False,
        where: Filter | None = None,
        size_within: float | None = None,
        min_similarity: float = 0.0,
        good: str | Iterable[str] = (),
        bad: str | Iterable[str] = (),
        match: str = "",
        verify: bool = False,
        distinct: bool = False,
        collections: str | Iterable[str] | None = None,
        holes: Iterable[int] = (),
        box: Iterable[float] = (),
    ) -> list[Hit]:
        """The shapes most like `query`, or like the stored shape `id`, which is left out.

        Every filter applies before the best `k` are chosen.

        Args:
            query: A path, a `ModelFile`, a mesh or a point cloud. With `deep` on, it may also be a
                picture or a sketch.
            id: A stored shape to search with, in place of `query`.
            text: Words that say what to find, in place of `query`. This needs `deep`, unless the
                match is "holes" and they describe holes, such as "4 M3 on a 31 square".
            units: Those of a query whose format declares none, such as "mm" or "in".
            k: How many hits to return.
            method: "best", "deep", or one of the papers' methods, such as "d2" or "octree".
            rerank: For the papers' methods: blend the octree's similarity into the best hits.
            exact: For "best" and "deep": look at every shape, however large the collection.
            where: A filter such as "grams=5..20" or {"material": "pla"}, or a list of them.
            size_within: Only shapes whose real size is within this fraction of the query's.
            min_similarity: Only hits whose `similarity`, from 0 to 1, is at least this.
            good: Ids of shapes that the hits should be more like. They are left out of the hits.
            bad: Ids of shapes that the hits should be less like. They are left out too.
            match: "whole" for shapes like the query; "part" for those of which it is a piece or a
                scan; "contents" for those that lie in it; "any" for those of which it is an
                altered copy, a part or a holder; or "holes" for those with its holes in the same
                places. The default is "whole", or "part" for a point cloud.
            verify: Compare each hit with the query, which gives it a `verdict` and puts true copies
                first. This takes far longer than finding the hits.
            distinct: Leave out each hit that is a copy of a better one.
            collections: Search these in place of this one, or with "*" all that the key reaches.
                Each hit then names its `collection`.
            holes: With the match "holes": only these, by their places in the query's `features`.
            box: The part of a picture to search with: left, top, right and bottom, in pixels.
        """
        options = search_options(_fields_of(SearchOptions, locals()))
        asked = search_query(query, id, text, units)
        hits = self._service.search(SearchRequest(collection=self.name, **asked, **options))
        return Gallery(
            hits, self._labelled_thumbnail if collections else self.thumbnail, caption_hit
        )

    def search_batch(
        self,
        queries: Iterable[ModelLike] = (),
        *,
        ids: Iterable[str] = (),
        texts: Iterable[str] = (),
        units: str | None = None,
        progress: Tally | None = None,
        **options: Unpack[SearchArguments],
    ) -> list[SearchResult]:
        """`search` for each of `queries`, then `ids`, then `texts`. A bad one gets an `error`."""
        template = SearchRequest(collection=self.name, **search_options(options))
        asked: list[tuple[Any, Any, Any]] = [(query, None, None) for query in as_list(queries)]
        asked += [(None, shape_id, None) for shape_id in as_list(ids)]
        asked += [(None, None, text) for text in as_list(texts)]
        return _gather(search_each(self._service, template, asked, units), progress)

    def features(
        self, id: str | None = None, *, model: ModelLike | None = None, units: str | None = None
    ) -> Features:
        """The holes, shafts and patterns of a stored shape, or of any model."""
        return self._service.get_features(self.name, shape_ref(model, id, units))

    def compare(self, first: ModelLike, second: ModelLike, *, tolerance: float = 0.0) -> Comparison:
        """Align two shapes and say how they differ. A string that names no file is an id.

        Differences of up to `tolerance` millimetres do not count.
        """
        pair = model_or_id(first), model_or_id(second)
        return self._service.compare(self.name, *pair, float(tolerance))

    def comparison_picture(
        self, first: ModelLike, second: ModelLike, *, tolerance: float = 0.0
    ) -> bytes:
        """A PNG of both surfaces, coloured by their distance from the other, with the changes."""
        pair = model_or_id(first), model_or_id(second)
        return self._service.draw_comparison(self.name, *pair, float(tolerance))

    def duplicates(
        self,
        *,
        rescaled: bool = False,
        mirrored: bool = False,
        near_variants: bool = False,
        contained: bool = False,
        tolerance: float = 0.0,
        where: Filter | None = None,
        against: str = "",
        progress: Progress | None = None,
    ) -> list[DuplicateGroup]:
        """Groups of identical files and same shapes, and of the other kinds asked for.

        `tolerance` adds shapes that lie within so many millimetres of all others in their group.
        `contained` adds a group for each file that holds other shapes, with that file first.
        With `against`, the name of another collection, each group is one shape of this collection
        followed by its copies in that one. With a read-only key there is no job, and no progress.
        """
        kinds = {
            "rescaled": rescaled,
            "mirrored": mirrored,
            "near variant": near_variants,
            "contained": contained,
        }
        include = [kind for kind, asked in kinds.items() if asked]
        plan = DuplicatesPlan(tuple(include), plain_filter(where), against, float(tolerance))
        try:
            job = self._service.start_duplicates(self.name, plan)
        except AccessError:
            found = self._service.find_duplicates(
                self.name, include, plan.where, against, plan.tolerance
            )
        else:
            found = findings(self._service, job, self._service.list_duplicates, progress)
        return Gallery(found, self.thumbnail, caption_group)

    def last_duplicates(self) -> list[DuplicateGroup]:
        """What the latest `duplicates` found, less the shapes that went or changed since."""
        latest = self._service.list_duplicates(self.name, "", 0, 1).job
        found = findings(self._service, latest, self._service.list_duplicates, None)
        return Gallery(found, self.thumbnail, caption_group)

    def plan_tidy(self, groups: Sequence[DuplicateGroup] | None = None) -> TidyPlan:
        """Which files, archives and folders can go, and which to keep. Nothing is changed.

        `groups` are those of `duplicates`, which is called if you give none.
        """
        from meshdex.tidying.planning import plan_tidy

        groups = self.duplicates() if groups is None else groups
        return plan_tidy(self._service, self.name, groups, self._origin)

    def tidy(
        self, plan: TidyPlan | PathLike, to: PathLike, *, progress: Tally | None = None
    ) -> TidyReport:
        """Move what a plan, or a saved one, lets go to the folder `to`. Nothing is deleted.

        Each file is checked first. Its metadata goes to its keeper, and its shape is removed.
        """
        from meshdex.tidying.moving import tidy

        steps = plan.steps if isinstance(plan, TidyPlan) else list(read_steps(Path(plan)))
        return tidy(self._service, self.name, self._origin, steps, to, progress)

    def undo_tidy(self, folder: PathLike, *, progress: Tally | None = None) -> TidyReport:
        """Bring back all that `tidy` moved to a folder, with its shapes and their metadata."""
        from meshdex.tidying.moving import undo

        return undo(self._service, self.name, self._origin, folder, progress)

    def duplicates_report(
        self, groups: Sequence[DuplicateGroup], plan: TidyPlan | None = None
    ) -> str:
        """One HTML page with the pictures, dimensions and changes of `groups`, and their plan."""
        from meshdex.reports.duplicates import report_from

        if plan is None and not any(group.against for group in groups):
            plan = self.plan_tidy(groups)
        return report_from(self._service, self.name, groups, plan)

    def find_parts(
        self,
        assembly: ModelLike | None = None,
        *,
        id: str | None = None,
        units: str | None = None,
        where: Filter | None = None,
        format: str = "",
    ) -> list[Part]:
        """Each distinct body of a model or a stored shape, and whether it is stored already.

        With a `format`, which is "stl", "ply" or "obj", each also comes as a `file`.
        """
        asked = shape_ref(assembly, id, units)
        return self._service.find_parts(self.name, asked, plain_filter(where), format)

    def families(
        self,
        *,
        where: Filter | None = None,
        method: str = "best",
        breadth: float = 1.0,
        progress: Progress | None = None,
    ) -> list[Family]:
        """Groups of like shapes, the largest first. Every shape is in one, if only on its own.

        A `breadth` above 1 gives fewer and looser families.
        """
        plan = FamiliesPlan(plain_filter(where), method, breadth)
        job = self._service.start_families(self.name, plan)
        found = findings(self._service, job, self._service.list_families, progress)
        return Gallery(found, self.thumbnail, lambda f: (f.typical, f"{len(f.ids):,} in all"))

    def suggest(
        self,
        key: str,
        *,
        where: Filter | None = None,
        method: str = "best",
        progress: Progress | None = None,
    ) -> list[Suggestion]:
        """A value for each shape that lacks this metadata key, the surest first. None is written.

        They come from the like shapes that have the key. `accept` writes them.
        """
        plan = SuggestionsPlan(storable(key), plain_filter(where), method)
        job = self._service.start_suggestions(self.name, plan)
        found = findings(self._service, job, self._service.list_suggestions, progress)
        return Gallery(found, self.thumbnail, lambda s: (s.id, f"{s.value}: {s.confidence:.0%}"))

    def accept(self, suggestions: Suggestion | Iterable[Suggestion]) -> int:
        """Write suggested values where the key is missing and the shape unchanged; count them."""
        runs, batch = chunks(as_list(suggestions), PAGE_SIZE), secrets.token_hex(8)
        return sum(self._service.accept_suggestions(self.name, run, batch) for run in runs)

    def accepted(self, key: str) -> list[Accepted]:
        """The values of this key that `accept` wrote and nobody has changed, the latest first."""
        return self._service.list_accepted(self.name, storable(key))

    def undo_accept(self, key: str, ids: str | Iterable[str] | None = None) -> int:
        """Take back the `accepted` values of these shapes, or of the last `accept`; count them."""
        if ids is None:
            written = self.accepted(key)
            ids = [each.id for each in written if each.batch == written[0].batch]
        runs = chunks(map(storable, as_list(ids)), PAGE_SIZE)
        return sum(self._service.undo_accepted(self.name, storable(key), run) for run in runs)

    def get(self, id: str) -> Shape:
        return self._service.get_shape(self.name, storable(id))

    def get_many(self, ids: Iterable[str]) -> list[Shape]:
        """The shapes of `ids` in their order, a thousand to a call. Each must exist."""
        runs = chunks(map(storable, as_list(ids)), PAGE_SIZE)
        return [shape for run in runs for shape in self._service.get_shapes(self.name, run)]

    def update(self, id: str, metadata: Json, *, replace: bool = False) -> Shape:
        """Set these metadata keys; None deletes one. Others stay, unless `replace`."""
        return self._service.update_shape(self.name, storable(id), as_json(metadata), bool(replace))

    def remove(self, ids: str | Iterable[str], *, missing_ok: bool = False) -> int:
        """Remove shapes and their bodies, and say how many. An unknown id stops the whole call."""
        return self._service.remove_shapes(self.name, list(map(storable, as_list(ids))), missing_ok)

    def find(self, words: str = "", *, where: Filter | None = None) -> Iterator[Shape]:
        """The shapes that pass `where` and have every word, in order of id.

        A word may be in the id, the name or the metadata, in any case and within a longer word.
        """
        pages = every_page(partial(self.page, words=words, where=where))
        return (shape for page in pages for shape in page.shapes)

    def count(self, words: str = "", *, where: Filter | None = None) -> int:
        """How many shapes `find` gives."""
        return self._service.count_shapes(self.name, storable(words), plain_filter(where))

    def metadata_keys(self) -> list[str]:
        """Every metadata key that some shape has, the most common first."""
        return self._service.list_metadata_keys(self.name)

    def page(
        self, after: str = "", limit: int = 100, *, words: str = "", where: Filter | None = None
    ) -> ShapePage:
        """Up to 1,000 shapes in order of id. `words` and `where` are as in `find`."""
        if not (words or where):
            return self._service.list_shapes(self.name, after, limit)
        asked = storable(words), plain_filter(where)
        return self._service.find_shapes(self.name, *asked, after, limit)

    def ids(self) -> list[str]:
        pages = every_page(partial(self._service.list_ids, self.name))
        return [shape_id for page in pages for shape_id in page.ids]

    def file(self, id: str) -> ModelFile:
        """The original file's name and content."""
        return self._service.get_file(self.name, storable(id))

    def extract(self, id: str, format: str = "stl") -> ModelFile:
        """A shape, such as one body of an assembly, as an "stl", "ply" or "obj" file of its own."""
        return self._service.extract_shape(self.name, shape_ref(None, id), format)

    def vectors(
        self, *, where: Filter | None = None, method: str = "best", progress: Tally | None = None
    ) -> tuple[list[str], NDArray[np.float32]]:
        """The ids in order, and an (n, d) array of unit rows whose cosine follows likeness."""
        from meshdex.client.exporting import gather_vectors

        where = plain_filter(where)
        return gather_vectors(self._service, self.name, where, method, lambda s: s.id, progress)

    def embed(
        self, model: ModelLike | None = None, *, id: str | None = None, method: str = "best"
    ) -> NDArray[np.float32]:
        """The (d,) vector of any model or of a stored shape, to go with those of `vectors`."""
        import numpy as np

        return np.array(self._service.embed(self.name, shape_ref(model, id), method), np.float32)

    def export(
        self,
        path: PathLike,
        *,
        where: Filter | None = None,
        method: str = "best",
        vectors: bool = True,
        progress: Tally | None = None,
    ) -> int:
        """Write ids, facts, metadata and vectors as .npz, .parquet or .csv, and count the rows."""
        from meshdex.client.exporting import gather_vectors
        from meshdex.reports.tables import table_writer

        write, where = table_writer(Path(path).suffix.lower()), plain_filter(where)
        if vectors:
            found, array = gather_vectors(
                self._service, self.name, where, method, lambda s: s, progress
            )
        else:
            found, array = _gather(self.find(where=where), progress), None
        write_atomically([(Path(path), write(found, array))])
        return len(found)

    def thumbnail(
        self,
        id: str | None = None,
        size: int = 256,
        *,
        model: ModelLike | None = None,
        collection: str = "",
    ) -> bytes:
        """A shaded PNG of any model, or of a shape in this or another `collection`."""
        return self._service.get_thumbnail(collection or self.name, shape_ref(model, id), size)

    def evaluate(
        self,
        labels: Labels = None,
        *,
        queries: Queries | None = None,
        methods: str | Iterable[str] = (),
        rerank: bool = False,
        sample: int = 0,
        seed: int = 0,
        screen: int = 32,
        b: float = 1.0,
        threshold: float = 0.02,
        costs: bool = False,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Measure and store the quality of searches; with no labels, their robustness.

        `labels` is a .cla or CSV file, a mapping of id to class, "folders", or a metadata key.
        `queries` are words and pictures to search with, each with the class or the id that it
        should find: a mapping, a CSV file, a folder of pictures, or "classes" for their names.
        `EvaluationPlan` explains the rest.
        """
        job = self.evaluations.start(**_fields_of(EvaluationPlan, locals()))
        finish(self._service, job, progress)
        return self.evaluations.get(job=job.id)

    def reindex(
        self,
        *,
        renderer: str = "",
        deep: bool = False,
        deep_model: PathLike = "",
        wait: bool = True,
        progress: Progress | None = None,
    ) -> AddReport:
        """Recompute, from the stored files, what is missing or older than this release.

        These stay with the collection: `renderer`, which is "builtin" or "pyrender"; and `deep`,
        which turns that method on, with the default model or with `deep_model`.
        """
        options = add_options(renderer=renderer, deep=deep, deep_model=deep_model)
        job = self._service.reindex(self.name, options)
        return self.jobs.wait(job.id, progress) if wait else submission.report(self._service, job)

    def status(self) -> Status:
        return self._service.get_status(self.name)

    def usage(self) -> Usage:
        """How many shapes and bytes this collection holds, and its limits."""
        return self._service.get_usage(self.name)

    def limit(self, *, shapes: int | None = None, bytes: int | None = None) -> Usage:
        """Set the most that this collection may hold. 0 lifts a limit, and None leaves it."""
        now = self.usage()
        shapes = now.max_shapes if shapes is None else shapes
        return self._service.set_limits(
            self.name, shapes, now.max_bytes if bytes is None else bytes
        )

    def history(self, *, collection: str = "", who: str = "", id: str = "") -> Iterator[Write]:
        """The whole database's writes of the last 90 days, the latest first.

        The arguments keep only those to one collection, by one key, or to one shape.
        """
        asked, before = (storable(collection), storable(who), storable(id)), 0
        while page := self._service.list_writes(*asked, before, PAGE_SIZE):
            yield from page
            before = page[-1].number

    def collections(self) -> list[str]:
        """The names of this database's collections, or of those that the key reaches."""
        return self._service.list_collections()

    def drop(self) -> None:
        """Delete this collection with all of its shapes, jobs and evaluations."""
        self._service.drop_collection(self.name)

    def close(self) -> None:
        self._service.close()

    def __repr__(self) -> str:
        return f"<meshdex.Collection {self.name!r}>"

    def __len__(self) -> int:
        return self.count()

    def __iter__(self) -> Iterator[Shape]:
        return self.find()

    def __contains__(self, id: str) -> bool:
        try:
            self.get(id)
        except NotFoundError:
            return False
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _labelled_thumbnail(self, label: str, size: int) -> bytes:
        collection, _, shape_id = label.partition(": ")
        return self.thumbnail(shape_id, size, collection=collection)

    def _folders(
        self,
        folders: PathLike | Iterable[PathLike],
        prefix: str = "",
        metadata: Json | None = None,
        units: str | None = None,
        progress: Progress | None = None,
        wait: bool = True,
        **options: Unpack[JobArguments],
    ) -> Folders:
        origin, service = self._origin, self._service
        adder = Adder(service, self.name, origin, metadata, units, add_options(**options), progress)
        paths = [os.fspath(folder) for folder in as_list(folders)]
        add = partial(adder.submit, wait=wait)
        return Folders(paths, prefix, origin, service, self.name, adder.scan, add)


def _fields_of(options: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a call's arguments that are fields of a dataclass."""
    return {each.name: arguments[each.name] for each in fields(options) if each.name in arguments}


def _gather(items: Iterable[Any], progress: Tally | None) -> list[Any]:
    gathered = []
    for item in items:
        gathered.append(item)
        if progress:
            progress(len(gathered))
    return gathered
