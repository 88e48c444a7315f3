"""The step that does a survey or an evaluation, reports its progress, and stores the result."""

import importlib
import logging
import time
from collections.abc import Callable

from meshdex_index.catalog import evaluations, findings, leases, surveys
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_index.quality.results import Evaluation
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError
from meshdex_workers import cores
from meshdex_workers.runners.batches import SURVEYS

log = logging.getLogger("meshdex.evaluation")

# It takes the share that is done, lets more urgent work go first, and raises to stop the work.
Progress = Callable[[float], None]

_REPORT_SECONDS = 1.0


def run(database: Database, claim: Claim) -> None:
    catalog, reported = database.catalog, time.monotonic()

    def progress(share: float) -> None:
        nonlocal reported
        cores.give_way()
        if time.monotonic() - reported > _REPORT_SECONDS:
            surveys.record_progress(catalog, claim, min(99, int(100 * share)))
            reported = time.monotonic()

    module = importlib.import_module(SURVEYS[claim.job.kind])
    plan, contents = surveys.plan_of(claim, module.PLAN), findings.contents_now(catalog, claim.job)
    try:
        with cores.turn():
            found = module.survey(database, claim.collection, plan, progress)
    except (InputError, ConflictError, NotFoundError) as error:
        leases.fail(catalog, claim, str(error))
        if claim.job.kind == "evaluate":  # nobody waits for a scheduled one
            log.error("an evaluation failed: %s", error, extra={"job": claim.job.id})
        return
    if isinstance(found, Evaluation):
        for drop in evaluations.store(catalog, claim, found, plan.threshold).drops:
            log.warning("quality dropped: %s", drop, extra={"collection": claim.collection.name})
    else:
        surveys.store(catalog, claim, found, contents)
