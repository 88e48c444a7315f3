"""What the page needs beyond the `Service`. A read-only key allows all of it."""

from dataclasses import dataclass
from typing import cast

from meshdex.client.collection import Collection
from meshdex.client.jobs import Evaluations
from meshdex.engine import Engine
from meshdex.messages import ShapeRef
from meshdex.server.web import surfaces
from meshdex.server.web.surfaces import Deviation, Surface
from meshdex.service import Service, for_any_key
from meshdex.sources.names import ARCHIVES, Role, as_id, is_clutter, role_of, why_unsupported
from meshdex.tidying.values import TidyPlan
from meshdex_index import callers
from meshdex_index.quality.results import MEASURE_NAMES, WATCHED_MEASURES
from meshdex_index.values import DuplicateGroup, Failure, Filter
from meshdex_shapes import deep, pictures
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.errors import InputError, NotFoundError
from meshdex_shapes.limits import MAX_FILE_BYTES
from meshdex_shapes.readers.formats import FORMATS
from meshdex_shapes.readers.side_files import self_contained
from meshdex_shapes.readers.usd_paths import named_files
from meshdex_workers import cancellation, cores
from meshdex_workers.sandbox.model_inputs import ModelArrays, ModelFile

THUMBNAIL_PIXELS = 320
_MOST_PLACED = 32


@dataclass(frozen=True)
class About:
    """What this server offers to this caller."""

    has_keys: bool
    may_write: bool
    is_operator: bool
    reach: list[str]  # of a limited key
    suffixes: list[str]
    max_file_bytes: int
    measures: dict[str, str]
    picture_suffixes: tuple[str, ...] = pictures.SUFFIXES
    deep_model: str = deep.DEFAULT_MODEL


@dataclass(frozen=True)
class Sorted:
    """`models` are the places of models and archives. Paths in neither list are clutter."""

    models: list[int]
    rejected: list[Failure]


@dataclass(frozen=True)
class Placed:
    """A hit's id and transform."""

    id: str
    transform: list[float]


def about(has_keys: bool) -> About:
    caller = callers.current()
    rights = caller.may_write, caller.is_operator, sorted(caller.collections)
    measures = {measure: MEASURE_NAMES[measure] for measure in WATCHED_MEASURES}
    return About(has_keys, *rights, list(FORMATS), MAX_FILE_BYTES, measures)


class PageCalls:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def list_methods(self, collection: str) -> list[str]:
        """Those that are on for the collection. None is, if it does not exist yet."""
        from meshdex_index.search.methods import METHODS

        try:
            record = self._engine.collection(collection)
        except NotFoundError:
            return []
        return [name for name, method in METHODS.items() if method.is_offered(record)]

    def draw_turned(self, collection: str, id: str, like: ModelArrays) -> bytes | None:
        model = self._engine.model(collection, ShapeRef(id))
        with cores.turn(cores.Urgency.SHORT):
            return self._engine.in_sandbox(surfaces.turned_thumbnail, model, like, THUMBNAIL_PIXELS)

    def get_surface(self, collection: str, shape: ShapeRef) -> Surface:
        with cores.turn(cores.Urgency.SHORT):
            return self._engine.in_sandbox(
                surfaces.surface_of, self._engine.model(collection, shape)
            )

    def get_deviation(
        self, collection: str, first: ShapeRef, second: ShapeRef, comparison: Comparison
    ) -> Deviation:
        """`comparison` is what `compare` said of the same two shapes."""
        models = [self._engine.model(collection, shape) for shape in (first, second)]
        return self._engine.in_sandbox(surfaces.deviation_of, *models, comparison)

    def get_scene(self, collection: str, shape: ShapeRef, placed: list[Placed]) -> Surface:
        """The point cloud `shape`, with some of its hits where they stand."""
        from meshdex.server.web.scenes import scene_of

        if not 0 < len(placed) <= _MOST_PLACED:
            raise InputError(f"a scene holds from 1 to {_MOST_PLACED} shapes")
        models = [(self._engine.model(collection, ShapeRef(p.id)), p.transform) for p in placed]
        return self._engine.in_sandbox(scene_of, self._engine.model(collection, shape), models)

    def get_report(self, collection: str, number: int) -> ModelFile:
        evaluations = Evaluations(cast(Service, self._engine), collection)
        run = evaluations.get(number)
        return ModelFile(f"evaluation-{run.number}.html", evaluations.report(run).encode())

    def get_table(self, collection: str, words: str, where: Filter | None) -> ModelFile:
        """What `find` gives, as CSV."""
        from meshdex.reports.tables import table_writer

        found = []
        for shape in self._collection(collection).find(words, where=where):
            cancellation.current().check()
            found.append(shape)
        return ModelFile(f"{collection or 'default'}.csv", table_writer(".csv")(found, None))

    @for_any_key
    def get_duplicates_table(self, groups: list[DuplicateGroup]) -> ModelFile:
        from meshdex.reports.duplicates import HEADINGS, table_rows
        from meshdex.reports.tables import csv_bytes

        return ModelFile("duplicates.csv", csv_bytes([HEADINGS, *table_rows(groups)]))

    @for_any_key
    def get_plan_table(self, plan: TidyPlan) -> ModelFile:
        return ModelFile("plan.csv", plan.as_csv())

    def get_duplicates_report(self, collection: str, groups: list[DuplicateGroup]) -> ModelFile:
        from meshdex.reports.duplicates import report_from

        is_against = any(group.against for group in groups)
        plan = None if is_against else self._engine.plan_tidy(collection, groups)
        page = report_from(cast(Service, self._engine), collection, groups, plan)
        return ModelFile("duplicates.html", page.encode())

    @for_any_key
    def list_usd_files(self, file: ModelFile) -> list[str]:
        """The paths, from its folder, of the USD files that a USD file mentions."""
        return named_files("", file.content)

    @for_any_key
    def pack_model(self, file: ModelFile, buffers: list[ModelFile]) -> ModelFile:
        """A model and its side files, named by their paths from its folder, as one file."""
        contents = {buffer.name: buffer.content for buffer in buffers}

        def read_side_file(path: str) -> bytes:
            if path not in contents:
                raise FileNotFoundError("it was not chosen")
            return contents[path]

        return ModelFile(file.name, self_contained(file.name, file.content, read_side_file))

    def find_namesakes(self, collection: str, names: list[str]) -> list[list[str]]:
        """For each name that is not itself an id, the ids of the files that have it."""

        def namesakes(name: str) -> list[str]:
            ids = [shape.id for shape in self._collection(collection).find(name)]
            return [] if name in ids else [each for each in ids if each.endswith(f"/{name}")]

        return [namesakes(as_id(name)) for name in names]

    @for_any_key
    def sort_files(self, paths: list[str]) -> Sorted:
        """Which of the files that a user chose are worth uploading, by their names alone."""
        result = Sorted([], [])
        for place, path in enumerate(paths):
            role, is_in_folder = role_of(path), "/" in path
            if is_clutter(path):
                continue
            if role in (Role.MODEL, *ARCHIVES):
                result.models.append(place)
            elif role is Role.UNSUPPORTED or not is_in_folder:
                result.rejected.append(Failure(path, why_unsupported(path), unsupported=True))
        return result

    def _collection(self, name: str) -> Collection:
        return Collection(cast(Service, self._engine), name)
