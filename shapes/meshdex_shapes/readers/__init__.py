"""Model files in, meshes out. NumPy, Numba and each reader are imported on first use."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError, needs_extra
from meshdex_shapes.readers.side_files import from_download
from meshdex_shapes.readers.signatures import format_of
from meshdex_shapes.units import millimetres_per

if TYPE_CHECKING:
    from meshdex_shapes.mesh import Mesh
    from meshdex_shapes.readers.scene import Scene

__all__ = ["read_model", "read_model_and_bodies"]


def read_model(name: str, content: bytes, units: str | None = None) -> Mesh:
    """The file's whole scene as one mesh. No other file and no URL is opened.

    `units` applies where the format declares none. Raises MeshError, naming file and cause.
    """
    millimetres = millimetres_per(units)
    with refusals_naming(name):
        return _scene(name, content).flatten(millimetres)


def read_model_and_bodies(
    name: str, content: bytes, units: str | None = None
) -> tuple[Mesh, list[Mesh]]:
    """What `read_model` gives, and from the same reading the scene's distinct objects.

    A format that has no scene structure has one object.
    """
    millimetres = millimetres_per(units)
    with refusals_naming(name):
        scene = _scene(name, content)
        return scene.copy().flatten(millimetres), scene.bodies(millimetres)


def _scene(name: str, content: bytes) -> Scene:
    limits.check_count(len(content), limits.MAX_FILE_BYTES, "bytes")
    name, content = from_download(name, bytes(content))
    file_format = format_of(name, content)
    try:
        return importlib.import_module(file_format.module).read(content)
    except ModuleNotFoundError as error:
        if file_format.extra is None:
            raise
        raise MeshError(needs_extra("reading it", file_format.extra)) from error


@contextmanager
def refusals_naming(name: str) -> Iterator[None]:
    import numpy as np

    try:
        with np.errstate(all="ignore"):  # validation deals with whatever is not finite
            yield
    except MeshError as error:
        raise type(error)(f"{name}: {error}") from error
    except MemoryError as error:
        raise MeshError(f"{name}: too large for the memory that is available") from error
    except ImportError as error:
        raise MeshError(f"{name}: its reader is not installed correctly ({error})") from error
    except Exception as error:
        # Any field of a structured file can be absent or of the wrong type, and each
        # library has errors of its own.
        raise MeshError(f"{name}: is damaged ({type(error).__name__}: {error})") from error
