"""Orders the shortlist of the learned method, by how shapes look and by their geometry together."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from meshdex_index import rerank as geometric

SHORTLIST_SIZE = 256

# The learned cosine's share of the similarity between two shapes. Geometry has the rest.
_LEARNED = np.float32(0.35)


def _fused(geometry: NDArray[np.float32], looks: NDArray[np.int8]) -> NDArray[np.float32]:
    """The products are of integers under 2²⁴, so exact with any BLAS."""
    reals = looks.astype(np.float32)
    products = reals @ reals.T
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return _LEARNED * products / np.outer(lengths, lengths) + (1 - _LEARNED) * geometry


# Each row is a signature followed by its `deep` array.
rerank = partial(geometric.rerank, fuse=_fused)
