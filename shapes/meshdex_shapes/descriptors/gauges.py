"""A shape's gauges as a stored array. Unlike the other descriptors, they keep its real size."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.posed_mesh import PosedMesh


def compute(posed: PosedMesh) -> NDArray[np.float64]:
    return np.array(posed.surface.gauges)


DESCRIPTOR = Descriptor("gauges", 1, np.dtype(np.float64), len(Gauges._fields), compute)
