"""Which triangles of a mesh touch: welding, subsets and edges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.mesh import Mesh


def weld(mesh: Mesh) -> Mesh:
    """Merge equal vertices, and drop the faces that this collapses unless all of them do."""
    # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bits.
    faces = first_equal_rows((mesh.vertices + 0.0).view(np.int64))[mesh.faces]
    first, second, third = faces.T
    proper = (first != second) & (second != third) & (third != first)
    return compact(mesh.vertices, faces[proper] if proper.any() else faces, mesh.units)


def compact(vertices: NDArray[np.floating], faces: NDArray[np.integer], units: str | None) -> Mesh:
    """The mesh of (m, 3) `faces`, without the vertices that they leave unused."""
    used = np.zeros(len(vertices), dtype=np.bool_)
    used[faces.ravel()] = True
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    kept = np.ascontiguousarray(vertices[used], dtype=np.float64)
    return Mesh(kept, np.ascontiguousarray(renumbered[faces]), units)


def merge_meshes(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh that holds them all, unwelded, with the first one's units."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)])
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    return Mesh(vertices, faces.astype(np.int32), meshes[0].units)


def face_areas(mesh: Mesh) -> NDArray[np.float64]:
    """(m,) in the mesh's units."""
    first, second, third = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2


def edges(faces: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """(e, 2) distinct edges, and (m, 3) the edge that leaves each corner for the next."""
    following = faces[:, [1, 2, 0]]
    low, high = np.minimum(faces, following).ravel(), np.maximum(faces, following).ravel()
    ends = np.column_stack([low, high]).astype(np.int64)
    first = first_equal_rows(ends)
    is_new = first == np.arange(len(first))
    return ends[is_new], (np.cumsum(is_new, dtype=np.int32) - 1)[first].reshape(-1, 3)


def vertex_components(mesh: Mesh) -> NDArray[np.int32]:
    """(n,) numbers from 0 that are equal for vertices which faces connect."""
    links = mesh.faces[:, [0, 1, 0, 2]].reshape(-1, 2).astype(np.int64)
    return components(len(mesh.vertices), links)


@kernel
def first_equal_rows(rows: NDArray[np.int64]) -> NDArray[np.int32]:
    """For each of (n, k) rows, the index of the first that equals it. Hashed: no sort."""
    count, width = rows.shape
    size = 2
    while size < 2 * count:
        size *= 2
    table = np.full(size, -1, np.int32)
    first = np.empty(count, np.int32)
    for row in range(count):
        code = np.uint64(0)
        for column in range(width):
            code ^= np.uint64(rows[row, column])
            # Doubles that came from float32 end in 29 zero bits: fold the top half down.
            code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(32)) & (size - 1)
        while table[slot] >= 0:
            equal = True
            for column in range(width):
                equal &= rows[table[slot], column] == rows[row, column]
            if equal:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
    return first


@kernel
def components(count: int, links: NDArray[np.int64]) -> NDArray[np.int32]:
    """Label `count` items that (k, 2) `links` join: 0, 1, 2, ... in order of first appearance."""
    parent = np.empty(count, np.int64)
    for item in range(count):
        parent[item] = item
    for link in range(len(links)):
        first, second = links[link, 0], links[link, 1]
        while parent[first] != first:
            parent[first] = parent[parent[first]]
            first = parent[first]
        while parent[second] != second:
            parent[second] = parent[parent[second]]
            second = parent[second]
        parent[max(first, second)] = min(first, second)
    labels, used = np.empty(count, np.int32), 0
    for item in range(count):
        labels[item] = used if parent[item] == item else labels[parent[item]]
        used += parent[item] == item
    return labels
