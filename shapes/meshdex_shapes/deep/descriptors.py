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


def _needs_a_model(posed: PosedMesh) -> np.ndarray:
    raise TypeError("a deep descriptor depends on a model: call describe_deep")


DEEP = Descriptor("deep", 3, np.dtype(np.int8), WIDTH, _needs_a_model)
DEEP_SHORTLIST = Descriptor(
    "deep-shortlist",
    DEEP.version + shortlist.DESCRIPTOR.version,
    np.dtype(np.int8),
    LEADING + shortlist.DIMENSIONS,
    _needs_a_model,
)
