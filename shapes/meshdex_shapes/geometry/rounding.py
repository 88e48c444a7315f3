"""How far writing a mesh to its file may have moved its vertices."""

import math

import numpy as np

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.kernels.vec3 import Floats

_SAMPLES = 64
SINGLE_STEP = 2.0**-23  # float32's step, as a share of the number
_HALF_DIAGONAL = math.sqrt(3) / 2
# The coarsest grid that passes for rounding, as a share of the radius: where the mesh is warped,
# and where its numbers could be the designer's own. Those seldom go down to thousandths.
_COARSEST, _COARSEST_UNWARPED, _FINER_THAN_DESIGNS = 4e-3, 1e-3, 1.001e-3


def rounding_error(vertices: Floats, radius: float, is_warped: bool) -> float:
    """The distance, in the units of the (n, 3) vertices, from the digits that they end on.

    Round numbers are no proof of rounding: a 10 mm cube is exact. So a coarse grid counts only in
    a mesh with curves or uneven faces, and only if its last digit takes most values.
    """
    step, digits = _decimal_step(kernel_input(vertices, np.float64))
    if is_warped and digits >= 5:
        is_rounded = step <= _COARSEST * radius
    else:
        is_rounded = step <= min(_FINER_THAN_DESIGNS, _COARSEST_UNWARPED * radius)
    # Single precision is assumed of any mesh, as it may have passed through it on its way here.
    # That matters only far from the origin, where any vertex tells how far.
    single = SINGLE_STEP * max(map(abs, vertices[0].tolist()))
    return _HALF_DIAGONAL * (step * is_rounded + min(single, _COARSEST_UNWARPED * radius))


@kernel
def _decimal_step(vertices: Floats) -> tuple[float, int]:
    """The last decimal place of the largest coordinates, or 0, and how many digits stand there.

    Files hold a number of decimals or of significant digits, in millimetres or in inches. The
    reading that leaves the coordinates the fewest digits wins.
    """
    count = min(len(vertices), _SAMPLES)
    values, largest = np.empty(3 * count), 1e-300
    for row in range(3 * count):
        values[row] = abs(vertices[row // 3 * len(vertices) // count, row % 3])
        largest = max(largest, values[row])
    best, best_digits, most = 0.0, 0, 0.0
    for reading in range(4):
        unit, is_significant = 25.4 if reading >= 2 else 1.0, reading % 2 == 1
        step = decade = unit * 10.0 ** math.floor(math.log10(largest / unit))
        for _ in range(7):
            seen, coarseness = 0, 0.0
            for value in values:
                own_step, own_decade = step, decade
                while is_significant and 1e-9 * decade < value < own_decade * (1 - 1e-7):
                    own_step, own_decade = own_step / 10, own_decade / 10
                steps = value / own_step
                if abs(steps - np.rint(steps)) > min(1e-3 + SINGLE_STEP * steps, 0.2):
                    seen = 0
                    break
                seen |= 1 << (int(np.rint(steps)) % 10)
                coarseness += own_step
            if seen:
                if coarseness > most:
                    best, best_digits, most = step, 0, coarseness
                    for digit in range(1, 10):
                        best_digits += seen >> digit & 1
                break
            step /= 10
    return best, best_digits
