"""A surface as evenly spread points with normals: all that partial matching knows of a shape.

The numbers here define the stored descriptor `surfels`. Raise its version with any change.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, affine, scale_of
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.registration.morton import morton_codes

Singles = NDArray[np.float32]

STORED_COUNT, EVEN_COUNT = 2048, 1024
# A stored coordinate shares 16 bits with the normal's component along the same axis.
_NORMAL_BITS = 5
_COORDINATE_STEPS, _NORMAL_STEPS = 2 ** (16 - _NORMAL_BITS) - 1, 2 ** (_NORMAL_BITS - 1) - 1
_HEADER_BYTES = 8 * (12 + 6 + 1)  # the frame, the bounding box and the area
PACKED_BYTES = _HEADER_BYTES + 6 * STORED_COUNT

_CELL_BITS = 6


class SurfelArrays(NamedTuple):
    """The arrays of some `Surfels`, in a form that a kernel can take."""

    points: Singles
    normals: Singles
    trust: Singles


@dataclass(frozen=True, eq=False)
class Surfels:
    """Points of equal weight, centred and scaled so that the shape's size is 1.

    Any leading run of them is spread evenly too, so a coarser surface is a slice.

    Attributes:
        points: (3, n).
        normals: (3, n) of unit length and of either sign.
        trust: (n,) how sure each normal is: 1 on a mesh, and 0 where a cloud shows no plane.
        area: of the surface, at this scale.
        frame: (4, 4) takes the points to the shape's own coordinates. It never reflects.
        noise: how far a scan's points stray from its surface, at this scale. 0 for a mesh.
    """

    points: Singles
    normals: Singles
    trust: Singles
    area: float
    frame: Floats
    noise: float = 0.0

    def __len__(self) -> int:
        return len(self.trust)

    @property
    def size(self) -> float:
        """Twice the mean distance of the surface from its centroid, in the shape's own units."""
        return scale_of(self.frame)

    @property
    def real_area(self) -> float:
        return self.area * self.size**2

    @property
    def arrays(self) -> SurfelArrays:
        return SurfelArrays(self.points, self.normals, self.trust)

    @property
    def is_trusted(self) -> NDArray[np.bool_]:
        return self.trust > 1 / 2

    def take(self, indices: NDArray[np.intp]) -> Surfels:
        points, normals = self.points.take(indices, axis=1), self.normals.take(indices, axis=1)
        return replace(self, points=points, normals=normals, trust=self.trust[indices])

    def spacing(self, count: int) -> float:
        """The side of the square that each of the first `count` points stands for."""
        return math.sqrt(self.area / min(count, len(self)))


def mesh_surfels(posed: PosedMesh, count: int = STORED_COUNT) -> Surfels:
    """`count` surfels that are spread evenly over a mesh."""
    return _surfels_at(posed, posed.shared(_sample_order)[:count])


def stored_surfels(posed: PosedMesh) -> Surfels:
    """The surfels that a shape stores. The first half are even, and the rest fill their gaps.

    Even points miss most narrow faces, so a piece that has some would seem not to fit there.
    """
    spacing = math.sqrt(posed.pose.area / STORED_COUNT) / posed.pose.scale
    samples, order = posed.samples, posed.shared(_sample_order)
    return _surfels_at(posed, _fill_gaps(samples.points, samples.normals, order, spacing))


def even_order(points: Singles, normals: Singles) -> NDArray[np.uint32]:
    """The indices of (3, n) points, in an order of which any leading run is evenly spread.

    Points are taken at equal steps along a space-filling curve, which passes over the faces of
    each orientation in turn so that narrow ones get their share.
    """
    along_curve = np.sort(_curve_keys(points, normals)).astype(np.uint32)
    return along_curve.take(_bit_reversal(len(along_curve)))


def pack(surfels: Surfels) -> NDArray[np.uint8]:
    """A mesh's `stored_surfels` as `PACKED_BYTES` bytes."""
    low = surfels.points.min(axis=1, keepdims=True)
    step = np.maximum(surfels.points.max(axis=1, keepdims=True) - low, 1e-9) / _COORDINATE_STEPS
    words = np.rint((surfels.points - low) / step).astype(np.uint16) << _NORMAL_BITS
    words |= np.rint((surfels.normals + 1) * _NORMAL_STEPS).astype(np.uint16)
    header = np.concatenate([surfels.frame[:3], low, step, [surfels.area]], axis=None)
    return np.concatenate([header.view(np.uint8), words.ravel().view(np.uint8)])


def unpack(packed: NDArray[np.uint8]) -> Surfels:
    header, words = packed[:_HEADER_BYTES].view(np.float64), packed[_HEADER_BYTES:].view(np.uint16)
    frame = np.eye(4)
    frame[:3] = header[:12].reshape(3, 4)
    points, normals = np.empty((2, 3, STORED_COUNT), np.float32)
    _decode(words.copy(), header[12:18].astype(np.float32), points, normals)
    return Surfels(points, normals, np.ones(STORED_COUNT, np.float32), float(header[18]), frame)


def _sample_order(posed: PosedMesh) -> NDArray[np.uint32]:
    return even_order(posed.samples.points, posed.samples.normals)


