"""Turns what a caller hands to `add`, `sync` or `watch` into files, and sends them to a job."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from itertools import chain

from meshdex import sources, submission
from meshdex.client.inputs import ModelLike, PathLike, as_list, model_file
from meshdex.messages import AddReport
from meshdex.service import Service
from meshdex.sources.locations import with_origin
from meshdex.submission import Incoming, Progress
from meshdex_index.metadata import as_json, storable
from meshdex_index.values import AddOptions, FileEntry, Json
from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.errors import InputError
from meshdex_shapes.units import millimetres_per
from meshdex_workers.sandbox.model_inputs import ModelFile


def add_options(
    replace: bool = False,
    parts: bool = False,
    renderer: str = "",
    deep: bool = False,
    deep_model: PathLike = "",
) -> AddOptions:
    network = os.fspath(deep_model or (DEFAULT_MODEL if deep else ""))
    return AddOptions(bool(replace), bool(parts), renderer or "", network)


@dataclass(frozen=True)
class Adder:
    """The settings of one call that adds files.

    Attributes:
        origin: Goes before this machine's paths, on a shared server.
        metadata, units: For the files that come with none of their own.
    """

    service: Service
    collection: str
    origin: str
    metadata: Json | None
    units: str | None
    options: AddOptions
    progress: Progress | None

    def __post_init__(self) -> None:
        as_json(self.metadata)  # a mistake in either fails before any work
        millimetres_per(self.units)

    def find(
        self, models: ModelLike | Iterable[ModelLike], prefix: str, shape_id: str | None
    ) -> Iterable[Incoming]:
        """The files that `models` are or lead to. With `shape_id`, there must be just one."""
        given = as_list(models)
        paths = [os.fspath(model) for model in given if isinstance(model, str | os.PathLike)]
        uploads = [model for model in given if not isinstance(model, str | os.PathLike)]
        shape_id = "" if shape_id is None else storable(shape_id)
        if not shape_id and (nameless := [m for m in uploads if not isinstance(m, ModelFile)]):
            model_file(nameless[0])  # has a better message for what is no mesh at all
            raise InputError("a mesh has no name: give it an id")
        files = (model_file(model, self.units) for model in uploads)
        found = chain(
            (FileEntry(prefix + f.name, f.name, f.content, units=f.units or None) for f in files),
            self.scan(paths, prefix),
        )
        return [_with_id(found, prefix + shape_id)] if shape_id else found

    def scan(self, paths: Sequence[str], prefix: str) -> Iterator[Incoming]:
        return (
            changed(found, location=with_origin(self.origin, found.location))
            if self.origin
            else found
            for found in sources.scan(paths, prefix)
        )

    def submit(self, found: Iterable[Incoming], wait: bool = True) -> AddReport:
        metadata = as_json(self.metadata)
        incoming = (_with_defaults(each, metadata, self.units) for each in found)
        job = submission.submit(
            self.service, self.collection, incoming, self.options, self.progress
        )
        if wait:
            return submission.wait(self.service, job.id, self.progress)
        return submission.report(self.service, job)


def _with_id(found: Iterable[Incoming], shape_id: str) -> Incoming:
    models = (each for each in found if not isinstance(each, sources.Skipped))
    first, second = next(models, None), next(models, None)
    if first is None or second is not None:
        raise InputError("an id names exactly one model: use a prefix for several")
    if isinstance(first, sources.Rejected):
        return changed(first, id=shape_id)
    return changed(first, id=shape_id, explicit_id=True)


def _with_defaults(found: Incoming, metadata: Json, units: str | None) -> Incoming:
    if not isinstance(found, FileEntry | sources.Source) or not (metadata or units):
        return found
    return changed(found, metadata=metadata | (found.metadata or {}), units=found.units or units)
