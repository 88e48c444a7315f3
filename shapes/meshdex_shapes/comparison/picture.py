"""A picture of where two compared shapes differ."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from meshdex_shapes.comparison.deviation import ball_around, place_second, top_of_scale
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import (
    DIFFERENT,
    NEAR_VARIANT,
    Change,
    Comparison,
    overlap_in_words,
    with_liberties,
)
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.pictures import INK, png_bytes
from meshdex_shapes.rendering.shading import Camera, coverage_mask, shade

_RAMP = np.array([(200, 210, 222), (250, 226, 110), (250, 150, 50), (215, 35, 45)])
_RED = tuple(_RAMP[-1].tolist())
_PANEL, _HEADER, _LEGEND, _LINE = 440, 44, 84, 22
_LISTED = 30  # changes


def deviation_picture(first: Mesh, second: Mesh, comparison: Comparison) -> bytes:
    """A PNG of both surfaces from two opposite sides, coloured by distance from the other.

    The changes are ringed and numbered, and listed below.
    """
    meshes, changes = (first, place_second(second, comparison)), comparison.changes[:_LISTED]
    shapes = [prepare(mesh) for mesh in meshes]
    top, lines = top_of_scale(shapes[0], comparison), _lines(comparison.changes)
    height = _HEADER + 2 * _PANEL + _LEGEND
    sheet = Image.new("RGB", (2 * _PANEL, height + _LINE * len(lines)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    everything = np.vstack([mesh.vertices for mesh in meshes])
    cameras = [Camera.fit_to(everything, _PANEL, *angles) for angles in ((-52, 35), (-52, 215))]
    for column, title in enumerate(("First", "Second, aligned")):
        mesh, other = meshes[column], shapes[1 - column]
        distances = other.distances_from(mesh.vertices[mesh.faces].mean(axis=1))
        # Most of a whole strays from its piece. Showing through, that would hide the piece.
        shows_through = (distances > top / 4) & (top >= comparison.max_deviation)
        strays = Mesh(mesh.vertices, mesh.faces[shows_through])
        for row, camera in enumerate(cameras):
            panel = _panel(camera, mesh, strays, other, top)
            _draw_rings(panel, camera, changes)
            sheet.paste(panel, (column * _PANEL, _HEADER + row * _PANEL), panel)
        pen.text(((column + 0.5) * _PANEL, _HEADER / 2), title, INK, font, anchor="mm")
    _draw_legend(sheet, comparison, top, first.units)
    for row, line in enumerate(lines):
        pen.text((_PANEL // 4, height + row * _LINE - 6), line, INK, ImageFont.load_default(15))
    return png_bytes(sheet)


def _lines(changes: tuple[Change, ...]) -> list[str]:
    """Pillow's own font has only ASCII."""
    plain = str.maketrans({"→": "to", "×": "x", "Ø": "dia. ", "°": " degrees"})
    lines = [f"{n}. {change.text.translate(plain)}" for n, change in enumerate(changes, 1)]
    return lines[:_LISTED] + [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)


def _draw_rings(panel: Image.Image, camera: Camera, changes: tuple[Change, ...]) -> None:
    """A small change is a few pixels wide, and a large one needs only its middle marked."""
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(13)
    for number, change in enumerate(changes, 1):
        for middle, _ in map(ball_around, change.places):
            x, y = (camera.axes @ (middle - camera.origin))[:2] / 2
            # Each number has its own place on the ring, since changes often share a middle.
            label = x + _LINE * math.cos(number), y - _LINE * math.sin(number)
            pen.circle((x, y), _LINE - 8, outline=_RED, width=2)
            pen.circle(label, 9, fill=_RED)
            pen.text(label, str(number), "white", font, anchor="mm")


def _colours(shares: Floats) -> Floats:
    stops = np.linspace(0, 1, len(_RAMP))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _RAMP.T])


def _panel(camera: Camera, mesh: Mesh, strays: Mesh, other: Prepared, top: float) -> Image.Image:
    """Every sample is measured, so no hole slips between vertices. Hidden strays show through."""
    depths, behind = camera.depths(mesh), camera.depths(strays)
    colours = np.zeros((*depths.shape, 3))
    colours[coverage_mask(depths)] = _colours(other.distances_from(camera.points(depths)) / top)
    hidden = (behind < depths - 1)[coverage_mask(behind)]
    rows, columns = (index[hidden] for index in np.nonzero(coverage_mask(behind)))
    ghost = _colours(other.distances_from(camera.points(behind)[hidden]) / top)
    colours[rows, columns] = 0.6 * colours[rows, columns] + 0.4 * ghost
    return shade(depths, colours.astype(np.uint8))


def _draw_legend(sheet: Image.Image, comparison: Comparison, top: float, units: str | None) -> None:
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    left, width, level = _PANEL // 2, _PANEL, _HEADER + 2 * _PANEL + 34
    bar = _colours(np.linspace(0, 1, width)).astype(np.uint8)
    sheet.paste(Image.fromarray(np.tile(bar, (14, 1, 1))), (left, level))
    decimals, unit = max(0, 2 - math.floor(math.log10(top))), f" {units}" if units else ""
    for share in (0, 0.5, 1):
        label = f"{share * top:.{decimals}f}{unit}"
        pen.text((left + share * width, level + 20), label, INK, font, anchor="ma")
    verdict = with_liberties(comparison.verdict, comparison.scale, comparison.mirrored)
    summary = (
        f"{verdict.capitalize()}: mean deviation {comparison.mean_deviation:.2g}{unit}, "
        f"largest {comparison.max_deviation:.{decimals}f}{unit}"
    )
    if comparison.verdict in (NEAR_VARIANT, DIFFERENT):
        summary += f"; {overlap_in_words(comparison)}"
    pen.text((_PANEL, level - 28), summary, INK, font, anchor="ma")
