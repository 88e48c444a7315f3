"""Picks the groups of a scan's cells that may be one thing. They overlap, as any may be wrong."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import clouds
from meshdex_shapes.partial.surfels import SurfelArrays, Surfels
from meshdex_shapes.scans.scan import Cells, Scan
from meshdex_shapes.scans.segments import clusters
from meshdex_shapes.scans.supports import Mask, heights
from meshdex_shapes.scans.tuning import TUNING


class Subject(NamedTuple):
    """Some of a scan's cells, and those around them. Its coordinates are those of its `surfels`.

    Attributes:
        members: which of the `cells` it is.
        prominence: how likely it is to be a thing that the user asks for, beside the others.
        surfels: whose frame leads to the cloud's own coordinates.
        to_scan: (4, 4) to the scan's coordinates.
        floors: the supports that it stands in front of. No shape can reach through them.
        probes: of the cells in and around it, each for an equal part of the image.
        probed: the number of each probe's cell.
        share: of the scan's points, which the probes stand for together.
    """

    cells: Cells
    members: Mask
    prominence: float
    surfels: Surfels
    to_scan: Floats
    floors: Floats
    probes: SurfelArrays
    probed: NDArray[np.intp]
    share: float


def find_subjects(scan: Scan, is_taken: Mask | None = None) -> list[Subject]:
    """The subjects of a scan, without the cells that are taken by things already found."""
    cells = scan.cells
    is_free = cells.weights > 0 if is_taken is None else (cells.weights > 0) & ~is_taken
    groups = [each for each in _groups(scan, is_free) if each.sum() >= TUNING.least_subject]
    rated = [(_prominence(scan, each), each) for each in groups]
    if not scan.is_cluttered or (not rated and not scan.is_scene):
        rated.append((TUNING.clean, is_free))
    rated.sort(key=lambda each: -each[0])
    most = TUNING.scene_subjects if scan.is_scene else TUNING.subjects
    subjects: list[Subject] = []
    for prominence, members in rated:
        prominence /= rated[0][0]
        if len(subjects) == most or (prominence < TUNING.least_prominence and not scan.is_scene):
            break
        if not any(are_alike(cells, members, each.members) for each in subjects):
            subjects.append(_subject(scan, cells, members, prominence))
    if whole := scan.with_supports:
        # A box cuts through a table, which then lines its rim. A thing's own face seldom does.
        lining = np.mean(whole.is_at_rim & ~whole.is_raised)
        odds = math.exp(np.interp(lining, TUNING.lining, np.log(TUNING.unsupported)))
        odds = odds if len(scan.images) == 1 else max(odds, 1)  # the rim is then a guess
        subjects.append(_subject(scan, whole, whole.weights > 0, odds))
    return subjects


def _groups(scan: Scan, is_free: Mask) -> Iterator[Mask]:
    """Clusters and segments; and as the rim cuts off neighbours, also what it leaves whole."""
    cells = scan.cells
    joined = clusters(cells.neighbours, is_free)

    def uncut(labels: NDArray[np.int32]) -> Mask:
        rims = np.bincount(labels, cells.is_at_rim) / np.sqrt(np.maximum(np.bincount(labels), 1))
        return is_free & (rims <= TUNING.most_cut)[labels]

    if not scan.is_scene:
        yield from (
            _trimmed(cells, each) for each in (is_free, uncut(joined), uncut(cells.segments))
        )
    for labels in (joined, clusters(cells.neighbours, uncut(cells.segments)), cells.segments):
        for label in np.flatnonzero(np.bincount(labels, is_free) >= TUNING.least_subject):
            yield is_free & (labels == label)


def _trimmed(cells: Cells, members: Mask) -> Mask:
    """Without the specks that lie far from the rest, which would change a subject's size."""
    if not members.any():
        return members
    points = cells.patches.points
    distances = np.linalg.norm(points - np.median(points[members], axis=0), axis=1)
    return members & (distances < TUNING.farthest * np.median(distances[members]))


def _prominence(scan: Scan, members: Mask) -> float:
    """A thing that is asked for is large and not cut off. In a box, it is central and compact."""
    cells = scan.cells
    share = cells.weights @ members
    offset = (cells.weights * members) @ cells.places / share * (not scan.is_scene)
    cut = cells.is_at_rim[members].sum() / np.sqrt(members.sum()) if scan.is_cluttered else 0
    cost = TUNING.offset_cost * offset @ offset + TUNING.cut_cost * cut
    if scan.is_cluttered and not scan.is_scene:
        points, reaches = cells.patches.points[members], cells.patches.reaches[members]
        cost += TUNING.sprawl_cost * np.log(points.var(axis=0).sum() / (reaches @ reaches)) / 2
    return float(share * np.exp(-cost))


def are_alike(cells: Cells, first: Mask, second: Mask) -> bool:
    return bool(cells.weights @ (first & second) > TUNING.alike * cells.weights @ (first | second))


def _subject(scan: Scan, cells: Cells, members: Mask, prominence: float) -> Subject:
    patches = cells.patches
    surfels = clouds.patch_surfels(patches.take(members), np.eye(4))
    to_scan = surfels.frame
    distances = np.linalg.norm(patches.points - to_scan[:3, 3], axis=1) / surfels.size
    sums = np.cumsum(cells.weights * (members | (distances < TUNING.surroundings)))
    marks = (np.random.default_rng(0).permutation(TUNING.probes) + 1 / 2) / TUNING.probes
    probed = np.searchsorted(sums, marks * sums[-1])
    is_floor = (heights(patches.points[members], scan.supports) > 0).all(axis=0)
    return Subject(
        cells,
        members,
        prominence,
        replace(surfels, frame=scan.frame @ to_scan),
        to_scan,
        scan.supports[is_floor & (cells is scan.cells)],
        clouds.arrays_in(to_scan, patches.take(probed)),
        probed,
        float(sums[-1]),
    )
