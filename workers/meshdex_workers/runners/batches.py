"""Claims one batch of any kind of work and sees it through. Pool threads and Celery call this."""

import contextlib
import importlib
import threading
import time
from collections.abc import Callable, Collection, Iterator

from meshdex_index.catalog import leases
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_shapes.errors import MeshdexError, UnavailableError
from meshdex_workers import cancellation

_OUTAGE_SECONDS = 120
_LOOK_SECONDS = 1.0  # how often a batch asks whether it is still wanted

# Each module has a dataclass `PLAN`, and `survey(database, collection, plan, progress)`.
SURVEYS = {
    "duplicates": "meshdex_workers.steps.duplicates",
    "families": "meshdex_workers.steps.families",
    "suggestions": "meshdex_workers.steps.suggestions",
    "evaluate": "meshdex_workers.steps.evaluation.job",
}
# Each module has `run(database, claim)`, and is imported when its first batch comes.
STEPS = {
    **dict.fromkeys(("add", "reindex", "deep"), "meshdex_workers.steps.ingestion"),
    **dict.fromkeys(SURVEYS, "meshdex_workers.steps.surveys"),
}
# Kinds of job by queue. Slow kinds have their own, so that they never hold up ingestion.
QUEUES = {"ingest": ("add", "reindex"), "deep": ("deep",), "evaluate": tuple(SURVEYS)}


def run_batch(
    database: Database, kinds: Collection[str], only_jobs: Collection[str] | None = None
) -> Claim | None:
    """Do the most urgent batch, if there is one."""
    claim = leases.claim(database.catalog, kinds, database.settings.lease_seconds, only_jobs)
    if claim is None:
        return None
    try:
        with _keep_lease(database, claim), _stop_if_unwanted(database, claim):
            importlib.import_module(STEPS[claim.job.kind]).run(database, claim)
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
    seconds = database.settings.lease_seconds
    with _meanwhile(lambda: leases.renew(database.catalog, claim, seconds), seconds / 4):
        yield


@contextlib.contextmanager
def _stop_if_unwanted(database: Database, claim: Claim) -> Iterator[None]:
    """End the block early, with its child processes, once the job is cancelled or dropped."""

    def look() -> None:
        if not leases.still_pending(database.catalog, claim):
            batch.cancel()

    try:
        with cancellation.nested() as batch, _meanwhile(look, _LOOK_SECONDS):
            yield
    except cancellation.CancelledError:
        cancellation.current().check()


@contextlib.contextmanager
def _meanwhile(chore: Callable[[], None], seconds: float) -> Iterator[None]:
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            with contextlib.suppress(UnavailableError):
                chore()

    threading.Thread(target=repeat, name="meshdex-batch", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
