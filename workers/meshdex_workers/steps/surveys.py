"""The step that does a survey: it reports progress, heeds a cancel, and stores the findings."""

import importlib
import json
import time
from collections.abc import Callable

import msgspec

from meshdex_index.catalog import findings, leases, surveys
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError
from meshdex_workers import cores
from meshdex_workers.runners.batches import SURVEYS

Progress = Callable[[float], None]  # takes the share that is done, and raises to stop the work

_REPORT_SECONDS = 1.0


def progress_of(database: Database, claim: Claim) -> Progress:
    """Keeps the job's `percent` up to date."""
    reported = time.monotonic()

    def progress(share: float) -> None:
        nonlocal reported
        cores.give_way()
        if time.monotonic() - reported > _REPORT_SECONDS:
            surveys.record_progress(database.catalog, claim, min(99, int(100 * share)))
            reported = time.monotonic()

    return progress


def run(database: Database, claim: Claim) -> None:
    module = importlib.import_module(SURVEYS[claim.job.kind])
    plan = msgspec.convert(json.loads(claim.job.options), module.PLAN)
    contents = findings.contents_now(database.catalog, claim.job)
    try:
        with cores.turn():
            found = module.survey(database, claim.collection, plan, progress_of(database, claim))
    except (InputError, ConflictError, NotFoundError) as error:
        leases.fail(database.catalog, claim, str(error))
    else:
        surveys.store(database.catalog, claim, found, contents)
