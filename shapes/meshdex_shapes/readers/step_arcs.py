"""Turns round the arcs of a STEP file that run the wrong way about their circle.

Some FreeCAD exports give a short arc the sense of its complement, and OpenCASCADE tessellates what
they say. Edges of one solid cannot overlap, so an arc that covers another arc of its solid is
wrong, and its complement is meant if that covers none.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_TOLERANCE = 1e-5  # in radii

# These match entities that have lost their strings and spaces.
_SHELL = re.compile(rb"=CLOSED_SHELL\(([^;]*+)")
_TOPOLOGY = re.compile(
    rb"(#\d+)=(?:ADVANCED_FACE|FACE_(?:OUTER_)?BOUND|EDGE_LOOP|ORIENTED_EDGE)\(([^;]*+)"
)
_REFERENCE = re.compile(rb"#\d+")
_EDGE = re.compile(rb"(#\d+)=EDGE_CURVE\([^#;]*+(#\d+),(#\d+),(#\d+),\.([TF])\.")
_WRAPPER = re.compile(rb"(#\d+)=(?:SURFACE_CURVE|VERTEX_POINT)\([^#;]*+(#\d+)")
_CIRCLE = re.compile(rb"(#\d+)=CIRCLE\([^#;]*+(#\d+),")
_PLACEMENT = re.compile(rb"(#\d+)=AXIS2_PLACEMENT_3D\([^#;]*+(#\d+),(#\d+)")
_NUMBER = rb"[-+]?(?:\d++\.?\d*+|\.\d++)(?:E[-+]?\d++)?"
_TRIPLE = re.compile(
    rb"(#\d+)=(?:CARTESIAN_POINT|DIRECTION)\([^(;]*+\((%b,%b,%b)\)" % (_NUMBER, _NUMBER, _NUMBER)
)
# This one matches the file's own text.
_SENSE = re.compile(rb"((#\d+)\s*=\s*EDGE_CURVE\b[^;]*?#\d+\s*,\s*\.)([TF])(?=\.)", re.I)


def with_arcs_mended(text: bytes, entities: bytes) -> bytes:
    """`entities` is `text` in capitals, with no strings, comments or spaces."""
    wrong = {name for arcs in _arcs_by_shell(entities) for name in _overlapping_arcs(arcs)}

    def mended(edge: re.Match[bytes]) -> bytes:
        if edge[2] not in wrong:
            return edge[0]
        return edge[1] + (b"F" if edge[3].upper() == b"T" else b"T")

    return _SENSE.sub(mended, text) if wrong else text


@dataclass(frozen=True, eq=False)
class _Arcs:
    """Edges that run anticlockwise about their unit axes. Each array is (n, 3)."""

    names: list[bytes]
    centres: NDArray[np.float64]
    axes: NDArray[np.float64]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]


def _arcs_by_shell(entities: bytes) -> Iterator[_Arcs]:
    """Shells are told apart, since the parts of an assembly may each lie about the origin."""
    circles = dict(_CIRCLE.findall(entities))
    if not circles:
        return
    inner, triples = dict(_WRAPPER.findall(entities)), dict(_TRIPLE.findall(entities))
    placements = {name: rest for name, *rest in _PLACEMENT.findall(entities)}
    rows = {}
    for name, start, end, curve, sense in _EDGE.findall(entities):
        if start != end and (frame := placements.get(circles.get(inner.get(curve, curve)))):
            parts = frame + [inner.get(start), inner.get(end)][:: 1 if sense == b"T" else -1]
            if all(part in triples for part in parts):
                rows[name] = [float(word) for part in parts for word in triples[part].split(b",")]
    topology = dict(_TOPOLOGY.findall(entities))
    for shell in _SHELL.findall(entities):
        reached = _REFERENCE.findall(shell)
        for name in reached:
            reached += _REFERENCE.findall(topology.pop(name, b""))
        if names := sorted({name for name in reached if name in rows}):
            centres, axes, starts, ends = np.hsplit(np.array([rows[name] for name in names]), 4)
            yield _Arcs(names, centres, axes / _lengths(axes)[:, None], starts, ends)


def _overlapping_arcs(arcs: _Arcs) -> Iterator[bytes]:
    """The long arcs with both ends of another arc inside them, and no end in their gap."""
    outward = arcs.starts - arcs.centres
    radii = _lengths(outward)
    sideways = np.cross(arcs.axes, outward)
    # The end of an arc of over half a turn lies behind its start.
    is_long = ((arcs.ends - arcs.centres) * sideways).sum(axis=1) < -_TOLERANCE * radii**2
    for arc in np.flatnonzero(is_long):
        reach = _TOLERANCE * radii[arc]
        shares_circle = (
            (_lengths(arcs.centres - arcs.centres[arc]) < reach)
            & (abs(radii - radii[arc]) < reach)
            & (_lengths(np.cross(arcs.axes, arcs.axes[arc])) < _TOLERANCE)
        )
        points = np.stack([arcs.starts, arcs.ends]) - arcs.centres[arc]
        angles = np.arctan2(points @ sideways[arc], points @ outward[arc]) % (2 * np.pi)
        span, angles = angles[1, arc], angles[:, shares_circle]
        inside = (angles > _TOLERANCE) & (angles < span - _TOLERANCE)
        in_gap = (angles > span + _TOLERANCE) & (angles < 2 * np.pi - _TOLERANCE)
        if inside.all(axis=0).any() and not in_gap.any():
            yield arcs.names[arc]


def _lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.linalg.norm(vectors, axis=1)
