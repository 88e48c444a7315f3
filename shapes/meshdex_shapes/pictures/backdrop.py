"""Tells an object or a drawing from a transparent or a plain background."""

import numpy as np

from meshdex_shapes.pictures.masks import Floats, Mask, bounding_box, local_mean, regions, rim

# A background is plain if this much of the picture's rim lies so near to one smooth gradient.
_PLAIN_SHARE, _PLAIN_ERROR = 0.6, 0.03

# The object differs from the background by more than this, and than a multiple of its noise.
_LEAST_CONTRAST, _NOISES = 0.025, 5

# A region apart from the others is dirt or a caption below this share of the largest one's area.
_SPECK = 0.04

# The lines of a drawing are thinner than this share of its size.
_STROKE = 0.05


def opaque_part(rgba: Floats) -> tuple[Floats, Floats | None]:
    """The colours and the alpha channel, if that outlines an object.

    If it only rounds the corners of a screenshot, or casts its shadow, the window is cut out.
    """
    alpha = rgba[..., 3]
    solid = alpha >= 0.9 * alpha.max()
    left, top, right, bottom = bounding_box(solid)
    if solid[top:bottom, left:right].mean() < 0.99:
        return rgba[..., :3], alpha / alpha.max()
    return rgba[top:bottom, left:right, :3], None


def contrast(colours: Floats) -> Floats | None:
    """How far each pixel stands out from a plain background, or None if that is cluttered."""
    height, width = colours.shape[:2]
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    sparse = np.s_[:: 1 + height // 128, :: 1 + width // 128]
    known, seen = _terms(x[sparse], y[sparse]), colours[sparse]
    edge = rim(seen.shape, 2)
    errors = np.abs(seen - np.median(seen[edge], axis=0)).max(axis=-1)
    # The fit starts on the rim, and then takes in whatever agrees with it.
    for step in range(6):
        agrees = errors <= max(np.quantile(errors[edge], _PLAIN_SHARE) * 2, 0.004)
        agrees &= edge if step < 3 else True
        gradient = np.linalg.lstsq(known[agrees], seen[agrees], rcond=1e-3)[0]
        errors = np.abs(seen - known @ gradient).max(axis=-1)
    noise = np.quantile(errors[edge], _PLAIN_SHARE)
    if noise > _PLAIN_ERROR:
        return None
    apart = np.maximum.reduce(np.abs(colours - _terms(x, y) @ gradient).transpose(2, 0, 1).copy())
    apart[apart < max(_LEAST_CONTRAST, _NOISES * noise)] = 0
    is_cut = (apart[sparse][edge] > 0).mean() > 1 - _PLAIN_SHARE
    return None if is_cut else apart


def _terms(x: Floats, y: Floats) -> Floats:
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def without_specks(mask: Mask) -> Mask:
    """The large regions, and the small ones that lie among them."""
    numbers = regions(mask.astype(np.int64))
    areas = np.bincount(numbers[mask], minlength=numbers.max() + 1)
    left, top, right, bottom = bounding_box((areas >= _SPECK * areas.max())[numbers])
    reach = max(right - left, bottom - top) // 10
    near = np.s_[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
    is_kept = np.zeros(len(areas), np.bool_)
    is_kept[numbers[near]] = True
    return mask & is_kept[numbers]


def is_made_of_lines(mask: Mask) -> bool:
    """Whether little of a cropped mask is thicker than a pen's stroke."""
    radius = max(round(_STROKE * max(mask.shape) / 2), 1)
    inside = local_mean(np.pad(mask, radius), radius) > 0.95
    return bool(inside.sum() < 0.15 * mask.sum())
