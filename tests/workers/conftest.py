import pytest

import meshdex
from meshdex.engine import Engine
from meshdex_index.catalog import leases
from meshdex_index.database import open_database
from meshdex_index.settings import Settings
from meshdex_workers.steps import ingestion


class Stepped:
    """A collection whose jobs wait until the test plays the worker."""

    def __init__(self, settings):
        self.database = open_database(settings)
        self.engine = Engine(self.database)
        self.engine.runner.announce = lambda *_: None
        self.shapes = meshdex.Collection(self.engine, "default")

    def queue(self, models, **options):
        return self.shapes.add(models, wait=False, **options).job

    def claim(self, job=None, seconds=60):
        return leases.claim(self.database.catalog, ("add", "reindex"), seconds, job and [job])

    def finish(self, claim):
        ingestion.run(self.database, claim)

    def drain(self):
        while claim := self.claim():
            self.finish(claim)


@pytest.fixture
def stepped(location, monkeypatch):
    monkeypatch.setattr(ingestion, "_COMMIT_SECONDS", 600)  # a slow machine must not cut a batch
    stepped = Stepped(Settings(**location, keep_unused_seconds=0))
    yield stepped
    stepped.engine.close()
