"""Follows folders as they change.

It looks at them again and again, and does not rely on the system's notifications. Those end when a
folder is replaced, and never come for what other machines write to a share.
"""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from meshdex.client.sync import Folders, SyncReport, sync
from meshdex.sources.file_status import Revision, inode_of, revision_of
from meshdex.sources.locations import verbatim
from meshdex.sources.names import ARCHIVES, Role, is_clutter, may_be_side_file, role_of
from meshdex.sources.roots import is_url, without_file_scheme
from meshdex.sources.scanning import DATABASE_ENTRIES
from meshdex.stopping import wait_for
from meshdex.submission import Incoming
from meshdex_index.settings import CATALOG_FILE
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError, UnavailableError

_LEAST_PAUSE_SECONDS = 0.5
_PAUSE_RATIO = 20  # over the time that a look takes, so that a large library costs 5% of a core
_RETRY_SECONDS = 10.0
_WATCHED = (Role.MODEL, Role.BUFFER, Role.UNSUPPORTED, *ARCHIVES)

_Listing = dict[str, Revision]  # by path


def watch(folders: Folders, with_sync: bool, stop: threading.Event) -> Iterator[SyncReport]:
    """A report for the first pass, and for each change once the folders have come to rest."""
    if any(is_url(path) and not path.startswith("file://") for path in folders.paths):
        raise InputError("only local folders can be watched")

    def follow(changed: Iterable[str]) -> SyncReport:
        if with_sync:
            return sync(folders, dry_run=False, force=False)
        return SyncReport(adding=folders.add(_scan_changed(folders, tops, changed)))

    tops = [os.path.abspath(without_file_scheme(path)) for path in folders.paths]  # noqa: PTH100
    followed = seen = _list(tops)
    yield follow(tops)
    pause, problem, retry_at = _LEAST_PAUSE_SECONDS, "", 0.0
    while not wait_for(stop, pause):
        began = time.monotonic()
        before, seen = seen, _list(tops)
        pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_RATIO * (time.monotonic() - began))
        if seen != before:
            retry_at = 0.0
            pause = _LEAST_PAUSE_SECONDS
        elif not with_sync and seen.items() <= followed.items():  # files have only gone
            followed = seen
        elif seen != followed and began >= retry_at:
            try:
                report = follow(path for path in seen if seen[path] != followed.get(path))
            except (ConflictError, NotFoundError, UnavailableError) as error:
                report, retry_at = SyncReport(problem=str(error)), began + _RETRY_SECONDS
            else:
                followed = seen
            if not report.problem or report.problem != problem:
                yield report
            problem = report.problem


def _scan_changed(folders: Folders, tops: list[str], changed: Iterable[str]) -> Iterator[Incoming]:
    """Just these paths, under the ids that scanning their whole folder would give."""
    # A glTF's buffer or a USD layer stands for its folder.
    wanted = {Path(path).parent if may_be_side_file(path) else Path(path) for path in changed}
    for path in sorted(path for path in wanted if wanted.isdisjoint(path.parents)):
        top = next((Path(top) for top in tops if path.is_relative_to(top)), path)
        inside = "".join(f"{name}/" for name in path.relative_to(top.parent).parent.parts)
        yield from folders.scan([str(path)], folders.prefix + inside)


def _list(paths: list[str]) -> _Listing:
    """What cannot be read is left out: the pass that adds the files says so."""
    listing: _Listing = {}
    waiting, walked = [*paths], set()
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(OSError):
            status = os.stat(verbatim(path))  # noqa: PTH116
            if not stat.S_ISDIR(status.st_mode):
                if role_of(path) in _WATCHED or path in paths:
                    listing[path] = revision_of(verbatim(path), status)
            elif (identity := (status.st_dev, inode_of(path, status))) not in walked:
                walked.add(identity)  # links may form a loop
                names = set(os.listdir(verbatim(path)))  # noqa: PTH208
                names -= DATABASE_ENTRIES if CATALOG_FILE in names else set()
                waiting += [os.path.join(path, n) for n in sorted(names) if not is_clutter(n)]  # noqa: PTH118
    return listing
