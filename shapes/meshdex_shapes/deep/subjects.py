"""Redraws what a picture shows in the manner of a shape's views: grey, on white, filling it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from meshdex_shapes.deep import views
from meshdex_shapes.deep.model import PATCH, TRAINED_SIDE
from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures import backdrop
from meshdex_shapes.pictures.masks import Floats, bounding_box, in_square

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MEAN_GREY = 0.55  # that of a view
_DRAWING_MARGIN = 16


@dataclass(frozen=True, eq=False)
class Subject:
    """A part of a picture, cropped to its bounding box.

    Attributes:
        colours: (height, width, 3) from 0 to 1.
        cover: (height, width) how much of each pixel belongs to it.
        ink: (height, width) how far each pixel stands out, if it may be a drawing.
    """

    colours: Floats
    cover: Floats
    ink: Floats | None = None

    @classmethod
    def crop(cls, colours: Floats, cover: np.ndarray, ink: Floats | None = None) -> Self:
        left, top, right, bottom = bounding_box(cover > 0.3)
        box = np.s_[top:bottom, left:right]
        if ink is not None:
            ink = (ink * (cover > 0))[box] if backdrop.is_made_of_lines(cover[box] > 0.3) else None
        return cls(colours[box], cover[box].astype(np.float32), ink)

    def as_object(self) -> Floats:
        height, width = self.cover.shape
        inked = np.argwhere(self.cover > 0.3)[:, ::-1].T + 0.5 - [[width / 2], [height / 2]]
        size = PATCH * views.side_for(inked / max(height, width))
        grey = self.colours @ _LUMA
        mean = np.average(grey, weights=self.cover)
        grey = (grey * (_MEAN_GREY / max(mean, 0.05))).clip(0, 0.9)
        return in_square(1 - self.cover * (1 - grey), size, views.MARGIN, 1)

    def as_drawing(self) -> Floats:
        assert self.ink is not None
        ink = in_square(self.ink / self.ink.max(), PATCH * TRAINED_SIDE, _DRAWING_MARGIN, 0)
        darkest = np.quantile(ink[ink > 0.1 * ink.max()], 0.8)
        return 1 - (ink / darkest).clip(0, 1).astype(np.float32)


def plain_subject(picture: Image.Image, name: str) -> Subject | None:
    """What stands on the transparent or plain background of an RGBA picture, if it has one."""
    blank = InputError(f"{name} is blank: it shows nothing to search for")
    if not picture.getchannel("A").getbbox():
        raise blank
    colours, alpha = backdrop.opaque_part(np.asarray(picture, np.float32) / np.float32(255))
    ink = backdrop.contrast(colours) if alpha is None else alpha
    if ink is None:
        return None
    if not ink.any():
        raise blank
    mask = backdrop.without_specks(ink > (0 if alpha is None else 0.1))
    return Subject.crop(colours, mask if alpha is None else alpha * mask, ink)
