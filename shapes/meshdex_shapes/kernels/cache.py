"""Keeps compiled kernels on disk, under a digest of every source file that went into them.

Numba's own cache knows only a kernel's own file, so it serves stale code after a change to a
kernel or a constant that the file imports. It also sets up the whole compiler before it loads
anything, which doubles the time of a command. This uses Numba's internals, hence its upper bound.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding as llvm
from numba.core import caching, compiler, config, registry, serialize
from numba.core.runtime import rtsys

from meshdex_shapes import notices
from meshdex_shapes.durable import write_atomically

_KEEP_SECONDS = 30 * 86_400  # after its last use
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_IMAGE_FOLDER = os.environ.get("MESHDEX_IMAGE_KERNELS")
_X86_64_V3 = ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")

# An image runs on other processors than the one that built it, so its kernels are compiled for
# what nearly all servers have. Numba would otherwise use every feature of this very processor.
if _IMAGE_FOLDER and all(map(llvm.get_host_cpu_features().get, _X86_64_V3)):
    os.environ.setdefault("NUMBA_CPU_NAME", "x86-64-v3")
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")
    config.reload_config()


class KernelCache(caching.NullCache):
    """One file for each signature of a function. A missing or damaged one is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        name = self._file_name(sig)
        for folder in folders():
            try:
                stored = zlib.decompress((folder / name).read_bytes())
            except OSError, zlib.error:
                continue
            return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored))
        notices.tell_once("Compiling kernels that are used for the first time here.")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that mean nothing to another process
            return
        path = folders()[0] / self._file_name(sig)
        try:
            write_atomically([(path, zlib.compress(serialize.dumps(cres._reduce()), 1))])
            _delete_unused(path.parent)
        except OSError as error:
            notices.tell_once(
                f"Compiled kernels cannot be kept in {path.parent} ({error.strerror}), so each "
                "start compiles them again: set NUMBA_CACHE_DIR to a folder that can be written."
            )

    def _file_name(self, sig: Any) -> str:
        module, name = self._function.__module__, self._function.__qualname__
        key = f"{module} {name} {sig} {compilation_target()} {_source_digest(module)}"
        return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def compilation_target() -> str:
    """All that compiled code depends on besides its source: the processor, versions, switches."""
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    switches = [os.environ.get(name) for name in ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")]
    return f"{sys.version} {numba.__version__} {processor} {switches}"


@cache
def folders() -> tuple[Path, ...]:
    """The folder that new kernels go to, and then that of a container image, which is only read."""
    own = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("meshdex") / "kernels"
    return tuple(Path(folder) for folder in (own, _IMAGE_FOLDER) if folder)


@cache
def _source_digest(module: str) -> str:
    """Of a module and of all that it imports from this project, directly or not."""
    packages = {"meshdex_shapes", module.partition(".")[0]}
    digests, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.partition(".")[0] in packages and name in sys.modules:
            digests[name], imports = _read_module(name)
            waiting += imports
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """The digest of a module's source, and the names in its imports that may be modules."""
    path = getattr(sys.modules[name], "__file__", None)
    source = Path(path).read_bytes() if path else b""
    imports = [
        imported.decode()
        for package, names in _IMPORT.findall(source)
        for imported in (package, *(package + b"." + each for each in re.findall(rb"\w+", names)))
    ]
    return hashlib.sha256(source).hexdigest(), imports


@cache
def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*.kernel"):
        with contextlib.suppress(OSError):
            if path.stat().st_atime < time.time() - _KEEP_SECONDS:
                path.unlink()
