"""What each shape stores for partial matching."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.partial import embedding, pairs, surfels
from meshdex_shapes.posed_mesh import PosedMesh


def _pairs(posed: PosedMesh) -> NDArray[np.int8]:
    area = posed.shared(surfels.stored_surfels).area
    return embedding.pack(pairs.shape_histograms(posed), area)


def _surfels(posed: PosedMesh) -> NDArray[np.uint8]:
    return surfels.pack(posed.shared(surfels.stored_surfels))


PAIRS = Descriptor("pairs", 1, np.dtype(np.int8), embedding.PACKED_BYTES, _pairs)
SURFELS = Descriptor("surfels", 1, np.dtype(np.uint8), surfels.PACKED_BYTES, _surfels)
