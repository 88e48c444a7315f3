"""Which triangle lies across each edge, whether or not the mesh is welded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import fast_kernel, kernel, scan_kernel
from meshdex_shapes.mesh import Mesh

# Vertices are equal on a grid of this share of the shape's spread, so that sin(2π) closes a seam.
_GRID = 2e-7
_MIX = 0x9E3779B97F4A7C15


@dataclass(frozen=True, eq=False)
class Adjacency:
    """A corner is numbered 3 × face + turn, and stands for the edge from it to the next corner.

    Attributes:
        keys: (n,) a hash of each vertex's position.
        across: (3m,) the corner of another face that has the same edge, or -1.
        is_closed: whether each edge has an even number of faces.
        is_oriented: whether each edge is also run along as often one way as the other.
    """

    keys: NDArray[np.uint64]
    across: NDArray[np.int32]
    is_closed: bool
    is_oriented: bool

    @cached_property
    def shells(self) -> NDArray[np.int32]:
        """(m,) numbers from 0 that are equal for faces which edges connect."""
        return _shells(self.across)


def adjacency(mesh: Mesh, spread: float) -> Adjacency:
    """`spread` is any length of about the shape's size. Faces with two equal corners are alone."""
    keys = _position_keys(kernel_input(mesh.vertices, np.float64), 1 / (_GRID * spread))
    across, unpaired, imbalance = _pair_edges(keys, kernel_input(mesh.faces, np.int32))
    return Adjacency(keys, across, unpaired == 0, imbalance == 0)


@kernel
def _mix(code: np.uint64) -> np.uint64:
    return (code ^ (code >> np.uint64(29))) * np.uint64(_MIX)


@kernel
def _position_keys(vertices: NDArray[np.float64], per_unit: float) -> NDArray[np.uint64]:
    keys = np.empty(len(vertices), np.uint64)
    for vertex in range(len(vertices)):
        code = np.uint64(_MIX)
        for axis in range(3):
            code = _mix(code + np.uint64(np.int64(np.rint(vertices[vertex, axis] * per_unit))))
        keys[vertex] = _mix(code)
    return keys


@kernel
def _pair_edges(
    keys: NDArray[np.uint64], faces: NDArray[np.int32]
) -> tuple[NDArray[np.int32], int, np.uint64]:
    """Returns `across`, the number of edges left over, and a sum that opposite edges cancel in.

    An edge waits in a hash table for its fellow. Most meet soon, so a table that stays in the
    cache comes first, and only the edges that are pushed out of it go on to one with room for all.
    """
    across = np.full(faces.size, -1, np.int32)
    waiting = np.empty(faces.size, np.int32)
    bits = 4
    while bits < 14 and 1 << bits < faces.size:
        bits += 1
    recent_codes, recent = np.zeros(1 << bits, np.uint64), np.full(1 << bits, -1, np.int32)
    count, imbalance = 0, np.uint64(0)
    for face in range(len(faces)):
        a, b = keys[np.uint32(faces[face, 0])], keys[np.uint32(faces[face, 1])]
        c = keys[np.uint32(faces[face, 2])]
        if a == b or b == c or c == a:
            continue
        for corner in range(3 * face, 3 * face + 3):
            code = _mix(a + b)
            imbalance += code if a < b else -code
            slot = code >> np.uint64(64 - bits)
            other = recent[slot]
            # Half of the edges find their fellow, so a branch would often be mispredicted.
            unmet = np.int64((other >= 0) & (recent_codes[slot] == code)) - 1  # all bits, or none
            across[np.uint64(other & ~unmet | corner & unmet)] = corner
            across[np.uint64(corner)] = other | unmet
            waiting[np.uint64(count)] = other
            count += (other >= 0) & unmet
            recent_codes[slot], recent[slot] = code, corner | ~unmet
            a, b, c = b, c, a
    for row in range(len(recent)):
        if recent[row] >= 0:
            waiting[count] = recent[row]
            count += 1

    bits = 1
    while 1 << bits <= count + count // 4:
        bits += 1
    table, unpaired = np.full(1 << bits, -1, np.int32), count
    for corner in waiting[:count]:
        code = _edge_code(keys, faces, corner)
        place = np.int64(code >> np.uint64(64 - bits))
        while table[place] >= 0 and _edge_code(keys, faces, table[place]) != code:
            place = (place + 1) & (len(table) - 1)
        if table[place] >= 0 and across[table[place]] < 0:
            across[corner], across[table[place]] = table[place], corner
            unpaired -= 2
        table[place] = corner
    return across, unpaired, imbalance


@scan_kernel
def _edge_code(keys: NDArray[np.uint64], faces: NDArray[np.int32], corner: int) -> np.uint64:
    face, turn = corner // 3, corner % 3
    return _mix(keys[faces[face, turn]] + keys[faces[face, 0 if turn == 2 else turn + 1]])


@fast_kernel
def _shells(across: NDArray[np.int32]) -> NDArray[np.int32]:
    """A flood fill."""
    labels, stack = (
        np.full(len(across) // 3, -1, np.int32),
        np.empty(len(across) // 3 + 1, np.int32),
    )
    count = 0
    for seed in range(len(labels)):
        if labels[seed] < 0:
            labels[seed], stack[0], height = count, seed, 1
            while height:
                height -= 1
                first = 3 * stack[np.uint64(height)]
                for turn in range(3):
                    # An open edge leads back to its own face. No branch here could be predicted.
                    corner = across[np.uint64(first + turn)]
                    beyond = np.uint32(corner if corner >= 0 else first) // np.uint32(3)
                    stack[np.uint64(height)] = beyond
                    height += labels[beyond] < 0
                    labels[beyond] = count
            count += 1
    return labels
