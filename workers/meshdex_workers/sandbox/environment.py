"""The environment of a child: the variables that it needs, and no others, which may be secrets."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

NUMBER_VARIABLE = "MESHDEX_CHILD"  # tells a child how many were started before it

# Patterns of names. A child inherits those of the system, of Python and of its libraries.
_INHERITED = (
    "PATH|HOME|USER|LOGNAME|LANG|LC_.*|TZ|XDG_.*|LD_.*|DYLD_.*|GLIBC_TUNABLES",
    "SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|USER(NAME|PROFILE)|HOME(DRIVE|PATH)",
    "(LOCAL)?APPDATA|PROGRAM(DATA|FILES.*)|PROCESSOR_.*|NUMBER_OF_PROCESSORS|WINE.*",
    "PYTHON[A-Z0-9]*|VIRTUAL_ENV|CONDA_PREFIX|MESHDEX_IMAGE_KERNELS",
    "(NUMBA|NPY|OPENBLAS|KMP|ORT|CSF|PXR)_.*|LIBARCHIVE",
    "(CUDA|NVIDIA|PYOPENGL|EGL|__EGL|__GLX|__NV|MESA|LIBGL|GALLIUM)_.*",
    "(WAYLAND_)?DISPLAY|XAUTHORITY",
)
_OF_THE_NETWORK = ".*_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NETRC"
_OF_THE_HUB = "(HF|HUGGINGFACE|HUGGING_FACE)_.*"
_OF_STORES = "(FSSPEC|AWS|BOTO|S3FS|GOOGLE|GCSFS|GCE|STORAGE|AZURE|IDENTITY|MSI|SSH_AUTH)_.*"
# These hold paths, which must mean the same in the child's working folder.
_PATHS = re.compile(".*(PATH|_DIR|_HOME|_CACHE|_FILE|_BUNDLE|_KERNELS|_APPLICATION_CREDENTIALS)")

_TUNING = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")},
    # glibc would hand each mesh's arrays back to the system, and fault them in for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}

_shared = {_OF_THE_NETWORK, _OF_THE_HUB} if find_spec("huggingface_hub") else set[str]()


def starting_variables(number: int, folder: Path) -> dict[str, str]:
    """What a child is started with. Anything that can read a file can read these, in /proc."""
    return {
        **_variables("|".join(_INHERITED)),
        **_TUNING,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder)),
        NUMBER_VARIABLE: str(number),
        "PYTHONPATH": os.pathsep.join(map(_absolute, filter(None, sys.path))),
    }


def share_store_credentials() -> None:
    """Let children reach a file store that is not on this machine."""
    _shared.update((_OF_THE_NETWORK, _OF_STORES))


def credentials() -> dict[str, str]:
    """What children need to reach a remote store or to download a model. It goes by their pipe."""
    return _variables("|".join(_shared))


def _variables(pattern: str) -> dict[str, str]:
    found = {name: os.environ[name] for name in os.environ if re.fullmatch(pattern, name.upper())}
    for name in filter(_PATHS.fullmatch, found):
        if name != "HOMEPATH":  # Windows puts HOMEDRIVE before it
            paths = filter(None, found[name].split(os.pathsep))
            found[name] = os.pathsep.join(map(_absolute, paths))
    return found


def _absolute(path: str) -> str:
    return path if path.startswith(("~", "$")) else str(Path(path).absolute())
