"""The numbers by which a shape is known again in a later version of its file.

All are integrals over the surface, so another tessellation hardly moves them. What users typed
about a body follows them through upgrades, so their meaning must never change.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors import moments
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.posed_mesh import PosedMesh

# The root of the area, the size, and the standard deviation along each principal axis.
LENGTHS = slice(0, 5)
CENTROID = slice(5, 8)
# The third moments in a right-handed principal frame, which tell a shape from its mirror image.
SKEWS = slice(8, 18)

_IS_THIRD = np.sum(moments.EXPONENTS, axis=1) == 3
SKEW_EXPONENTS = np.array(moments.EXPONENTS)[_IS_THIRD]


def compute(posed: PosedMesh) -> NDArray[np.float64]:
    pose = posed.pose
    roots = posed.shared(moments.compute)[_IS_THIRD].astype(np.float64)
    skews = roots * abs(roots) * np.linalg.det(pose.axes)
    spreads = pose.scale * np.sqrt(pose.variances)
    return np.concatenate([(pose.area**0.5, 2 * pose.scale), spreads, pose.centroid, skews])


DESCRIPTOR = Descriptor("identity", 1, np.dtype(np.float64), SKEWS.stop, compute)
