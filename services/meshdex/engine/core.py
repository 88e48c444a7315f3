"""What all of the engine's calls share: the database, who does its jobs, and its models."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from meshdex.messages import ShapeRef
from meshdex_index import callers
from meshdex_index.catalog import collections, jobs, shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.values import Job
from meshdex_shapes.errors import InputError
from meshdex_workers import cores, sandbox
from meshdex_workers.runners.pool import LocalPool
from meshdex_workers.sandbox.model_inputs import Model, StoredModel

if TYPE_CHECKING:
    from meshdex_workers.runners.broker import Broker


class Core:
    def __init__(
        self, database: Database, serving: bool = False, roots: Sequence[str] | None = None
    ) -> None:
        """A serving engine works on every job, and reads paths for clients only under `roots`."""
        self.database = database
        self.catalog = database.catalog
        self.serving = serving
        self._roots = roots
        cores.set_count(database.settings.workers)
        if "://" in database.store.location:
            sandbox.share_store_credentials()
        self.runner: LocalPool | Broker
        if database.settings.broker:
            from meshdex_workers.runners import broker

            self.runner = broker.Broker(database)
        else:
            self.runner = LocalPool(database, every_job=serving)

    def close(self) -> None:
        self.runner.close()
        self.database.close()

    @property
    def roots(self) -> Sequence[str] | None:
        """The server's own files are shared by all collections, so a limited key has none."""
        return () if callers.current().is_limited else self._roots

    def collection(self, name: str) -> CollectionRecord:
        return collections.find(self.catalog, name)

    def _announce(self, job_id: str) -> Job:
        """Tell the pool or the broker that a job has work, and return its present state."""
        job = jobs.get(self.catalog, job_id)
        for waiting in jobs.with_work(self.catalog):
            if waiting.id in (job.id, job.follow_up):
                self.runner.announce(waiting.id, waiting.kind)
        return job

    def model(self, collection: str, shape: ShapeRef) -> Model:
        if sum(map(bool, (shape.id, shape.file, shape.mesh))) != 1:
            raise InputError("name one shape: give an id, a file or a mesh")
        if given := shape.file or shape.mesh:
            return given
        stored = shapes.by_id(self.catalog, self.collection(collection).key, shape.id)
        return StoredModel.of(self.database.store, stored)

    def in_sandbox[Result](
        self, function: Callable[..., Result], model: Model, *more: Any
    ) -> Result:
        """Run `function` in a child process, as long work unless the caller has a turn."""
        return sandbox.run(model.name, function, model, *more)
