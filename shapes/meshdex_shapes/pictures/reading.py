"""From a picture's file to upright pixels."""

import io
import zlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures.png_bands import has_bands, png_bands

MAX_PIXELS = 210_000_000  # phones go up to 200 million, as JPEG or HEIC
MAX_WHOLE_PIXELS = 65_000_000  # in other formats that can only be decoded whole
MAX_SIDE = 65_535

# An object that spans an eighth of the picture still has as many pixels as the network sees.
_KEPT_SIDE = 1024
_BAND_PIXELS = 1 << 20
_LEAST_BOX = 4  # pixels each way

_FORMATS = ("PNG", "JPEG", "WEBP", "HEIF", "AVIF", "GIF", "BMP")
_PHONE_FORMATS = ("JPEG", "MPO", "HEIF")  # MPO is a JPEG with further pictures in it


def read_picture(name: str, content: bytes, box: Sequence[float] = ()) -> Image.Image:
    """Decode a picture of any format as RGBA, turned as its EXIF data say and not too large.

    A `box` is the left, top, right and bottom of the part to keep, in the upright pixels.
    """
    from pi_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a phone's
    try:
        opened = Image.open(io.BytesIO(content), formats=_FORMATS)
        _check_size(name, opened)
        full_side = max(opened.size)
        opened.draft(None, (_KEPT_SIDE, _KEPT_SIDE))
        picture = _reduced(opened, content)
        picture.info = {key: opened.info[key] for key in opened.info.keys() - {"transparency"}}
        ImageOps.exif_transpose(picture, in_place=True)
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{name} is no picture: it is none of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, zlib.error) as error:
        raise InputError(f"{name}: the picture is damaged ({error})") from None
    if box:
        picture = _crop(name, picture, box, max(picture.size) / full_side)
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    return picture


def _crop(name: str, picture: Image.Image, box: Sequence[float], scale: float) -> Image.Image:
    """What a box holds of a picture that has been reduced by `scale` since it was measured."""
    left, top, right, bottom = np.rint(np.clip(np.multiply(box, scale), 0, picture.size * 2))
    if min(right - left, bottom - top) < _LEAST_BOX:
        width, height = (round(side / scale) for side in picture.size)
        raise InputError(
            f"the box holds too little of {name}, which has {width} × {height} pixels: "
            "give its left, top, right and bottom in pixels"
        )
    return picture.crop((left, top, right, bottom))


def _check_size(name: str, picture: Image.Image) -> None:
    pixels = picture.width * picture.height
    size = f"{name} has {picture.width:,} × {picture.height:,} pixels"
    if pixels > MAX_PIXELS or max(picture.size) > MAX_SIDE:
        raise InputError(f"{size}: the limit is {MAX_PIXELS:,} in all, and {MAX_SIDE:,} a side")
    if pixels > MAX_WHOLE_PIXELS and not (has_bands(picture) or picture.format in _PHONE_FORMATS):
        raise InputError(
            f"{size}: past {MAX_WHOLE_PIXELS:,} in all, save it as JPEG or as a PNG without "
            "interlacing"
        )


def _reduced(picture: ImageFile.ImageFile, content: bytes) -> Image.Image:
    """As RGBA, and under four times the kept side. Only a band at a time has its full size."""
    width, height = picture.size
    factor = max(width, height) // (2 * _KEPT_SIDE)
    if factor < 2:
        return _as_rgba(picture)
    rows = factor * max(1, _BAND_PIXELS // (factor * width))
    tops = range(0, height, rows)
    if has_bands(picture):
        bands = png_bands(picture, content, rows)
    else:
        bands = (picture.crop((0, top, width, min(top + rows, height))) for top in tops)
    return Image.fromarray(np.vstack([np.asarray(_as_rgba(band).reduce(factor)) for band in bands]))


def _as_rgba(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture.convert("RGBA")
