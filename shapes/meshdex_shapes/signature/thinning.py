"""A few of the samples, spread evenly in space whatever order the faces came in."""

import numpy as np

from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.registration.morton import morton_codes

_COUNT = 1024
_SIDE = 32


def thin_samples(samples: Samples) -> Samples:
    """1,024 samples at equal steps along a space-filling curve: every k-th is even too."""
    cells = (np.tanh(samples.points / 2) + 1) * np.float32(_SIDE / 2 - 0.01)
    step = cells.shape[1] // _COUNT
    codes = morton_codes(cells).astype(np.uint16)  # NumPy sorts these by radix
    kept = np.argsort(codes, kind="stable")[step // 2 :: step]
    return Samples(samples.points.take(kept, axis=1), samples.normals.take(kept, axis=1))
