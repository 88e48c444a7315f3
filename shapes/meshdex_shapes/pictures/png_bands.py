"""Decodes a PNG a few rows at a time. Pillow alone would hold all of its pixels at once."""

import struct
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFile

_SIGNATURE_BYTES = 8
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # by bytes in a pixel


def has_bands(picture: Image.Image) -> bool:
    """Whether a picture is a PNG that stores its rows in order."""
    return picture.format == "PNG" and not picture.info.get("interlace")


def png_bands(picture: ImageFile.ImageFile, content: bytes, rows: int) -> Iterator[Image.Image]:
    """The opened picture from the top, so many rows at a time, with at most 8 bits a channel."""
    chunks = _chunks(content)
    if b"eXIf" in chunks:  # Pillow finds one that follows the pixels only by decoding them
        picture.info["exif"] = bytes(chunks[b"eXIf"])
    depth, channels = chunks[b"IHDR"][8], _CHANNELS[chunks[b"IHDR"][9]]
    stride = 1 + (picture.width * channels * depth + 7) // 8
    inflater, packed, above = zlib.decompressobj(), bytes(chunks.get(b"IDAT", b"")), b""
    for top in range(0, picture.height, rows):
        height = min(rows, picture.height - top)
        filtered = inflater.decompress(packed, height * stride)
        packed = inflater.unconsumed_tail
        if len(filtered) < height * stride:
            raise EOFError("image file is truncated")
        lines = np.frombuffer(filtered, np.uint8).reshape(height, stride)
        if depth == 16:  # filters predict high bytes from high bytes alone
            lines = np.hstack([lines[:, :1], lines[:, 1::2]])
        band = _unfilter(lines, above, channels)
        above = band.crop((0, height - 1, band.width, height)).tobytes()
        if depth <= 8:
            layout = picture.tile[0][3]
            band = Image.frombytes(
                picture.mode, (picture.width, height), band.tobytes(), "raw", layout
            )
            band.info = picture.info
        if picture.palette:
            band.putpalette(picture.palette)
        yield band


def _chunks(content: bytes) -> dict[bytes, bytearray]:
    """The data of each kind of chunk, joined."""
    chunks: dict[bytes, bytearray] = {}
    at = _SIGNATURE_BYTES
    while at + 8 <= len(content) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", content, at)
        chunks.setdefault(kind, bytearray()).extend(content[at + 8 : at + 8 + length])
        at += 12 + length
    return chunks


def _unfilter(lines: np.ndarray, above: bytes, channels: int) -> Image.Image:
    """Each line is a filter's number and its bytes. The first may refer to the row `above`."""
    height, stride = lines.shape
    width = (stride - 1) // channels
    stored = zlib.compress(above.rjust(stride, b"\0") + lines.tobytes(), level=0)
    mode = _MODES[channels]
    with_above = Image.frombytes(mode, (width, height + 1), stored, "zip", mode)
    return with_above.crop((0, 1, width, height + 1))
