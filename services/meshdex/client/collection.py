"""The Python API: one class, for a database in this process or on a server."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from dataclasses import replace as changed
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from meshdex import sources, submission
from meshdex.client.arguments import AddArguments, JobArguments, Queries, SearchArguments
from meshdex.client.inputs import ModelLike, PathLike, is_pair, model_file, search_query, shape_ref
from meshdex.client.jobs import Evaluations, Jobs, Labels
from meshdex.client.notebook import Gallery, caption_hit
from meshdex.client.surveys import findings
from meshdex.client.sync import Folders, SyncReport, sync
from meshdex.client.watch import watch
from meshdex.messages import AddReport, Part, SearchRequest, SearchResult, ShapePage, ShapeRef
from meshdex.service import Service
from meshdex.submission import Incoming, Progress
from meshdex_index.chunking import chunks
from meshdex_index.families.values import FamiliesPlan, Family, Suggestion, SuggestionsPlan
from meshdex_index.filters.language import plain_filter
from meshdex_index.metadata import as_json, storable
from meshdex_index.quality.results import Evaluation
from meshdex_index.search.options import check_options
from meshdex_index.values import (
    AddOptions,
    DuplicateGroup,
    DuplicatesPlan,
    EvaluationPlan,
    FileEntry,
    Filter,
    Hit,
    Json,
    RemovedShape,
    SearchOptions,
    Shape,
    Status,
)
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.errors import AccessError, InputError, NotFoundError
from meshdex_shapes.readers.formats import millimetres_per
from meshdex_workers.sandbox.model_inputs import ModelFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SEARCHES_PER_CALL = 32


def _as_list(values: Any) -> list[Any]:
    """One value, or several, as a list."""
    one = isinstance(values, str | bytes | os.PathLike) or not isinstance(values, Iterable)
    return [values] if one or is_pair(values) else list(values)


class Collection:
    """A named set of shapes, from `meshdex.open` or `meshdex.connect`. Threads may share it."""

    def __init__(self, service: Service, name: str, origin: str = "") -> None:
        """`origin` tells this machine's paths from other clients' on a shared server."""
        self.name = name
        self.jobs = Jobs(service, name)
        self.evaluations = Evaluations(service, name)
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
            units: Of files whose format declares none, such as "in".
            replace: Let other content take over an id that exists.
            parts: Also index each distinct body of a file.
            renderer, deep, deep_model: As in `reindex`.
            wait: If false, return once the files are safely stored.
        """
        metadata = as_json(metadata)
        id = id if id is None else storable(id)
        millimetres_per(units)
        given = _as_list(models)
        paths = [os.fspath(model) for model in given if isinstance(model, str | os.PathLike)]
        uploads = [model for model in given if not isinstance(model, str | os.PathLike)]
        if not id and not all(isinstance(model, ModelFile) for model in uploads):
            model_file(uploads[0])
            raise InputError("a mesh has no name: give it an id")
        files = (model_file(model, units) for model in uploads)
        found: Iterable[Incoming] = chain(
            (FileEntry(prefix + f.name, f.name, f.content, units=f.units or None) for f in files),
            self._scan(paths, prefix),
        )
        if id:
            found = [_with_id(found, prefix + id)]
        options = _add_options(replace, parts, renderer, deep, deep_model)
        return self._submit(found, metadata, units, options, wait, progress)

    def add_on_server(
        self,
        paths: str | Sequence[str],
        *,
        prefix: str = "",
        wait: bool = True,
        **options: Unpack[JobArguments],
    ) -> AddReport:
        """Like `add`, but the server reads the paths, which must be under one of its roots."""
        listed = _as_list(paths)
        return self._service.add(self.name, [], listed, prefix, _add_options(**options), not wait)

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
        """What is kept of the shapes that a sync removed in the last 30 days."""
        page = self._service.list_removed(self.name, "", 1000)
        yield from page.shapes
        while page.next:
            page = self._service.list_removed(self.name, page.next, 1000)
            yield from page.shapes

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
    ) -> list[Hit]:
        """The shapes most like `query`, or like the stored shape `id`, which is left out.

        With `deep` on, `query` may be a picture or a sketch, or `text` may say what to find.
        `units` are those of a query whose format declares none. `SearchOptions` explains the rest.
        """
        request = self._request(_fields_of(SearchOptions, locals()))
        hits = self._service.search(request(**search_query(query, id, text, units)))
        return Gallery(hits, self.thumbnail, caption_hit)

    def search_batch(
        self,
        queries: Iterable[ModelLike] = (),
        *,
        ids: Iterable[str] = (),
        texts: Iterable[str] = (),
        units: str | None = None,
        **options: Unpack[SearchArguments],
    ) -> list[SearchResult]:
        """`search` for each of `queries`, then `ids`, then `texts`. A bad one gets an `error`."""
        request = self._request(options)
        asked: list[tuple[Any, Any, Any]] = [(query, None, None) for query in _as_list(queries)]
        asked += [(None, shape_id, None) for shape_id in _as_list(ids)]
        asked += [(None, None, text) for text in _as_list(texts)]
        results = []
        for start in range(0, len(asked), _SEARCHES_PER_CALL):
            run: list[SearchRequest | SearchResult] = []
            for query in asked[start : start + _SEARCHES_PER_CALL]:
                try:
                    run.append(request(**search_query(*query, units)))
                except (InputError, NotFoundError) as error:
                    run.append(SearchResult([], str(error)))
            answers = iter(
                self._service.search_batch([r for r in run if isinstance(r, SearchRequest)])
            )
            results += [r if isinstance(r, SearchResult) else next(answers) for r in run]
        return results

    def compare(self, first: ModelLike, second: ModelLike) -> Comparison:
        """Align two shapes and say how they differ. A string that names no file is an id."""
        return self._service.compare(self.name, self._either(first), self._either(second))

    def comparison_picture(self, first: ModelLike, second: ModelLike) -> bytes:
        """A PNG of both surfaces, coloured by their distance from the other."""
        return self._service.draw_comparison(self.name, self._either(first), self._either(second))

    def duplicates(
        self,
        *,
        rescaled: bool = False,
        mirrored: bool = False,
        near_variants: bool = False,
        contained: bool = False,
        where: Filter | None = None,
        against: str = "",
        progress: Progress | None = None,
    ) -> list[DuplicateGroup]:
        """Groups of identical files and same shapes, and of the other kinds asked for.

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
        plan = DuplicatesPlan(tuple(include), plain_filter(where), against)
        try:
            job = self._service.start_duplicates(self.name, plan)
        except AccessError:
            return self._service.find_duplicates(self.name, include, plan.where, against)
        return findings(self._service, job, self._service.list_duplicates, progress)

    def last_duplicates(self) -> list[DuplicateGroup]:
        """What the latest `duplicates` found. The shapes may have changed since."""
        latest = self._service.list_duplicates(self.name, "", 0, 1).job
        return findings(self._service, latest, self._service.list_duplicates, None)

    def find_parts(
        self,
        assembly: ModelLike | None = None,
        *,
        id: str | None = None,
        units: str | None = None,
        where: Filter | None = None,
    ) -> list[Part]:
        """Each distinct body of a model or a stored shape, and whether it is stored already."""
        asked = shape_ref(assembly, id, units)
        return self._service.find_parts(self.name, asked, plain_filter(where))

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
        """Write suggested values where the key is still missing, and say how many that was."""
        runs = chunks(_as_list(suggestions), 1000)
        return sum(self._service.accept_suggestions(self.name, run) for run in runs)

    def get(self, id: str) -> Shape:
        return self._service.get_shape(self.name, storable(id))

    def get_many(self, ids: Iterable[str]) -> list[Shape]:
        """The shapes of `ids` in their order, a thousand to a call. Each must exist."""
        runs = chunks(map(storable, _as_list(ids)), 1000)
        return [shape for run in runs for shape in self._service.get_shapes(self.name, run)]

    def update(self, id: str, metadata: Json, *, replace: bool = False) -> Shape:
        """Set these metadata keys; None deletes one. Others stay, unless `replace`."""
        return self._service.update_shape(self.name, storable(id), as_json(metadata), bool(replace))

    def remove(self, ids: str | Iterable[str], *, missing_ok: bool = False) -> int:
        """Remove shapes and their bodies, and say how many. An unknown id stops the whole call."""
        return self._service.remove_shapes(
            self.name, list(map(storable, _as_list(ids))), missing_ok
        )

    def find(self, words: str = "", *, where: Filter | None = None) -> Iterator[Shape]:
        """The shapes that pass `where` and have every word, in order of id.

        A word may be in the id, the name or the metadata, in any case and within a longer word.
        """

        def onwards(page: ShapePage) -> Iterator[Shape]:
            yield from page.shapes
            while page.next:
                page = self.page(page.next, 1000, words=words, where=where)
                yield from page.shapes

        return onwards(self.page("", 1000, words=words, where=where))

    def page(
        self, after: str = "", limit: int = 100, *, words: str = "", where: Filter | None = None
    ) -> ShapePage:
        """Up to 1,000 shapes in order of id. `words` and `where` are as in `find`."""
        if not (words or where):
            return self._service.list_shapes(self.name, after, limit)
        asked = storable(words), plain_filter(where)
        return self._service.find_shapes(self.name, *asked, after, limit)

    def ids(self) -> list[str]:
        pages = [self._service.list_ids(self.name, "", 1000)]
        while pages[-1].next:
            pages.append(self._service.list_ids(self.name, pages[-1].next, 1000))
        return [shape_id for page in pages for shape_id in page.ids]

    def file(self, id: str) -> ModelFile:
        """The original file's name and content."""
        return self._service.get_file(self.name, storable(id))

    def extract(self, id: str, format: str = "stl") -> ModelFile:
        """A shape, such as one body of an assembly, as an "stl", "ply" or "obj" file of its own."""
        return self._service.extract_shape(self.name, shape_ref(None, id), format)

    def vectors(
        self, *, where: Filter | None = None, method: str = "best"
    ) -> "tuple[list[str], NDArray[np.float32]]":
        """The ids in order, and an (n, d) array of unit rows whose cosine follows likeness."""
        from meshdex.client.exporting import gather_vectors

        return gather_vectors(self._service, self.name, plain_filter(where), method, lambda s: s.id)

    def embed(
        self, model: ModelLike | None = None, *, id: str | None = None, method: str = "best"
    ) -> "NDArray[np.float32]":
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
    ) -> int:
        """Write ids, facts, metadata and vectors as .npz, .parquet or .csv, and count the rows."""
        from meshdex.client.exporting import gather_vectors
        from meshdex.reports.tables import table_writer

        write, where = table_writer(Path(path).suffix.lower()), plain_filter(where)
        if vectors:
            found, array = gather_vectors(self._service, self.name, where, method, lambda s: s)
        else:
            found, array = list(self.find(where=where)), None
        write_atomically([(Path(path), write(found, array))])
        return len(found)

    def thumbnail(
        self, id: str | None = None, size: int = 256, *, model: ModelLike | None = None
    ) -> bytes:
        """A shaded PNG of a stored shape, or of any model."""
        return self._service.get_thumbnail(self.name, shape_ref(model, id), size)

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
    ) -> Evaluation:
        """Measure and store the quality of searches; with no labels, their robustness.

        `labels` is a .cla or CSV file, a mapping of id to class, "folders", or a metadata key.
        `queries` are words and pictures to search with, each with the class or the id that it
        should find: a mapping, a CSV file, a folder of pictures, or "classes" for their names.
        `EvaluationPlan` explains the rest.
        """
        job = self.evaluations.start(**_fields_of(EvaluationPlan, locals()))
        for failure in self.jobs.wait(job.id).failed:
            raise InputError(failure.reason)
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
        job = self._service.reindex(
            self.name, _add_options(False, False, renderer, deep, deep_model)
        )
        return self.jobs.wait(job.id, progress) if wait else submission.report(self._service, job)

    def status(self) -> Status:
        return self._service.get_status(self.name)

    def collections(self) -> list[str]:
        """The names of all collections in this database."""
        return self._service.list_collections()

    def drop(self) -> None:
        """Delete this collection with all of its shapes, jobs and evaluations."""
        self._service.drop_collection(self.name)

    def close(self) -> None:
        self._service.close()

    def __len__(self) -> int:
        return self._service.count_shapes(self.name)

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
        def add(found: Iterable[Incoming]) -> AddReport:
            return self._submit(found, values, units, job_options, wait, progress)

        values, job_options = as_json(metadata), _add_options(**options)
        millimetres_per(units)
        paths = [os.fspath(folder) for folder in _as_list(folders)]
        return Folders(paths, prefix, self._origin, self._service, self.name, self, self._scan, add)

    def _submit(
        self,
        found: Iterable[Incoming],
        metadata: Json,
        units: str | None,
        options: AddOptions,
        wait: bool,
        progress: Progress | None,
    ) -> AddReport:
        incoming = (_with_defaults(each, metadata, units) for each in found)
        job = submission.submit(self._service, self.name, incoming, options, progress)
        return self.jobs.wait(job.id, progress) if wait else submission.report(self._service, job)

    def _scan(self, paths: Sequence[str], prefix: str) -> Iterator[Incoming]:
        def placed(found: Any) -> Any:
            here = self._origin and "://" not in found.location
            return changed(found, location=self._origin + found.location) if here else found

        return map(placed, sources.scan(paths, prefix))

    def _request(self, options: Mapping[str, Any]) -> Callable[..., SearchRequest]:
        given = _plain(options)
        if "where" in given:
            given["where"] = plain_filter(given["where"])
        for marked in given.keys() & {"good", "bad"}:
            given[marked] = tuple(map(storable, _as_list(given[marked])))
        check_options(SearchOptions(**given))
        return lambda **query: SearchRequest(collection=self.name, **query, **given)

    def _either(self, shape: ModelLike) -> ShapeRef:
        if isinstance(shape, str) and not os.path.isfile(shape) and "://" not in shape:  # noqa: PTH113
            return ShapeRef(id=storable(shape))
        return shape_ref(shape, None)


