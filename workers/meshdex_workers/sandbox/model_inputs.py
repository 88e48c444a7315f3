"""Where a mesh comes from: an upload, arrays, or the file store. Each loads inside the sandbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import read_model, read_model_and_bodies
from meshdex_shapes.readers.clouds import (
    CLOUD_FORMATS,
    TABLE_SUFFIXES,
    Cloud,
    is_cloud,
    read_cloud,
    validate_cloud,
)
from meshdex_shapes.readers.formats import is_brep, reader_version, suffix_of
from meshdex_shapes.readers.side_files import as_download, may_have_side_files
from meshdex_shapes.versions import MEASURING_VERSION

if TYPE_CHECKING:
    from meshdex_index.catalog.records import FileRecord
    from meshdex_index.store import FileStore
    from meshdex_shapes.mesh import Mesh
    from meshdex_workers.sandbox.kept_meshes import KeptMeshes

_MOST_REMEMBERED_BYTES = 64 << 20


@dataclass(frozen=True)
class ModelFile:
    """A file's bytes. The suffix of `name` gives its format."""

    name: str
    content: bytes = field(repr=False)
    units: str = ""

    def load(self) -> Mesh:
        if is_brep(self.name) and len(self.content) <= _MOST_REMEMBERED_BYTES:
            return _remembered(self)
        return self.read()

    def read(self) -> Mesh:
        """As `load`, but the mesh is not held on to for the next call."""
        self._refuse_cloud()
        return read_model(self.name, self.content, self.units or None)

    def is_cloud(self) -> bool:
        return is_cloud(self.name, self.content)

    def load_surface(self) -> Mesh | Cloud:
        if self.is_cloud():
            return read_cloud(self.name, self.content, self.units or None)
        return self.load()

    def load_with_bodies(self) -> list[Mesh]:
        """The whole, followed by its distinct bodies unless it is just one."""
        from meshdex_shapes.bodies import distinct_bodies

        self._refuse_cloud()
        whole, objects = read_model_and_bodies(self.name, self.content, self.units or None)
        bodies = distinct_bodies(objects)
        alone = len(bodies) == 1 and 2 * len(bodies[0].faces) > len(whole.faces)
        return [whole] if alone else [whole, *bodies]

    def _refuse_cloud(self) -> None:
        if suffix_of(self.name) in TABLE_SUFFIXES:
            raise MeshError(
                f"{self.name}: unsupported format for a model: if it lists points, search with "
                "match=part"
            )
        if suffix_of(self.name) in CLOUD_FORMATS:
            raise MeshError(f"{self.name}: has points but no faces: search with match=part")


# A query is searched, drawn, shown and compared in separate calls, which the same child answers.
_remembered = lru_cache(maxsize=2)(ModelFile.read)


@dataclass(frozen=True, eq=False)
class ModelArrays:
    """Three coordinates for each vertex in turn, and three vertex numbers for each triangle."""

    vertices: Any = field(repr=False)
    faces: Any = field(repr=False)
    name = "the mesh"

    def load(self) -> Mesh:
        import numpy as np

        from meshdex_shapes.geometry.validation import validate_mesh

        if len(self.vertices) % 3 or len(self.faces) % 3:
            raise MeshError("a mesh needs three numbers for each vertex and for each triangle")
        faces = np.array(self.faces, np.int64).reshape(-1, 3)
        return validate_mesh(np.array(self.vertices, np.float64).reshape(-1, 3), faces)

    def is_cloud(self) -> bool:
        return not len(self.faces)

    def load_surface(self) -> Mesh | Cloud:
        import numpy as np

        if self.is_cloud() and not len(self.vertices) % 3:
            return validate_cloud(np.array(self.vertices, np.float64).reshape(-1, 3))
        return self.load()


@dataclass(frozen=True)
class StoredModel:
    """A file in the store, or with `body` above 0 one of its bodies.

    Without `reads_kept`, its meshes are made anew even if they were kept.
    """

    store: FileStore
    sha256: str
    name: str
    units: str
    body: int = 0
    reads_kept: bool = True

    @classmethod
    def of(cls, store: FileStore, row: FileRecord) -> StoredModel:
        """From a shape's or a work item's record."""
        return cls(store, row.sha256, row.name, row.given_units, getattr(row, "body", 0))

    def file(self) -> ModelFile:
        with self._explain_loss():
            return ModelFile(self.name, self.store.get(self.sha256), self.units)

    def original(self) -> ModelFile:
        """The file as a user gets it back: a model and its side files come as a zip."""
        return ModelFile(*as_download(self.name, self.file().content), self.units)

    def pieces(self) -> Iterator[ModelFile]:
        """The original, a megabyte at a time."""
        if may_have_side_files(self.name):
            whole = self.original()
            for start in range(0, len(whole.content), 1 << 20):
                yield replace(whole, content=whole.content[start : start + (1 << 20)])
            return
        with self._explain_loss():
            for content in self.store.pieces(self.sha256):
                yield ModelFile(self.name, content, self.units)

    @contextmanager
    def _explain_loss(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            self.store.check()
            raise MeshError(
                f"{self.name}: its stored copy is lost or damaged: add it again, with replace"
            ) from None

    @property
    def recipe(self) -> str:
        """All that its meshes depend on besides the content."""
        reader = f"{suffix_of(self.name)}{reader_version(self.name)}"
        return f"{reader} {MEASURING_VERSION} {self.units}"

    def load(self) -> Mesh:
        """A B-rep is tessellated only once, and a file is split into bodies only once."""
        if not (self.body or is_brep(self.name)):
            return self.file().read()
        if self.reads_kept and (mesh := self._kept_meshes().one(self.body)):
            return mesh
        if self.body:
            return self.load_with_bodies()[self.body]
        mesh = self.file().read()
        self._kept_meshes().keep([mesh], has_all_bodies=False)
        return mesh

    def load_with_bodies(self) -> list[Mesh]:
        """The whole file, followed by its distinct bodies unless it is just one."""
        if not (self.reads_kept and (meshes := self._kept_meshes().with_bodies())):
            meshes = self.file().load_with_bodies()
            if len(meshes) > 1 or is_brep(self.name):
                self._kept_meshes().keep(meshes, has_all_bodies=True)
        return meshes

    def _kept_meshes(self) -> KeptMeshes:
        from meshdex_workers.sandbox.kept_meshes import KeptMeshes

        return KeptMeshes(self.store, self.sha256, self.recipe)

    def load_surface(self) -> Mesh:
        return self.load()


Model = ModelFile | ModelArrays | StoredModel
