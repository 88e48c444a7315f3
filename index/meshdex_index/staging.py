"""Takes files in: once they are staged, no crash can lose them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import count

import sqlalchemy as sa

from meshdex_index import callers
from meshdex_index.catalog import admission, jobs, loose_files
from meshdex_index.database import Database
from meshdex_index.values import Failure, FileEntry, address


class Delivery:
    """One call that brings files to a job. An archive in it takes many transactions.

    If the sender has named the `batch`, each transaction leaves a receipt. So a call that is made
    again, after it broke off or its answer was lost, adds only what had not arrived.
    """

    def __init__(self, database: Database, job_id: str, batch: str) -> None:
        self._database, self._job, self._batch = database, job_id, batch
        self._steps = count()

    def offer(self, entries: Sequence[FileEntry]) -> list[int]:
        """Settle the files that have not changed, and return the places of the others."""
        with self._step([(entry.id, entry.source, entry.stamp) for entry in entries]) as writer:
            return admission.admit(writer, self._job, entries, [None] * len(entries))

    def stage(self, entries: Sequence[FileEntry], from_archive: bool = False) -> None:
        """Put the files in the store, then queue them in the catalog."""
        self._database.store.check()
        hashes = [address(entry.content) for entry in entries]
        contents = {key: entry.content for key, entry in zip(hashes, entries, strict=True)}
        loose_files.mark(self._database.catalog, contents)
        # A quick answer would tell a limited key that another collection has the same file.
        self._database.store.put(contents, anew=callers.current().is_limited)
        with self._step([(entry.id, entry.name) for entry in entries], hashes) as writer:
            if from_archive:  # the sender announced the archive, and not what is in it
                jobs.tally(writer, self._job, {"unsent": len(entries)})
            admission.admit(writer, self._job, entries, hashes)

    def end_archive(self, archive: FileEntry, rejected: Sequence[Failure], skipped: int) -> None:
        """Count an archive as arrived, along with those of its members that were left out."""
        with self._step(archive.id, archive.name, rejected, skipped) as writer:
            jobs.pass_over(writer, self._job, rejected, skipped)
            jobs.tally(writer, self._job, {"unsent": -min(1, jobs.by_id(writer, self._job).unsent)})

    def _step(self, *brought: object) -> AbstractContextManager[sa.Connection]:
        if not self._batch:
            return self._database.catalog.write()
        receipt = address(ascii((self._job, self._batch, next(self._steps), brought)).encode())
        return jobs.only_once(self._database.catalog, self._job, receipt)
