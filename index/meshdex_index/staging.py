"""Takes files in: once `stage` returns, no crash can lose them."""

from collections.abc import Sequence

from meshdex_index.catalog import admission, loose_files
from meshdex_index.database import Database
from meshdex_index.values import FileEntry, address


def stage(database: Database, job_id: str, entries: Sequence[FileEntry]) -> None:
    """Put the files in the store, then queue them in the catalog."""
    database.store.check()
    hashes = [address(entry.content) for entry in entries]
    contents = {key: entry.content for key, entry in zip(hashes, entries, strict=True)}
    loose_files.mark(database.catalog, contents)
    database.store.put(contents)
    admission.admit(database.catalog, job_id, entries, hashes)
