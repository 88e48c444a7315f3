"""Finds the planes that things stand on or in front of: a table, a floor, a wall."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial.clouds import Patches
from meshdex_shapes.scans.tuning import TUNING

Mask = NDArray[np.bool_]

_SEEDS, _REFITS = 48, 5  # patches that each propose a plane, and rounds that improve the best
_PARALLEL = 0.8  # the least cosine between a plane's normal and that of a patch on it


def find_supports(survey: Patches, viewpoints: list[Floats], places: Floats | None) -> Floats:
    """(k, 4) the large planes that have things in front of them, and next to nothing just behind.

    Each is scaled so that its own points have `heights` between -1 and 1. Its front faces the
    viewpoint if that is known, and else the side that has more. In a box, the (n, 2) `places` of
    the survey's points in the image rule out a face of the thing: a support lies towards the rim,
    or with no sure viewpoint it is wider than what stands on it.
    """
    supports, is_left = [], np.ones(len(survey.points), np.bool_)
    while is_left.mean() > TUNING.least_support:
        plane = _largest_plane(survey.take(is_left))
        above = heights(survey.points, plane)
        is_flat = is_left & (np.abs(above) < 1)
        is_on = is_flat & (
            np.abs(survey.normals @ plane[:3]) > _PARALLEL * np.linalg.norm(plane[:3])
        )
        if is_on.mean() < TUNING.least_support:
            break
        is_left &= ~is_flat
        squares = ((survey.points - survey.points[is_on].mean(axis=0)) ** 2).sum(axis=1)
        is_near = squares < 4 * squares[is_on].mean()
        before, behind = (np.mean(is_near & (side * above > 2)) for side in (1, -1))
        if heights(viewpoints[0], plane) < 0 if len(viewpoints) == 1 else behind > before:
            plane, above, behind = -plane, -above, before
        is_before = above > 1.5
        if behind >= TUNING.most_behind * is_on.mean() or is_before.mean() <= TUNING.least_raised:
            continue
        if places is None:
            is_wide = True
        elif len(viewpoints) == 1:
            is_wide = float((places[is_on] ** 2).sum(axis=1).mean()) > TUNING.least_span
        else:
            along = squares - (above / np.linalg.norm(plane[:3])) ** 2
            is_wide = float(along[is_on].mean() / along[is_before].mean()) > TUNING.least_width
        if is_wide:
            supports.append(plane)
    return np.reshape(supports, (-1, 4))


def heights(points: Floats, planes: Floats) -> Floats:
    """How far (n, 3) points lie in front of one plane, or (n, k) of several."""
    return points @ planes[..., :3].T + planes[..., 3]


def is_raised(points: Floats, supports: Floats) -> Mask:
    """Which of (n, 3) points lie on no support."""
    return np.asarray((np.abs(supports[:, :3] @ points.T + supports[:, 3:]) > 1).all(axis=0))


def _largest_plane(patches: Patches) -> Floats:
    """By RANSAC, in which one patch proposes a plane. Least squares then refit it."""
    points, normals, _, _, reaches = patches
    seeds = np.linspace(0, len(points) - 1, _SEEDS).astype(int)
    gaps = np.abs(points @ normals[seeds].T - (points[seeds] * normals[seeds]).sum(axis=1))
    is_parallel = np.abs(normals @ normals[seeds].T) > _PARALLEL
    is_on = is_parallel & (gaps < TUNING.first_tolerance * reaches[seeds])
    members = is_on[:, is_on.sum(axis=0).argmax()]
    for _ in range(_REFITS):
        centre = points[members].mean(axis=0)
        normal = np.linalg.eigh((points[members] - centre).T @ (points[members] - centre))[1][:, 0]
        gaps = np.abs((points - centre) @ normal)
        tolerance = TUNING.plane_tolerance * np.median(gaps[members]) + 1e-4
        tolerance = min(tolerance, np.median(reaches[members]))
        members = (gaps < tolerance) & (np.abs(normals @ normal) > _PARALLEL)
        if not members.any():
            break
    return np.append(normal, -normal @ centre) / tolerance
