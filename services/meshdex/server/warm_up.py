"""Compiles every kernel before a user's call needs it, unless a receipt shows that it is done.

A receipt lists the kernels' files as a rehearsal left them. It is named by a digest of the source
and of the processor, so looking for it costs a server's start only a few milliseconds.
"""

import contextlib
import hashlib
import logging
import os
import subprocess
import sys
from pathlib import Path

import meshdex_index
import meshdex_shapes
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.errors import UnavailableError
from meshdex_shapes.kernels import cache

log = logging.getLogger("meshdex.server")


def compile_kernels(workers: int) -> bool:
    """Fill the kernel cache from this process. Returns False if it was full already."""
    if is_compiled():
        return False
    from meshdex.server.rehearsal import rehearse

    receipt = cache.folders()[0] / _receipt_name()
    try:
        write_atomically([(receipt, b"")])  # to learn now if compiling would be in vain
        rehearse(workers)
        write_atomically([(receipt, "\n".join(sorted(_kernel_files())).encode())])
    except OSError as error:
        raise UnavailableError(
            f"cannot keep compiled kernels ({error}): set NUMBA_CACHE_DIR and TMPDIR to folders "
            "that can be written"
        ) from None
    return True


def compile_for_server(workers: int) -> None:
    """The same in another process, since the compiler never gives its memory back.

    If that fails, the server still works, and each call compiles what it needs.
    """
    if is_compiled():
        return
    log.warning("compiling kernels before the first call, which takes a minute or two, once")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "meshdex", "warm-up", "--workers", str(workers)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        capture_output=True,
        check=False,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace")[-2000:]
        log.error("calls will have to compile their kernels: %s", cause)


def is_compiled() -> bool:
    name = _receipt_name()
    for folder in cache.folders():
        with contextlib.suppress(OSError, UnicodeError):
            listed = set((folder / name).read_text().splitlines())
            if listed and listed <= _kernel_files():
                return True
    return False


def _kernel_files() -> set[str]:
    """The name and size of each."""
    files = set()
    for folder in cache.folders():
        for path in folder.glob("*.kernel"):
            with contextlib.suppress(OSError):
                files.add(f"{path.name} {path.stat().st_size}")
    return files


def _receipt_name() -> str:
    digest = hashlib.sha256(cache.compilation_target().encode())
    for package in (meshdex_shapes, meshdex_index):  # those that have kernels
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    digest.update(Path(__file__).with_name("rehearsal.py").read_bytes())
    return f"{digest.hexdigest()[:32]}.receipt"
