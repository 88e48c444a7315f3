"""The two arrays that the learned method stores for each shape.

Raise the version of `DEEP` with any change to the views, their frame, the graph or the whitening.
`DEEP_SHORTLIST` holds the geometric shortlist vector too, so its version follows both.
"""

import numpy as np

from meshdex_shapes.deep.model import WIDTH
from meshdex_shapes.descriptors import shortlist
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.posed_mesh import PosedMesh

# How many of the strongest dimensions of `DEEP` go into `DEEP_SHORTLIST`.
LEADING = 128


def _both_arrays(posed: PosedMesh) -> dict[str, np.ndarray]:
    from meshdex_shapes.deep.describe import deep_arrays, network, view_tokens

    return deep_arrays(posed, view_tokens(posed, network(posed.network)))


def _deep(posed: PosedMesh) -> np.ndarray:
    return posed.shared(_both_arrays)[DEEP.name]


def _deep_shortlist(posed: PosedMesh) -> np.ndarray:
    return posed.shared(_both_arrays)[DEEP_SHORTLIST.name]


DEEP = Descriptor("deep", 3, np.dtype(np.int8), WIDTH, _deep, "deep")
DEEP_SHORTLIST = Descriptor(
    "deep-shortlist",
    DEEP.version + shortlist.DESCRIPTOR.version,
    np.dtype(np.int8),
    LEADING + shortlist.DIMENSIONS,
    _deep_shortlist,
    "deep",
)
