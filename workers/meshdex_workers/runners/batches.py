"""Claims one batch of any kind of work and sees it through. Pool threads and Celery call this."""

import contextlib
import importlib
import threading
import time
from collections.abc import Collection, Iterator

from meshdex_index.catalog import leases
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_shapes.errors import MeshdexError, UnavailableError
from meshdex_workers import cancellation

_OUTAGE_SECONDS = 120

# Each module has a dataclass `PLAN`, and `survey(database, collection, plan, progress)`.
SURVEYS = {
    "duplicates": "meshdex_workers.steps.duplicates",
    "families": "meshdex_workers.steps.families",
    "suggestions": "meshdex_workers.steps.suggestions",
}
# Each module has `run(database, claim, cores)`, and is imported when its first batch comes.
STEPS = {
    "add": "meshdex_workers.steps.ingestion",
    "reindex": "meshdex_workers.steps.ingestion",
    "deep": "meshdex_workers.steps.ingestion",
    "evaluate": "meshdex_workers.steps.evaluation.job",
    **dict.fromkeys(SURVEYS, "meshdex_workers.steps.surveys"),
}
# Kinds of job by queue. Slow kinds have their own, so that they never hold up ingestion.
QUEUES = {"ingest": ("add", "reindex"), "deep": ("deep",), "evaluate": ("evaluate", *SURVEYS)}


def run_batch(
    database: Database,
    kinds: Collection[str],
    cores: threading.Semaphore,
    only_jobs: Collection[str] | None = None,
) -> Claim | None:
    """Do the most urgent batch, if there is one."""
    claim = leases.claim(database.catalog, kinds, database.settings.lease_seconds, only_jobs)
    if claim is None:
        return None
    try:
        with _keep_lease(database, claim):
            importlib.import_module(STEPS[claim.job.kind]).run(database, claim, cores)
    except MeshdexError:
        _give_back(database, claim)
        raise
    return claim


def _give_back(database: Database, claim: Claim) -> None:
    """Release a claim without counting the attempt, waiting out an outage of the catalog."""
    for _ in range(_OUTAGE_SECONDS):
        with contextlib.suppress(UnavailableError):
            leases.release(database.catalog, claim)
            return
        if database.catalog.is_sqlite:  # a full disk does not pass
            return
        cancellation.current().check()
        time.sleep(1)


@contextlib.contextmanager
def _keep_lease(database: Database, claim: Claim) -> Iterator[None]:
    seconds, finished = database.settings.lease_seconds, threading.Event()

    def renew() -> None:
        while not finished.wait(seconds / 4):
            with contextlib.suppress(UnavailableError):
                leases.renew(database.catalog, claim, seconds)

    threading.Thread(target=renew, name="meshdex-lease", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