def _fields_of(options: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a call's arguments that are fields of a dataclass."""
    return {each.name: arguments[each.name] for each in fields(options) if each.name in arguments}


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, with NumPy's values as Python's."""
    given = {name: value for name, value in options.items() if value is not None}
    return {name: v.tolist() if hasattr(v, "tolist") else v for name, v in given.items()}


def _add_options(
    replace: bool = False,
    parts: bool = False,
    renderer: str = "",
    deep: bool = False,
    deep_model: PathLike = "",
) -> AddOptions:
    network = os.fspath(deep_model or (DEFAULT_MODEL if deep else ""))
    return AddOptions(bool(replace), bool(parts), renderer or "", network)


def _with_id(found: Iterable[Incoming], shape_id: str) -> Incoming:
    models = (each for each in found if not isinstance(each, sources.Skipped))
    first, second = next(models, None), next(models, None)
    if first is None or second is not None:
        raise InputError("an id names exactly one model: use a prefix for several")
    if isinstance(first, sources.Rejected):
        return changed(first, id=shape_id)
    return changed(first, id=shape_id, explicit_id=True)


def _with_defaults(found: Incoming, metadata: Json | None, units: str | None) -> Incoming:
    if not isinstance(found, FileEntry | sources.Source) or not (metadata or units):
        return found
    merged = {**(metadata or {}), **(found.metadata or {})}
    return changed(found, metadata=merged, units=found.units or units)
