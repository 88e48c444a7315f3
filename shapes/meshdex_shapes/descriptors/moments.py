"""Surface moments (Elad, Tal and Ar 2001, as Leifman et al. compare them). Metric: L2.

m_pqr is the exact mean of xᵖ y^q zʳ over the posed surface, for 2 <= p + q + r <= 4. Each is
kept as its signed square root: otherwise the few that are large along the first axis decide alone.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.kernels.blocks import BLOCK, QUADRATURE, between, gather, kernel_input, triangle
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.posed_mesh import PosedMesh

# Each monomial is one of xx, xy, xz, yy, yz and zz, times one of 1, x, y, z and those six.
_LINEAR = np.eye(4, dtype=int)[:, 1:]
_FACTORS = [_LINEAR[i] + _LINEAR[j] for i in range(4) for j in range(i, 4)]
_PRODUCTS = {
    tuple((_FACTORS[i] + _FACTORS[j]).tolist()): (i, j) for i in range(4, 10) for j in range(10)
}

EXPONENTS = sorted(_PRODUCTS)
_PAIRS = np.array([_PRODUCTS[exponents] for exponents in EXPONENTS])
_LARGEST = float(np.finfo(np.float16).max)


def compute(posed: PosedMesh) -> NDArray[np.float16]:
    """(31,) in the order of EXPONENTS."""
    sums, pose = np.zeros(len(EXPONENTS)), posed.pose
    _integrate(
        kernel_input(pose.vertices, np.float32),
        kernel_input(posed.faces, np.int32),
        pose.face_areas,
        sums,
    )
    means = sums * (pose.scale**2 / pose.area)
    return np.copysign(np.minimum(np.sqrt(np.abs(means)), _LARGEST), means).astype(np.float16)


@fast_kernel
def _integrate(
    vertices: NDArray[np.float32],
    faces: NDArray[np.int32],
    areas: NDArray[np.float32],
    sums: NDArray[np.float64],
) -> None:
    corners = np.empty((3, 3, BLOCK), np.float32)
    factors = np.empty((10, BLOCK), np.float32)
    for start in range(0, len(faces), BLOCK):
        count, area = gather(vertices, faces, start, corners), areas[start:]
        for node in range(len(QUADRATURE)):
            u, v, weight = QUADRATURE[node, 0], QUADRATURE[node, 1], QUADRATURE[node, 2]
            for i in range(count):
                a, b, c = triangle(corners, i)
                x, y, z = between(a, b, c, u, v)
                # Both factors carry the root of the weight.
                root = np.sqrt(weight * area[i])
                rx, ry, rz = root * x, root * y, root * z
                factors[0, i], factors[1, i], factors[2, i], factors[3, i] = root, rx, ry, rz
                factors[4, i], factors[5, i], factors[6, i] = rx * x, rx * y, rx * z
                factors[7, i], factors[8, i], factors[9, i] = ry * y, ry * z, rz * z
            for moment in range(len(_PAIRS)):
                first, second = _PAIRS[moment, 0], _PAIRS[moment, 1]
                total = np.float32(0)
                for i in range(count):
                    total += factors[first, i] * factors[second, i]
                sums[moment] += total


DESCRIPTOR = Descriptor("moments", 1, np.dtype(np.float16), len(EXPONENTS), compute)
