"""The arrays that the learned method stores for each shape.

Raise the versions of both kinds of view with any change to the graph or the whitening.
`DEEP_SHORTLIST` holds the geometric shortlist vector too, so its version follows both.
"""

from functools import partial

import numpy as np

from meshdex_shapes.deep import outlines, views
from meshdex_shapes.deep.model import WIDTH
from meshdex_shapes.deep.whitening import as_bytes, frozen_whitening, unit
from meshdex_shapes.descriptors import shortlist
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.posed_mesh import PosedMesh

# How many of the strongest dimensions of `DEEP` go into `DEEP_SHORTLIST`.
LEADING = 128


def _embed(pictures: list[views.Floats], model: str) -> np.ndarray:
    from meshdex_shapes.deep.network import embed_pictures

    return frozen_whitening().quantise(embed_pictures(pictures, model)).ravel()


def _views(posed: PosedMesh) -> np.ndarray:
    return _embed(views.pictures(posed), posed.network)


def _large_views(posed: PosedMesh) -> np.ndarray:
    return _embed(views.large_pictures(posed), posed.network)


def _mean_view(posed: PosedMesh) -> np.ndarray:
    return as_bytes(unit(posed.shared(_views).reshape(-1, WIDTH).astype(np.float32)).mean(axis=0))


def _shortlist(posed: PosedMesh) -> np.ndarray:
    looks = unit(posed.shared(_mean_view)[:LEADING].astype(np.float32))
    return shortlist.quantise(np.concatenate([looks, shortlist.compute(posed) / shortlist.RADIUS]))


_slow = partial(Descriptor, dtype=np.dtype(np.int8), queue="deep")

VIEWS = _slow("deep-views", 4, length=views.COUNT * WIDTH, compute=_views)
LARGE_VIEWS = _slow(
    "deep-large-views", 1, length=len(views.LARGE_CAMERAS) * WIDTH, compute=_large_views
)
DEEP = _slow("deep", VIEWS.version, length=WIDTH, compute=_mean_view)
DEEP_SHORTLIST = _slow(
    "deep-shortlist",
    VIEWS.version + shortlist.DESCRIPTOR.version,
    length=LEADING + shortlist.DIMENSIONS,
    compute=_shortlist,
)
POINTS = _slow("deep-points", 1, length=3 * outlines.POINTS, compute=outlines.surface_points)

ALL = VIEWS, LARGE_VIEWS, DEEP, DEEP_SHORTLIST, POINTS
