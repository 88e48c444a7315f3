"""Taking files in, and following, retrying and cancelling the jobs that index them."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import cast

from meshdex import sources, submission
from meshdex.engine.core import Core
from meshdex.messages import AddReport, FailurePage, WarningPage
from meshdex.pages import fetch_page, page_size
from meshdex.service import Service
from meshdex.sources.roots import Roots
from meshdex_index.catalog import admission, collections, jobs
from meshdex_index.staging import Delivery
from meshdex_index.values import AddOptions, Failure, FileEntry, Job
from meshdex_shapes import deep
from meshdex_shapes.errors import AccessError, InputError, UnavailableError
from meshdex_workers import cancellation, sandbox

_OUTAGE_SECONDS = 60  # a watcher outlasts a restart of the catalog
_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 25, 600  # the first is within what proxies allow


class JobCalls(Core):
    def add(
        self,
        collection: str,
        files: list[FileEntry],
        paths: list[str],
        prefix: str,
        options: AddOptions,
        detach: bool,
    ) -> AddReport:
        if paths and self.roots is not None and not self.roots:
            raise AccessError(
                "this server reads no paths for you: that needs a --root, and a key for everything"
            )
        found = sources.scan(paths, prefix, roots=self.roots)
        service = cast(Service, self)
        job = submission.submit(service, collection, chain(files, found), options)
        return submission.report(service, job) if detach else submission.wait(service, job.id)

    def start_job(self, collection: str, options: AddOptions) -> Job:
        self.runner.check()
        options = self._try_options(options)
        turns_deep_on = (
            options.deep_model and not collections.ensure(self.catalog, collection).has_deep
        )
        job = admission.start_job(self.catalog, collection, options)
        if turns_deep_on:
            from meshdex_index.catalog.staleness import queue_for_network

            queue_for_network(self.catalog, self.collection(collection), job)
        return self.get_job(job)

    def offer_files(self, job: str, files: list[FileEntry], batch: str = "") -> list[int]:
        return Delivery(self.database, job, batch).offer(files)

    def upload_files(self, job: str, files: list[FileEntry], batch: str = "") -> Job:
        job = self.get_job(job).id
        delivery = Delivery(self.database, job, batch)

        def stage_members(members: list[FileEntry]) -> None:
            delivery.stage(members, from_archive=True)
            self._announce(job)

        models, archives = sources.sort_uploads(files)
        delivery.stage(models)
        for archive in archives:
            sender = submission.Sender(stage_members)
            sender.send(sources.scan_upload(archive))
            delivery.end_archive(archive, sender.rejected, sender.skipped)
        return self._announce(job)

    def close_job(
        self, job: str, rejected: list[Failure], skipped: int, interrupted: bool = False
    ) -> Job:
        jobs.close(self.catalog, job, rejected, skipped, interrupted)
        closed = self._announce(job)
        if interrupted:
            self.runner.forget(job)
        return closed

    def reindex(self, collection: str, options: AddOptions) -> Job:
        from meshdex_index.catalog import staleness

        self.runner.check()
        if not options.deep_model and deep.is_retired(self.collection(collection).deep_model):
            options = replace(options, deep_model=deep.DEFAULT_MODEL)
        return self._announce(
            staleness.reindex(self.catalog, collection, self._try_options(options))
        )

    def get_job(self, job: str) -> Job:
        return jobs.get(self.catalog, job)

    def watch_job(self, job: str) -> Iterator[Job]:
        return self._watch(job, math.inf)

    def wait_for_job(self, job: str, seconds: float) -> Job:
        if not 0 <= seconds <= _LONGEST_WAIT_SECONDS:
            raise InputError(f"one call waits for 0 to {_LONGEST_WAIT_SECONDS} seconds")
        *_, latest = self._watch(job, time.monotonic() + (seconds or _WAIT_SECONDS))
        return latest

    def _watch(self, job: str, until: float) -> Iterator[Job]:
        seen, reached = self.runner.progress, time.monotonic()
        # With no server or workers, whoever waits for a job is the one to do it.
        alone = not self.serving and not self.database.settings.broker
        shown = self._announce(job) if alone else self.get_job(job)
        yield shown
        while shown.active:
            cancellation.current().check()
            if time.monotonic() > until:
                return
            try:
                seen = self.runner.wait(seen)
            except KeyboardInterrupt:
                self.runner.forget(job)  # its files stay queued, as if the process had ended
                raise
            try:
                latest, reached = self.get_job(job), time.monotonic()
            except UnavailableError:
                if time.monotonic() - reached > _OUTAGE_SECONDS:
                    raise
            else:
                if latest != shown:
                    yield (shown := latest)
        self._tidy_after(shown)

    def _tidy_after(self, job: Job) -> None:
        """Tidy up after a finished job, unless a server does that in the background."""
        self.runner.forget(job.id)
        if not self.serving:
            if job.kind in ("reindex", "deep"):
                jobs.end_earlier_reindexes(self.catalog, job.id)
            self.database.tidy()
            if job.added and not self.database.settings.broker:
                self.database.prepare_indexes(self.collection(job.collection).key, job.added)

    def list_jobs(self, collection: str, before: str, limit: int) -> list[Job]:
        return jobs.recent(self.catalog, self.collection(collection).key, before, page_size(limit))

    def list_failures(self, job: str, after: int, limit: int) -> FailurePage:
        found, last = fetch_page(partial(jobs.failures, self.catalog, job, after), limit)
        return FailurePage([failure for _, failure in found], last[0] if last else 0)

    def list_warnings(self, job: str, after: int, limit: int) -> WarningPage:
        found, last = fetch_page(partial(jobs.warnings, self.catalog, job, after), limit)
        return WarningPage([warning for _, warning in found], last[0] if last else 0)

    def retry_job(self, job: str) -> Job:
        jobs.retry(self.catalog, job)
        return self._announce(job)

    def cancel_job(self, job: str) -> Job:
        jobs.cancel(self.catalog, job)
        return self.get_job(job)

    def _try_options(self, options: AddOptions) -> AddOptions:
        """Try the renderer and the network once, and pin the network's weights."""
        if not options.renderer and not options.deep_model:
            return options
        from meshdex_shapes.deep.model import absolute_model
        from meshdex_workers.sandbox.describing import check_renderer, pin_network

        if options.renderer:
            names = [] if self.database.settings.broker else ["depth"]  # GL may be on workers only
            sandbox.run(options.renderer, check_renderer, options.renderer, names)
        if not (network := options.deep_model):
            return options
        if network != deep.DEFAULT_MODEL and self.roots is not None:
            network = Roots(self.roots).resolve(network)
        pinned = sandbox.run(network, pin_network, absolute_model(network))
        return replace(options, deep_model=pinned)
