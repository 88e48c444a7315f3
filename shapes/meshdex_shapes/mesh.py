"""The value that readers produce and everything else consumes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import trimesh
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Mesh:
    """A triangle surface, which may be open, non-manifold, unwelded or badly wound.

    Attributes:
        vertices: (n, 3) C-contiguous, finite, and each used by a face.
        faces: (m, 3) C-contiguous indices into `vertices`.
        units: "mm" where the file or the caller declared a unit, else None.
        warnings: what is known to be missing from the file's surface, each in a sentence.
        name: a body's name in its file, if it has one.
        quantity: how many times a body occurs in its file.
    """

    vertices: NDArray[np.float64]
    faces: NDArray[np.int32]
    units: str | None = None
    warnings: tuple[str, ...] = ()
    name: str = ""
    quantity: int = 1

    def to_trimesh(self) -> trimesh.Trimesh:
        """A copy with the same vertices, faces and units. It needs the package trimesh."""
        import trimesh

        converted = trimesh.Trimesh(self.vertices.copy(), self.faces, process=False)
        if self.units:
            converted.units = self.units
        return converted
