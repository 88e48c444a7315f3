"""Mends the arcs of a STEP file whose two ends were written in the wrong order.

FreeCAD exports have them. OpenCASCADE then takes the rest of the circle or ellipse for the arc,
and loses or garbles the faces beside it. The faces' loops show the fault: each edge of a loop must
start where the one before it ends, and such an arc lies backwards in both of its loops.
"""

import re
from typing import NamedTuple

# These match entities that have lost their strings and spaces.
_LOOP = re.compile(rb"=EDGE_LOOP\(([^;]*+)")
_REFERENCE = re.compile(rb"#\d+")
_USE = re.compile(rb"(#\d+)=ORIENTED_EDGE\([^#;]*+(#\d+),\.([TF])")
_EDGE = re.compile(rb"(#\d+)=EDGE_CURVE\([^#;]*+(#\d+),(#\d+),(#\d+)")
_WRAPPER = re.compile(rb"(#\d+)=(?:SURFACE|SEAM)_CURVE\([^#;]*+(#\d+)")
_CONIC = re.compile(rb"(#\d+)=(?:CIRCLE|ELLIPSE)\(")
# This one matches the file's own text.
_ENDS = re.compile(rb"((#\d+)\s*=\s*EDGE_CURVE\b[^;]*?,\s*)(#\d+)\s*,\s*(#\d+)(?=\s*,\s*#)", re.I)


class _Step(NamedTuple):
    """An edge, with its vertices in the order in which a loop passes them."""

    edge: bytes
    start: bytes
    end: bytes


def mend_arcs(text: bytes, entities: bytes) -> bytes:
    """A STEP file's `text`, with the ends of each backward arc swapped.

    `entities` is `text` in capitals, with no strings, comments or spaces.
    """
    wrong = _backward_arcs(entities)

    def mend(edge: re.Match[bytes]) -> bytes:
        return b"%b%b,%b" % (edge[1], edge[4], edge[3]) if edge[2] in wrong else edge[0]

    return _ENDS.sub(mend, text) if wrong else text


def _backward_arcs(entities: bytes) -> set[bytes]:
    edges = {name: rest for name, *rest in _EDGE.findall(entities)}
    steps = {
        name: _Step(edge, *edges[edge][:2][:: 1 if sense == b"T" else -1])
        for name, edge, sense in _USE.findall(entities)
        if edge in edges
    }
    uses = (_REFERENCE.findall(loop) for loop in _LOOP.findall(entities))
    loops = [[steps[use] for use in loop] for loop in uses if loop and steps.keys() >= set(loop)]
    if all(_backward_edges(loop, loop[0].start) == set() for loop in loops):
        return set()

    conics, inner = set(_CONIC.findall(entities)), dict(_WRAPPER.findall(entities))
    arcs = {name for name, (*_, curve) in edges.items() if inner.get(curve, curve) in conics}
    wrong: set[bytes] = set()
    right: set[bytes] = set()
    for loop in loops:
        walks = (_backward_edges(loop, vertex) for vertex in {loop[0].start, loop[0].end})
        mends = [backward for backward in walks if backward is not None and backward <= arcs]
        if len(mends) < 2:  # a loop of two arcs can be walked either way, and proves nothing
            wrong.update(*mends)
            right |= {step.edge for step in loop}.difference(*mends)
    return wrong - right


def _backward_edges(loop: list[_Step], start: bytes) -> set[bytes] | None:
    """Those that a walk from `start` meets from their end. None if no such walk closes."""
    backward, at = set(), start
    for step in loop:
        if at == step.start:
            at = step.end
        elif at == step.end:
            backward.add(step.edge)
            at = step.start
        else:
            return None
    return backward if at == start else None
