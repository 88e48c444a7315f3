"""Where two compared shapes differ: as a mesh for a 3D view, and as a picture."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from meshdex_shapes.comparison.hausdorff import reach_beyond
from meshdex_shapes.comparison.pairing import TOLERANCE
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import NEAR_VARIANT, Comparison
from meshdex_shapes.comparison.tree import distances, offsets
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.pictures import INK, png_bytes, reduced
from meshdex_shapes.shading import Camera, covered, shaded
from meshdex_shapes.topology import welded
from meshdex_shapes.vectors import Floats, transformed

MAX_TRIANGLES = 150_000
_FINEST_EDGE = 0.004  # of the size
_RAMP = np.array([(200, 210, 222), (250, 226, 110), (250, 150, 50), (215, 35, 45)])
_PANEL, _HEADER, _LEGEND = 440, 44, 84


def deviation(
    first: Mesh, second: Mesh, comparison: Comparison
) -> tuple[Mesh, NDArray[np.float32]]:
    """The first's surface in its own coordinates, and (n,) each vertex's distance from the second.

    Triangles are cut finer where the two differ, so that a small hole in the second shows.
    """
    shape, other = prepare(first), prepare(placed(second, comparison))
    coarse = reduced(first, MAX_TRIANGLES * 2 // 3)
    corners, settled = coarse.vertices[coarse.faces], []
    noticeable = top_of_scale(shape, comparison) / 10
    room = MAX_TRIANGLES - len(corners)
    while len(corners) and room > 0:
        sides = np.linalg.norm(corners[:, [1, 2, 0]] - corners, axis=2)
        longest = sides.max(axis=1)
        cut = longest > _FINEST_EDGE * shape.size
        cut[cut] = reach_beyond(other.tree, corners[cut].reshape(-1, 9), other.to_frame, noticeable)
        # The longest go first, so that running out of room leaves the surface evenly fine.
        due = cut & (longest >= longest.max(initial=0, where=cut) / 2)
        due &= np.cumsum(due) <= room
        room -= int(due.sum())
        settled.append(corners[~cut])
        corners = np.vstack([corners[cut & ~due], _halved(corners[due], sides[due].argmax(axis=1))])
    points = np.vstack([*settled, corners]).reshape(-1, 3)
    faces = np.arange(len(points), dtype=np.int32).reshape(-1, 3)
    surface = welded(Mesh(points, faces, first.units))
    # A reduced mesh strays from the first, which is no deviation: measure from the first itself.
    own = transformed(shape.to_frame, surface.vertices)
    on_first = transformed(shape.from_frame, own - offsets(shape.tree, own))
    return surface, _distances(other, on_first).astype(np.float32)


def deviation_picture(first: Mesh, second: Mesh, comparison: Comparison) -> bytes:
    """A PNG of both surfaces from two opposite sides, coloured by distance from the other."""
    meshes = first, placed(second, comparison)
    shapes = [prepare(mesh) for mesh in meshes]
    top = top_of_scale(shapes[0], comparison)
    sheet = Image.new("RGB", (2 * _PANEL, _HEADER + 2 * _PANEL + _LEGEND), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    everything = np.vstack([mesh.vertices for mesh in meshes])
    cameras = [Camera.framing(everything, _PANEL, *angles) for angles in ((-52, 35), (-52, 215))]
    centres = [mesh.vertices[mesh.faces].mean(axis=1) for mesh in meshes]
    gaps = [_distances(other, points) for other, points in zip(shapes[::-1], centres, strict=True)]
    worst = np.vstack(centres)[np.concatenate(gaps).argmax()]
    for column, title in enumerate(("First", "Second, aligned")):
        mesh, other = meshes[column], shapes[1 - column]
        strays = Mesh(mesh.vertices, mesh.faces[gaps[column] > top / 4])
        for row, camera in enumerate(cameras):
            panel, corner = (
                _panel(camera, mesh, strays, other, top),
                (column * _PANEL, _HEADER + row * _PANEL),
            )
            sheet.paste(panel, corner, panel)
            if comparison.verdict == NEAR_VARIANT and max(map(np.max, gaps)) > top / 4:
                # A small difference is a few pixels wide: ring it.
                x, y = (camera.axes @ (worst - camera.origin))[:2] / 2 + corner
                pen.circle((x, y), 22, outline=tuple(_RAMP[-1].tolist()), width=2)
        pen.text(((column + 0.5) * _PANEL, _HEADER / 2), title, INK, font, anchor="mm")
    _draw_legend(sheet, comparison, top, first.units)
    return png_bytes(sheet)


def placed(second: Mesh, comparison: Comparison) -> Mesh:
    return Mesh(
        transformed(np.reshape(comparison.transform, (4, 4)), second.vertices), second.faces
    )


def top_of_scale(first: Prepared, comparison: Comparison) -> float:
    """The largest deviation, unless it is so small that colouring it would show only noise."""
    return max(comparison.max_deviation, 2 * TOLERANCE * first.size)


def _distances(shape: Prepared, points: Floats) -> Floats:
    return distances(shape.tree, transformed(shape.to_frame, points))


def _halved(corners: Floats, side: NDArray[np.intp]) -> Floats:
    """(2k, 3, 3) from (k, 3, 3) triangles, each cut at the middle of the side that is named."""
    a, b, c = (corners[np.arange(len(corners)), (side + turn) % 3] for turn in range(3))
    return np.stack([a, (a + b) / 2, c, (a + b) / 2, b, c], axis=1).reshape(-1, 3, 3)


def _colours(shares: Floats) -> Floats:
    stops = np.linspace(0, 1, len(_RAMP))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _RAMP.T])


def _panel(camera: Camera, mesh: Mesh, strays: Mesh, other: Prepared, top: float) -> Image.Image:
    """Every sample is measured, so no hole slips between vertices. Hidden strays show through."""
    depths, behind = camera.depths(mesh), camera.depths(strays)
    colours = np.zeros((*depths.shape, 3))
    colours[covered(depths)] = _colours(_distances(other, camera.points(depths)) / top)
    hidden = (behind < depths - 1)[covered(behind)]
    rows, columns = (index[hidden] for index in np.nonzero(covered(behind)))
    ghost = _colours(_distances(other, camera.points(behind)[hidden]) / top)
    colours[rows, columns] = 0.6 * colours[rows, columns] + 0.4 * ghost
    return shaded(depths, colours.astype(np.uint8))


def _draw_legend(sheet: Image.Image, comparison: Comparison, top: float, units: str | None) -> None:
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    left, width, level = _PANEL // 2, _PANEL, sheet.height - _LEGEND + 34
    bar = _colours(np.linspace(0, 1, width)).astype(np.uint8)
    sheet.paste(Image.fromarray(np.tile(bar, (14, 1, 1))), (left, level))
    decimals, unit = max(0, 2 - math.floor(math.log10(top))), f" {units}" if units else ""
    for share in (0, 0.5, 1):
        label = f"{share * top:.{decimals}f}{unit}"
        pen.text((left + share * width, level + 20), label, INK, font, anchor="ma")
    summary = (
        f"{comparison.verdict.capitalize()}: mean deviation {comparison.mean_deviation:.2g}{unit}, "
        f"largest {comparison.max_deviation:.{decimals}f}{unit}"
    )
    pen.text((_PANEL, level - 28), summary, INK, font, anchor="ma")
