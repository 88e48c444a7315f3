"""Proposes poses of a query on one candidate: by votes, and by turning a pose that nearly fits."""

import itertools

import numpy as np

from meshdex_shapes.kernels.vec3 import Floats, affine
from meshdex_shapes.partial import voting
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.partial.tuning import TUNING, Effort

TURNS_OF_A_BOX = np.array(
    [
        turn
        for order in itertools.permutations(np.eye(3))
        for signs in itertools.product((1, -1), repeat=3)
        if np.linalg.det(turn := np.array(order) * signs) > 0
    ]
)


class Proposer:
    """Each call starts from new points of the candidate, so a repeat may find a better pose."""

    def __init__(self, query: Surfels, candidate: Surfels) -> None:
        self.voted = 0
        self._candidate, self._area_ratio = candidate, candidate.area / query.area

    def vote(self, table: voting.PairTable, scale: float, effort: Effort) -> Floats:
        """The (k, 4, 4) poses from the query to the candidate that have the most votes.

        Only voters that lie on the query are of use, so a larger candidate gets more of them.
        """
        surfels, (least, most) = self._candidate, TUNING.dilution
        dilution = min(max(self._area_ratio / scale**2, least), most)
        first, self.voted = self.voted, self.voted + int(effort.references * dilution)
        references = np.arange(first, self.voted) % len(surfels)
        partners = min(int(effort.partners * dilution), len(surfels))
        winners = voting.vote(table, voting.Voters(surfels.arrays, references, partners, scale))
        return winners.poses[np.argsort(-winners.votes)[: effort.poses]]

    def spins(self) -> Floats:
        """(k, 4, 4) turns that a nearly symmetric shape hardly notices."""
        angles = (np.arange(TUNING.spins) + self.voted / np.pi % 1) * 2 * np.pi / TUNING.spins
        about_z = np.tile(np.eye(3), (TUNING.spins, 1, 1))
        about_z[:, 0, 0] = about_z[:, 1, 1] = np.cos(angles)
        about_z[:, 1, 0], about_z[:, 0, 1] = np.sin(angles), -np.sin(angles)
        about_each = [np.roll(about_z, (axis, axis), (1, 2)) for axis in range(3)]
        return affine(np.concatenate([TURNS_OF_A_BOX, *about_each]))
