"""From a picture's file to upright pixels."""

import io

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from meshdex_shapes.errors import InputError

MAX_PIXELS = 210_000_000  # phones go up to 200 million

# An object that spans an eighth of the picture still has as many pixels as the network sees.
_KEPT_SIDE = 1024

_FORMATS = ("PNG", "JPEG", "WEBP", "HEIF", "AVIF", "GIF", "BMP")


def read_picture(name: str, content: bytes) -> Image.Image:
    """Decode a picture of any format as RGBA, turned as its EXIF data say and not too large."""
    from pi_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a phone's
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise InputError(
                f"{name} has {picture.width:,} × {picture.height:,} pixels: "
                f"the limit is {MAX_PIXELS:,} in all"
            )
        picture.draft(None, (_KEPT_SIDE, _KEPT_SIDE))
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        picture = picture.convert("RGBA")
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{name} is no picture: it is none of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{name}: the picture is damaged ({error})") from None
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    return picture
