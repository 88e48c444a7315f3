"""Meshes that are slow to make, kept in the store beside the file that they were made from.

They are one zip, so that a body of an assembly is read without the others. Its members' names
start with the recipe, which is all that went into them besides the file's content.
"""

import contextlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zstandard

from meshdex_index.store import FileStore
from meshdex_shapes.errors import UnavailableError
from meshdex_shapes.mesh import Mesh

MOST_BYTES = 256 << 20  # of one file's meshes, before compression


@dataclass(frozen=True)
class KeptMeshes:
    """Mesh 0 is the whole file, and the others are its bodies."""

    store: FileStore
    sha256: str
    recipe: str

    def one(self, number: int) -> Mesh | None:
        """The mesh of that number, or None if it is absent, outdated or damaged."""
        # A damaged zip raises errors of many kinds, and each fsspec backend has its own.
        with contextlib.suppress(Exception), self.store.open_derived(self.sha256) as file:
            return _unpack(zipfile.ZipFile(file).read(f"{self.recipe}/{number}"))
        return None

    def with_bodies(self) -> list[Mesh] | None:
        """The whole and its bodies, or None if the file was never split into bodies."""
        with contextlib.suppress(Exception), self.store.open_derived(self.sha256) as file:
            archive = zipfile.ZipFile(file)
            count = int(archive.read(f"{self.recipe}/count"))
            return [_unpack(archive.read(f"{self.recipe}/{number}")) for number in range(count)]
        return None

    def keep(self, meshes: Sequence[Mesh], has_all_bodies: bool) -> None:
        """Replace what is kept. With a full or read-only store, they are made again next time."""
        if sum(mesh.vertices.nbytes + mesh.faces.nbytes for mesh in meshes) > MOST_BYTES:
            return
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for number, mesh in enumerate(meshes):
                archive.writestr(f"{self.recipe}/{number}", _pack(mesh))
            if has_all_bodies:
                archive.writestr(f"{self.recipe}/count", str(len(meshes)))
        with contextlib.suppress(UnavailableError):
            self.store.put_derived(self.sha256, content.getvalue())


def _pack(mesh: Mesh) -> bytes:
    header = json.dumps([len(mesh.vertices), mesh.units, mesh.warnings, mesh.name, mesh.quantity])
    arrays = mesh.vertices.astype("<f8").tobytes(), mesh.faces.astype("<i4").tobytes()
    return zstandard.compress(b"".join([header.encode(), b"\n", *arrays]), 1)


def _unpack(packed: bytes) -> Mesh:
    header, _, arrays = zstandard.decompress(packed).partition(b"\n")
    count, units, warnings, name, quantity = json.loads(header)
    vertices = np.frombuffer(arrays, "<f8", 3 * count).astype(np.float64).reshape(-1, 3)
    faces = np.frombuffer(arrays, "<i4", offset=vertices.nbytes).astype(np.int32).reshape(-1, 3)
    return Mesh(vertices, faces, units, tuple(warnings), name, quantity)
