"""Parts a scan's patches where the surface has a gap, and where it folds inwards."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.topology import components
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial.clouds import Patches
from meshdex_shapes.scans.supports import Mask
from meshdex_shapes.scans.tuning import TUNING

_CREASE_WIDTH = 3  # in steps from neighbour to neighbour


def clusters(neighbours: NDArray[np.intp], is_in: Mask) -> NDArray[np.int32]:
    """A label for each patch, which those share that a chain of neighbours in `is_in` joins."""
    first, place = np.nonzero(is_in[:, None] & is_in[neighbours])
    return components(len(is_in), np.column_stack([first, neighbours[first, place]]))


def smooth_segments(
    patches: Patches, neighbours: NDArray[np.intp], is_in: Mask, viewpoint: Floats | None
) -> NDArray[np.int32]:
    """Like `clusters`, but cut at the creases, since there is one wherever two things touch.

    Only a viewpoint tells a crease from an edge.
    """
    if viewpoint is None:
        return clusters(neighbours, is_in)
    labels = clusters(neighbours, is_in & ~_is_in_crease(patches, neighbours, viewpoint))
    is_settled = np.bincount(labels)[labels] >= TUNING.least_segment
    for _ in range(_CREASE_WIDTH):  # the creases go to the segments beside them
        loose = np.flatnonzero(is_in & ~is_settled & is_settled[neighbours].any(axis=1))
        nearest = neighbours[loose, is_settled[neighbours[loose]].argmax(axis=1)]
        labels[loose], is_settled[loose] = labels[nearest], True
    return labels


def _is_in_crease(patches: Patches, neighbours: NDArray[np.intp], viewpoint: Floats) -> Mask:
    """In a crease, the normals of neighbours lean towards each other."""
    rays = viewpoint - patches.points
    normals = patches.normals * np.sign((patches.normals * rays).sum(axis=1, keepdims=True))
    steps = patches.points[neighbours] - patches.points[:, None]
    turns = np.einsum("nkx,nkx->nk", normals[:, None] - normals[neighbours], steps)
    return turns.max(axis=1) > TUNING.crease * patches.reaches
