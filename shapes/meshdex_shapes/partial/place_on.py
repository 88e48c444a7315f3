"""Places one shape on another with no collection, by the very steps of a search."""

import numpy as np

from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import embedding, pairs, surfels
from meshdex_shapes.partial.candidate import Placement
from meshdex_shapes.partial.describing import surfels_of
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.search import StoredShapes, search
from meshdex_shapes.partial.tuning import TUNING
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.readers.clouds import Cloud


def place_on(
    piece: Mesh | Surface | Cloud, whole: Mesh | Surface | Cloud, size_within: float = np.inf
) -> Placement | None:
    """Where a search would lay `piece` on `whole`, if that were the only stored shape.

    The placement enlarges or shrinks the piece by the fraction `size_within` at most, so 0 asks
    for real size. There is none if the piece is far too large or too small for that.
    """
    if isinstance(whole, Cloud):
        outer = surfels_of(whole, is_outer=True)
        histograms = pairs.rescale(pairs.query_histogram(outer), np.ones(2))
    else:
        posed = PosedMesh(whole)
        outer, histograms = surfels.stored_surfels(posed), pairs.shape_histograms(posed)
    query = PartialQuery(surfels_of(piece, is_outer=False), size_within=size_within)
    packed = embedding.pack(histograms, outer.area)
    stored = StoredShapes(packed[None], np.array([outer.size]), lambda _: {0: outer})
    return search(query, stored, 1, TUNING.trials).get(0)
