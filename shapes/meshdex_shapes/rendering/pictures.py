"""Pictures of meshes for people to look at. They need no GL."""

import io
import math
import os
import textwrap
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont, ImageOps

from meshdex_shapes.errors import InputError
from meshdex_shapes.geometry.decimation import simplify
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.shading import Camera, shade

MAX_THUMBNAIL_SIZE = 2048
INK = (32, 40, 52)
_STEEL_BLUE = np.array([[[138, 176, 222]]], dtype=np.uint8)
_TILE, _CAPTION, _GAP, _COLUMNS = 256, 46, 12, 5

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def thumbnail(mesh: Mesh, size: int = 256) -> bytes:
    """A square PNG with a transparent background, from a three-quarter view with z up."""
    if not 8 <= size <= MAX_THUMBNAIL_SIZE:
        raise InputError(f"a thumbnail is 8 to {MAX_THUMBNAIL_SIZE} pixels wide, not {size}")
    return png_bytes(shade(Camera.fit_to(mesh.vertices, size).depths(mesh), _STEEL_BLUE))


def contact_sheet(tiles: Sequence[tuple[bytes, str]]) -> bytes:
    """A PNG of captioned thumbnails. The first, the query, stands in a column of its own."""
    if not tiles:
        raise InputError("a contact sheet needs at least one picture")
    hits = len(tiles) - 1
    across, down = _TILE + _GAP, _TILE + _CAPTION + _GAP
    columns, rows = min(hits, _COLUMNS), max(1, math.ceil(hits / _COLUMNS))
    size = ((columns + 1) * across + (3 if hits else 1) * _GAP, rows * down + _GAP)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    # Pillow's own font has little beyond ASCII.
    captions = [list(map(anyascii, caption.splitlines()[:2])) for _, caption in tiles]
    every_line = [line for lines in captions for line in lines]
    for index, ((picture, _), lines) in enumerate(zip(tiles, captions, strict=True)):
        row, column = divmod(index - 1, _COLUMNS)
        left, top = (3 * _GAP + (column + 1) * across, _GAP + row * down) if index else (_GAP, _GAP)
        card = (left, top, left + _TILE, top + _TILE + _CAPTION)
        fill, border = ("#f3f5f8", None) if index else ("#fff5e2", "#e39b2d")
        pen.rounded_rectangle(card, 10, fill, border, width=2)
        tile = Image.open(io.BytesIO(picture)).convert("RGBA").resize((_TILE, _TILE))
        sheet.paste(tile, (left, top), tile)
        for number, line in enumerate(lines):
            shown = _shorten_apart(line, every_line, font)
            pen.text((left + _TILE / 2, top + _TILE + 19 * number), shown, INK, font, anchor="ma")
    return png_bytes(sheet)


def words_tile(words: str) -> bytes:
    """A contact sheet's tile for a query by words."""
    tile = Image.new("RGBA", (_TILE, _TILE))
    lines = textwrap.fill(f'"{anyascii(words)}"', 16, max_lines=6, placeholder='..."')
    middle, font = (_TILE / 2, (_TILE + _CAPTION) / 2), ImageFont.load_default(26)
    ImageDraw.Draw(tile).text(middle, lines, INK, font, anchor="mm", align="center")
    return png_bytes(tile)


def picture_tile(picture: Image.Image) -> bytes:
    """A contact sheet's tile for a query by a picture, which keeps clear of the card's edge."""
    inner = ImageOps.pad(picture.convert("RGBA"), (_TILE - 2 * _GAP,) * 2)
    return png_bytes(ImageOps.expand(inner, _GAP))


def reduce_triangles(mesh: Mesh, max_triangles: int) -> Mesh:
    """A welded copy with at most `max_triangles`, however much that distorts it."""
    result = mesh = simplify(mesh, max_triangles)
    # Loose triangles have no edges to collapse: merge their corners on ever coarser grids.
    extent = np.ptp(mesh.vertices, axis=0).max()
    pitch = extent / 1024
    while len(result.faces) > max_triangles and pitch < extent:
        snapped = Mesh(np.round(mesh.vertices / pitch) * pitch, mesh.faces)
        result, pitch = simplify(snapped, max_triangles), 2 * pitch
    return compact(result.vertices, result.faces[:max_triangles], mesh.units)


def png_bytes(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=2)
    return stream.getvalue()


def _shorten_apart(line: str, others: Sequence[str], font: Font) -> str:
    """`_shorten`, but a line that would then read like another starts where the two differ."""
    shown = _shorten(line, font)
    alike = [other for other in others if other != line and _shorten(other, font) == shown]
    start = len(os.path.commonprefix([line, *alike])) - 4  # noqa: RUF071 (letters, not paths)
    if not alike or start <= len("..."):
        return shown
    return _shorten_apart(f"...{line[start:]}", [f"...{each[start:]}" for each in alike], font)


@lru_cache(256)
def _shorten(line: str, font: Font) -> str:
    """A line that is too long for a tile loses its middle: most ids differ at the end."""
    kept, shown = min(len(line), 80), line[:81]
    while font.getlength(shown) > _TILE - 16:
        kept -= 1
        shown = f"{line[: kept // 3]}...{line[kept // 3 - kept :]}"
    return shown
