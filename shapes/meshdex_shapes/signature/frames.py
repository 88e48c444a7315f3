"""The two frames in which the signature sees a shape.

Matching tries every order and sign of the axes, so a frame only has to find three lines.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import BLOCK
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import column, dot
from meshdex_shapes.posed_mesh import PosedMesh

# Principal axes whose variances are nearer than this ratio turn when a part is remeshed.
_TIED = 0.9

# The share of the whole by which an eigenvalue must stand apart to mark a part's own axis.
_APART = 0.01

_RINGS, _HARMONICS = 4, 16
_ORDERS = np.arange(1, _HARMONICS + 1)
_ANGLES = np.linspace(0, np.pi, 1440, endpoint=False)
_MIRROR_WAVES = np.exp(-2j * np.outer(_ORDERS, _ANGLES))
_SQUARE_WAVES = np.exp(-1j * np.outer(_ORDERS[3::4], _ANGLES))
_OUTWARDS = (np.arange(1, _RINGS + 1) / _RINGS) ** 2


def frames(posed: PosedMesh) -> NDArray[np.float32]:
    """(2, 3, 3) axes as rows, in the principal frame. Both are right-handed in the mesh's own."""
    both = np.array([_flat_face_axes(posed.samples.normals), _principal(posed)], np.float32)
    both[:, 2] *= np.sign(np.linalg.det(both @ posed.pose.axes))[:, None]
    return both


def _principal(posed: PosedMesh) -> NDArray[np.floating]:
    """The principal axes. Two that tie, as a gear's do, are turned onto the best mirror plane."""
    wide, middle, narrow = posed.pose.variances
    if middle < _TIED * wide and narrow <= _TIED * middle:
        return np.eye(3)
    axes = _about_own_axis(posed)
    harmonics = _harmonics(axes.astype(np.float32) @ posed.samples.points)
    # A mirror line at angle t makes every c_k exp(-ikt) real.
    mirroring = ((harmonics**2).sum(axis=0) @ _MIRROR_WAVES).real
    # A square has two kinds of mirror line. Prefer those through its sides to its diagonals.
    reach = _OUTWARDS @ harmonics[::2, 3::4]
    angle = _ANGLES[np.argmax(mirroring - ((reach * np.abs(reach)) @ _SQUARE_WAVES).real)]
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ axes


def _about_own_axis(posed: PosedMesh) -> NDArray[np.floating]:
    """Axes of which the first is the one that the shape singles out most clearly."""
    variances, normals = posed.pose.variances, posed.samples.normals
    spreads = [(variances[::-1], np.eye(3)[:, ::-1])]
    if variances[2] > _TIED**2 * variances[0]:
        # All three tie, but the normals of a nut or a squat cylinder still single out its axis.
        of_normals = np.linalg.eigh(normals @ normals.T)
        spreads.append((of_normals.eigenvalues, of_normals.eigenvectors))
    gaps = np.array([np.diff(values) / values.sum() for values, _ in spreads])
    if gaps.max() > _APART:
        spread, upper = np.unravel_index(gaps.argmax(), gaps.shape)
        return spreads[spread][1].T[[2, 0, 1] if upper else [0, 1, 2]]
    # A cube or a die singles out none, so stand it on its largest face.
    trials = normals[:, ::128]
    support = ((trials.T @ normals) ** 2 > 0.999).sum(axis=1)
    return np.linalg.svd(trials[None, :, support.argmax()]).Vh


def _harmonics(points: NDArray[np.float32]) -> NDArray[np.complex128]:
    """(2 × rings, harmonics) Fourier coefficients about axis 0. Odd rows weigh by height."""
    sums = np.zeros((2 * _RINGS, _HARMONICS, 2))
    _sum_harmonics(points, np.empty((2 * _RINGS + 4, BLOCK), np.float32), sums)
    return sums.view(np.complex128)[..., 0] / np.sqrt(_ORDERS)


