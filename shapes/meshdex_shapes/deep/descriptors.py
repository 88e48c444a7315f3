"""The two arrays that the learned method stores for each shape."""

import numpy as np

from meshdex_shapes.deep.views import CAMERAS
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.subject import Subject

VIEWS, VIEW_WIDTH = len(CAMERAS), 128


def _needs_a_model(subject: Subject) -> np.ndarray:
    raise TypeError("a deep descriptor depends on a model: call describe_deep")


DEEP = Descriptor("deep", 1, np.dtype(np.int8), VIEWS * VIEW_WIDTH, _needs_a_model)
DEEP_SHORTLIST = Descriptor("deep-shortlist", 1, np.dtype(np.int8), 256, _needs_a_model)
