"""Sends what a scan finds to a job, in batches, reading only the files that have changed."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from meshdex.messages import AddReport
from meshdex.pages import every_page
from meshdex.service import Service
from meshdex.sources import Rejected, Skipped, Source
from meshdex_index import metadata
from meshdex_index.values import AddOptions, Failure, FileEntry, Job
from meshdex_shapes.errors import InputError, MeshdexError

Progress = Callable[[Job], None]
Upload = Callable[[list[FileEntry]], None]
Offer = Callable[[list[FileEntry]], list[int]]
Incoming = FileEntry | Source | Rejected | Skipped

_BATCH_FILES = 128
_BATCH_BYTES = 4 << 20  # a server answers no search while it unpacks a message


def submit(
    service: Service,
    collection: str,
    incoming: Iterable[Incoming],
    options: AddOptions,
    progress: Progress | None = None,
) -> Job:
    """Start a job and store its files. When this returns, no crash can lose them."""
    incoming = iter(incoming)
    first = list(islice(incoming, 1))  # a mistyped path fails before there is a job
    job = service.start_job(collection, options)

    def upload(files: list[FileEntry]) -> None:
        state = service.upload_files(job.id, files, "")
        if progress:
            progress(state)

    sender = Sender(upload, lambda files: service.offer_files(job.id, files, ""))
    try:
        sender.send(chain(first, incoming))
    except BaseException:
        with contextlib.suppress(MeshdexError):
            service.close_job(job.id, sender.rejected, sender.skipped, True)
        raise
    return service.close_job(job.id, sender.rejected, sender.skipped, False)


class Sender:
    """Uploads models to an open job, and keeps account of what else it is given.

    With `offer`, it first asks which files the job needs, and reads only those.
    """

    def __init__(self, upload: Upload, offer: Offer | None = None) -> None:
        self._upload, self._offer = upload, offer
        self.rejected: list[Failure] = []
        self.skipped = 0

    def send(self, incoming: Iterable[Incoming]) -> None:
        batch: list[FileEntry | Source] = []
        size = 4  # small batches first, so that the workers can start
        for found in incoming:
            if isinstance(found, Skipped):
                self.skipped += 1
            elif isinstance(found, Rejected):
                self.rejected.append(Failure(found.id, found.reason, found.unsupported))
            else:
                batch.append(found)
                if len(batch) == size:
                    self._send_batch(batch)
                    batch, size = [], min(2 * size, _BATCH_FILES)
        self._send_batch(batch)

    def _send_batch(self, batch: list[FileEntry | Source]) -> None:
        needed = _files_to_upload(self._offer, batch) if self._offer else batch
        for files in _uploads(needed, self.rejected):
            self._upload(files)


def _entry(source: Source) -> FileEntry:
    return FileEntry(
        id=source.id,
        name=source.name,
        metadata=source.metadata,
        units=source.units,
        source=source.location,
        stamp=source.stamp,
        explicit_id=source.explicit_id,
    )


def _files_to_upload(offer: Offer, batch: list[FileEntry | Source]) -> list[FileEntry | Source]:
    stamped = [
        (place, _entry(found))
        for place, found in enumerate(batch)
        if isinstance(found, Source) and found.stamp
    ]
    needed = set(offer([entry for _, entry in stamped])) if stamped else set()
    settled = {place for offered, (place, _) in enumerate(stamped) if offered not in needed}
    return [found for place, found in enumerate(batch) if place not in settled]


def _uploads(batch: list[FileEntry | Source], rejected: list[Failure]) -> Iterator[list[FileEntry]]:
    """Runs of files with their content, each short enough for one message."""
    files: list[FileEntry] = []
    size = 0
    for found in batch:
        try:
            entry = (
                replace(_entry(found), content=found.read()) if isinstance(found, Source) else found
            )
            metadata.encode(entry.metadata)
        except InputError as error:
            rejected.append(Failure(found.id, str(error)))
            continue
        if files and size + len(entry.content) > _BATCH_BYTES:
            yield files
            files, size = [], 0
        files.append(entry)
        size += len(entry.content)
    if files:
        yield files


def wait(service: Service, job_id: str, progress: Progress | None = None) -> AddReport:
    """Until the job has ended, and with it any "deep" job that follows its shapes."""
    job = _wait_for_end(service, job_id, progress)
    first = report(service, job)
    if not job.follow_up:
        return first
    slow = report(service, _wait_for_end(service, job.follow_up, progress))
    state = slow.state if (first.state, slow.state) == ("done", "cancelled") else first.state
    return replace(first, learned=slow.added, failed=first.failed + slow.failed, state=state)


def _wait_for_end(service: Service, job_id: str, progress: Progress | None) -> Job:
    for job in service.watch_job(job_id):
        if progress:
            progress(job)
    return job


def failures(service: Service, job: str) -> Iterator[Failure]:
    pages = every_page(partial(service.list_failures, job), start=0)
    return (failure for page in pages for failure in page.failures)


def report(service: Service, job: Job) -> AddReport:
    listed = list(failures(service, job.id)) if job.failed or job.unsupported else []
    pages = every_page(partial(service.list_warnings, job.id), start=0) if job.warnings else ()
    return AddReport(
        *(job.id, job.added, job.replaced, job.unchanged, job.skipped, job.pending),
        failed=[failure for failure in listed if not failure.unsupported],
        unsupported=[failure for failure in listed if failure.unsupported],
        state=job.state,
        cancelled=job.cancelled,
        warnings=[warning for page in pages for warning in page.warnings],
    )