@bare_kernel
def _sum_harmonics(
    points: NDArray[np.float32], scratch: NDArray[np.float32], sums: NDArray[np.float64]
) -> None:
    """Add to the real and imaginary parts, from a multiple of `BLOCK` points."""
    cos, sin, real, imaginary, weights = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4:]
    for start in range(0, points.shape[1], BLOCK):
        heights, xs, ys = points[0, start:], points[1, start:], points[2, start:]
        for i in range(len(cos)):
            radius = np.sqrt(xs[i] * xs[i] + ys[i] * ys[i]) + np.float32(1e-9)
            cos[i], sin[i], real[i] = xs[i] / radius, ys[i] / radius, radius
        for ring in range(_RINGS):
            for i in range(len(cos)):
                offset = min(real[i] * np.float32(3), np.float32(_RINGS)) - np.float32(ring + 1)
                weight = max(np.float32(1) - abs(offset), np.float32(0))
                weights[2 * ring, i], weights[2 * ring + 1, i] = weight, weight * heights[i]
        for i in range(len(cos)):
            real[i], imaginary[i] = 1, 0
        for order in range(_HARMONICS):
            for i in range(len(cos)):
                x, y = real[i], imaginary[i]
                real[i], imaginary[i] = x * cos[i] - y * sin[i], x * sin[i] + y * cos[i]
            for row in range(len(weights)):
                along = across = np.float32(0)
                for i in range(len(cos)):
                    along += weights[row, i] * real[i]
                    across += weights[row, i] * imaginary[i]
                sums[row, order, 0] += along
                sums[row, order, 1] += across


def _flat_face_axes(normals: NDArray[np.float32]) -> NDArray[np.float32]:
    """The axes e that maximise Σ (n·e)⁸ over (3, n) normals: those of a part's flat faces."""
    best, scratch = np.eye(3, dtype=np.float32), np.empty((3, 3), np.float32)
    _climb_from_faces(np.ascontiguousarray(normals[:, ::8]), normals, scratch, best)
    return best


@bare_kernel
def _climb_from_faces(
    few: NDArray[np.float32],
    normals: NDArray[np.float32],
    axes: NDArray[np.float32],
    best: NDArray[np.float32],
) -> None:
    """Replace `best` by the highest of several climbs on a few normals, finished on all."""
    count, highest = few.shape[1], _climb(few, best, 4)
    for start in range(48):
        # Any two faces that are far from parallel suggest a frame.
        first, second = start * count // 48, (start * 389 + 211) % count
        cosine = dot(column(few, first), column(few, second))
        if abs(cosine) > 0.8:
            continue
        for a in range(3):
            axes[0, a] = few[a, first]
            axes[1, a] = (few[a, second] - cosine * few[a, first]) / np.sqrt(1 - cosine**2)
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            axes[2, a] = axes[0, b] * axes[1, c] - axes[0, c] * axes[1, b]
        height = _climb(few, axes, 2)
        square = np.float32(0)
        for a in range(3):
            square += dot(column(axes, a), column(axes, a))
        if height > highest and abs(square - 3) < 1e-3:
            highest = height
            for a in range(3):
                best[0, a], best[1, a], best[2, a] = column(axes, a)
    _climb(normals, best, 8)


@bare_kernel
def _climb(normals: NDArray[np.float32], axes: NDArray[np.float32], steps: int) -> float:
    """Turn `axes` uphill in place, and return Σ (n·e)⁸ as it was before the last step."""
    height = 0.0
    for _ in range(steps):
        xx = yy = zz = xy = yz = zx = np.float32(0)
        for i in range(normals.shape[1]):
            x = axes[0, 0] * normals[0, i] + axes[0, 1] * normals[1, i] + axes[0, 2] * normals[2, i]
            y = axes[1, 0] * normals[0, i] + axes[1, 1] * normals[1, i] + axes[1, 2] * normals[2, i]
            z = axes[2, 0] * normals[0, i] + axes[2, 1] * normals[1, i] + axes[2, 2] * normals[2, i]
            x7, y7, z7 = x * (x * x) ** 3, y * (y * y) ** 3, z * (z * z) ** 3
            xx, yy, zz = xx + x7 * x, yy + y7 * y, zz + z7 * z
            xy, yz, zx = xy + x7 * y - y7 * x, yz + y7 * z - z7 * y, zx + z7 * x - x7 * z
        height = float(xx + yy + zz)
        for a, torque, weight in ((0, xy, xx + yy), (1, yz, yy + zz), (2, zx, zz + xx)):
            b, angle = (a + 1) % 3, np.arctan2(torque, weight)
            cos, sin = np.cos(angle), np.sin(angle)
            for c in range(3):
                axes[a, c], axes[b, c] = (
                    cos * axes[a, c] + sin * axes[b, c],
                    cos * axes[b, c] - sin * axes[a, c],
                )
    return height
