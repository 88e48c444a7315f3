"""A new descriptor and its method, as a contributor would write them."""

import numpy as np

from meshdex_index.replica.index_spec import Metric
from meshdex_index.search.papers import VectorMethod
from meshdex_shapes.descriptors.descriptor import Descriptor


def proportions(posed):
    return posed.pose.high - posed.pose.low


DESCRIPTOR = Descriptor("proportions", 1, np.dtype(np.float32), 3, proportions)
METHOD = VectorMethod("proportions", DESCRIPTOR, Metric.L2)