def _surfels_at(posed: PosedMesh, kept: NDArray[np.uint32]) -> Surfels:
    frame, pose = posed.shared(_frame), posed.pose
    return Surfels(
        posed.samples.points.take(kept, axis=1) * np.float32(1 / to_posed(posed)),
        posed.samples.normals.take(kept, axis=1),
        np.ones(len(kept), np.float32),
        pose.area / (2 * pose.scale) ** 2,
        frame,
    )


def to_posed(posed: PosedMesh) -> float:
    """The factor from a mesh's surfels to its principal frame: 2 or -2."""
    return float(posed.pose.axes[0] @ posed.shared(_frame)[:3, 0]) / posed.pose.scale


def _frame(posed: PosedMesh) -> Floats:
    # The principal frame may be a mirror image, and a piece must not match its mirror image.
    pose = posed.pose
    return affine(
        pose.axes.T * math.copysign(2 * pose.scale, np.linalg.det(pose.axes)), pose.centroid
    )


@lru_cache(maxsize=2)
def _bit_reversal(count: int) -> NDArray[np.intp]:
    """The numbers below `count`, each in the widest gap that the earlier ones leave."""
    order = np.zeros(1, np.intp)
    while len(order) < count:
        order = np.concatenate([2 * order, 2 * order + 1])
    return order[order < count]


@fast_kernel
def _curve_keys(points: Singles, normals: Singles) -> NDArray[np.uint64]:
    """Each point's orientation and Morton code, above its index."""
    cells, half = np.empty_like(points), np.float32(2 ** (_CELL_BITS - 1) - 0.01)
    for axis in range(3):
        for i in range(points.shape[1]):
            squashed = points[axis, i] / (np.float32(1.5) + abs(points[axis, i]))
            cells[axis, i] = half + half * squashed
    codes = morton_codes(cells)
    for i in range(len(codes)):
        x, y, z = abs(normals[0, i]), abs(normals[1, i]), abs(normals[2, i])
        codes[i] |= (x < max(y, z)) * (1 + (y < z)) << 3 * _CELL_BITS
    keys = np.empty(len(codes), np.uint64)
    for i in range(len(codes)):
        keys[i] = np.int64(codes[i]) << 32 | i
    return keys


@fast_kernel
def _patches(points: Singles, normals: Singles, side: float) -> NDArray[np.uint16]:
    """A hash of each point's facing and cell. Cells are flat, to part the sides of a thin wall."""
    hashes, one = np.empty(points.shape[1], np.uint16), np.float32(1)
    across, through = np.float32(1 / side), np.float32(4 / side)
    for i in range(len(hashes)):
        x, y, z = normals[0, i], normals[1, i], normals[2, i]
        is_x, is_y = abs(x) >= max(abs(y), abs(z)), abs(y) > max(abs(x), abs(z))
        stretch = one / ((x if is_x else (y if is_y else z)) + np.float32(1e-12))
        facing = np.rint(x * stretch) + np.float32(3) * np.rint(y * stretch)
        facing += np.float32(9) * np.rint(z * stretch)
        code = np.int32(abs(facing)) * 7001
        code += np.int32(np.floor(points[0, i] * (through if is_x else across))) * 19_391
        code += np.int32(np.floor(points[1, i] * (through if is_y else across))) * 40_543
        code += np.int32(np.floor(points[2, i] * (across if is_x | is_y else through))) * 27_077
        hashes[i] = code
    return hashes


@fast_kernel
def _fill_gaps(
    points: Singles, normals: Singles, order: NDArray[np.uint32], spacing: float
) -> NDArray[np.uint32]:
    """The first of `order`, and then a point of each patch that has none, large patches first."""
    kept, count = np.empty(STORED_COUNT + 1, np.uint32), EVEN_COUNT
    for place in range(count):
        kept[place] = order[place]
    for side in (3.0, 1.9, 1.2, 0.5):
        if count < STORED_COUNT:
            patches, taken = _patches(points, normals, side * spacing), np.zeros(2**16, np.uint8)
            for place in range(count):
                taken[patches[kept[place]]] = 1
            for i in order[EVEN_COUNT:]:
                kept[np.uint64(count)] = i
                count += int(taken[patches[i]] == 0)
                taken[patches[i]] = 1
                if count == STORED_COUNT:
                    break
    for place in range(count, STORED_COUNT):
        kept[place] = order[place]
    return kept[:STORED_COUNT]


@fast_kernel
def _decode(words: NDArray[np.uint16], box: Singles, points: Singles, normals: Singles) -> None:
    for axis in range(3):
        row, low, step = words[axis * STORED_COUNT :], box[axis], box[3 + axis]
        for i in range(STORED_COUNT):
            points[axis, i] = low + step * np.float32(np.int32(row[i] >> _NORMAL_BITS))
        for i in range(STORED_COUNT):
            normals[axis, i] = np.int32((row[i] & (2**_NORMAL_BITS - 1)) - _NORMAL_STEPS)
    lengths = np.empty(STORED_COUNT, np.float32)
    for i in range(STORED_COUNT):
        x, y, z = normals[0, i], normals[1, i], normals[2, i]
        lengths[i] = np.sqrt(max(x * x + y * y + z * z, np.float32(1)))
    for axis in range(3):
        for i in range(STORED_COUNT):
            normals[axis, i] /= lengths[i]
