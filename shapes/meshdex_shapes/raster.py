"""The built-in renderer: a scanline rasteriser that needs no GL, display or GPU."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.views import EMPTY, IMAGE_AXES, Grid, Views

_LANES = 16


def render(vertices: NDArray[np.float32], faces: NDArray[np.int32], grid: Grid) -> Views:
    """Near and far images of (n, 3) vertices and (m, 3) faces, on all three axes of a grid."""
    shapes = [(grid.resolution[row], grid.resolution[column]) for row, column in IMAGE_AXES]
    starts = [0]
    for rows, columns in shapes:
        starts.append(starts[-1] + rows * columns)
    near, far = np.empty((2, starts[3] + 2 * _LANES), np.float32)
    near.fill(EMPTY)
    far.fill(-EMPTY)
    pitch = grid.pitch
    for axis, (row, column) in enumerate(IMAGE_AXES):
        _draw(
            vertices,
            faces,
            axis,
            row,
            column,
            (grid.low + pitch / 2).astype(np.float32),
            (1 / pitch).astype(np.float32),
            shapes[axis][0],
            shapes[axis][1],
            starts[axis],
            near,
            far,
        )
    return Views(
        grid,
        *(
            tuple(b[starts[a] : starts[a + 1]].reshape(shapes[a]) for a in range(3))
            for b in (near, far)
        ),
    )


@fast_kernel
def _draw(vertices, faces, axis, row, column, origin, density, rows, columns, start, near, far):
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        if vertices[a, row] > vertices[b, row]:
            a, b = b, a
        if vertices[b, row] > vertices[c, row]:
            b, c = c, b
        if vertices[a, row] > vertices[b, row]:
            a, b = b, a
        ya, yb, yc = (
            (vertices[a, row] - origin[row]) * density[row],
            (vertices[b, row] - origin[row]) * density[row],
            (vertices[c, row] - origin[row]) * density[row],
        )
        xa, xb, xc = (
            (vertices[a, column] - origin[column]) * density[column],
            (vertices[b, column] - origin[column]) * density[column],
            (vertices[c, column] - origin[column]) * density[column],
        )
        za, zb, zc = vertices[a, axis], vertices[b, axis], vertices[c, axis]
        det = (xb - xa) * (yc - ya) - (xc - xa) * (yb - ya)
        if abs(det) < 1e-6:
            continue
        dzdx = ((zb - za) * (yc - ya) - (zc - za) * (yb - ya)) / det
        dzdy = ((zc - za) * (xb - xa) - (zb - za) * (xc - xa)) / det
        zlow, zhigh = min(za, zb, zc), max(za, zb, zc)
        for y in range(max(int(np.ceil(ya)), 0), min(int(np.ceil(yc)), rows)):
            long = xa + (y - ya) * (xc - xa) / (yc - ya)
            short = (
                xa + (y - ya) * (xb - xa) / (yb - ya)
                if y < yb
                else xb + (y - yb) * (xc - xb) / (yc - yb)
            )
            for x in range(
                max(int(np.ceil(min(long, short) - 1e-3)), 0),
                min(int(np.floor(max(long, short) + 1e-3)) + 1, columns),
            ):
                z = min(max(za + (x - xa) * dzdx + (y - ya) * dzdy, zlow), zhigh)
                i = start + y * columns + x
                near[i] = min(near[i], z)
                far[i] = max(far[i], z)
