"""What a camera saw along each line of sight, and what that says of a shape that is put there."""

from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    column,
    cross,
    dot,
    length,
    transform_direction,
    transform_point,
    unit,
    vector,
)
from meshdex_shapes.partial.surfels import Singles, SurfelArrays

_NOTHING = np.float32(1e18)  # the range of a pixel that has no point
_MOST_PIXELS = 1024  # along a side
_MARGIN = 2  # pixels
_SIDEWAYS = 0.6  # how far an outline may be wrong, beside the error of a range


class RangeImage(NamedTuple):
    """A scan's points as their camera saw them.

    Attributes:
        camera: (4, 4) from the scan's coordinates to the camera's.
        corner, pitch: the bearing at which the first pixel begins, and the side of a pixel.
        ranges: the distance of the nearest point in each pixel.
        clear: the least of each 3 × 3 ranges. Up to there, space is surely empty.
    """

    camera: Floats
    corner: Floats
    pitch: float
    ranges: Singles
    clear: Singles


@fast_kernel
def camera_at(viewpoint: Floats) -> Floats:
    """(4, 4) to the coordinates of a camera that looks along z, at the origin."""
    eye = viewpoint[0], viewpoint[1], viewpoint[2]
    ahead = unit((-eye[0], -eye[1], 1e-12 - eye[2]))
    across = unit(cross((0.0, 1.0, 0.0) if abs(ahead[1]) < 0.9 else (1.0, 0.0, 0.0), ahead))
    camera = np.eye(4)
    for row, axis in enumerate((across, cross(ahead, across), ahead)):
        camera[row, 0], camera[row, 1], camera[row, 2] = axis
        camera[row, 3] = -dot(axis, eye)
    return camera


@fast_kernel
def bearing(camera: Floats, point: Vector) -> Vector:
    """Where a point is in the image, about in radians, and how far away.

    The projection is stereographic, so that it also holds a scan of a whole room.
    """
    x, y, z = transform_point(camera, point)
    distance = length((x, y, z)) + 1e-9
    factor = 2 / max(distance + z, distance / 8)
    return x * factor, y * factor, distance


@fast_kernel
def bearings(camera: Floats, points: Floats) -> Floats:
    found = np.empty((len(points), 3))
    for i in range(len(points)):
        found[i, 0], found[i, 1], found[i, 2] = bearing(camera, vector(points, i))
    return found


def range_image(viewpoint: Floats, points: Floats, pitch: float) -> RangeImage:
    camera = camera_at(viewpoint)
    *image, distances = bearings(camera, points).T
    pitch = max(pitch, np.ptp(image, axis=1).max() / _MOST_PIXELS)
    corner = np.min(image, axis=1) - _MARGIN * pitch
    pixels = ((image - corner[:, None]) / pitch).astype(np.intp)
    ranges = np.full(pixels.max(axis=1) + _MARGIN + 1, _NOTHING)
    np.minimum.at(ranges.ravel(), pixels[0] * ranges.shape[1] + pixels[1], distances.astype("f4"))
    clear = ranges
    for axis in (0, 1):
        clear = np.min([np.roll(clear, shift, axis) for shift in (-1, 0, 1)], axis=0)
    return RangeImage(camera, corner, pitch, ranges, clear)


@fast_kernel
def testify(
    image: RangeImage, poses: Floats, surfels: SurfelArrays, count: int, error: float
) -> Floats:
    """(2, k) what the camera says of a shape in each of k poses, which take it into the scan.

    The camera has confirmed a surfel if it saw a surface just there, and seen through it if it saw
    one farther away. The first row is the share seen through, of those two kinds. The second is the
    share of all that are unseen, where the scan ends or has a hole. A hidden surfel is none of
    these. The first `count` surfels are looked at, and a range may be wrong by `error`.
    """
    camera, corner, pitch, ranges, clear = image
    shares = np.zeros((2, len(poses)))
    for index in range(len(poses)):
        pose = poses[index]
        total = confirmed = through = unseen = 1e-9
        for i in range(count):
            point = transform_point(pose, column(surfels.points, i))
            normal = transform_direction(pose, column(surfels.normals, i))
            x, y, distance = bearing(camera, point)
            ray = transform_point(camera, point)
            facing = abs(dot(ray, transform_direction(camera, normal))) / distance
            total += facing
            row, place = int((x - corner[0]) / pitch), int((y - corner[1]) / pitch)
            is_inside = 0 <= row < clear.shape[0] and 0 <= place < clear.shape[1]
            if not is_inside or clear[row, place] == _NOTHING:
                unseen += facing
            elif ranges[row, place] == _NOTHING:  # cameras lose the very edge of a thing
                continue
            elif distance < clear[row, place] - error:
                aside = int(_SIDEWAYS * error / (pitch * distance))
                through += facing * (distance < _clear_around(clear, row, place, aside) - error)
            elif abs(distance - ranges[row, place]) < error + pitch * distance:
                confirmed += facing
        shares[0, index] = through / (through + confirmed + 0.01 * total)
        shares[1, index] = unseen / total
    return shares


@fast_kernel
def _clear_around(clear: Singles, row: int, place: int, aside: int) -> float:
    """The least range of the four pixels that lie `aside` from one."""
    rows, places = clear.shape
    along = min(clear[max(row - aside, 0), place], clear[min(row + aside, rows - 1), place])
    across = min(clear[row, max(place - aside, 0)], clear[row, min(place + aside, places - 1)])
    return min(along, across)
