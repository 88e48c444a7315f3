import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers.bracket import area, ordinary, read_bodies

RADIUS, HEIGHT = 10, 5


class StepFile:
    """The bracket's file with other solids in its place."""

    def __init__(self):
        self.lines, self.solids = [], []

    def add(self, kind, *fields):
        name = f"#{1000 + len(self.lines)}"
        self.lines.append(f"{name} = {kind}('',\n  {','.join(fields)});\n")
        return name

    def triple(self, kind, values):
        return self.add(kind, "({:.12f},{:.12f},{:.12f})".format(*values))

    def frame(self, origin, axis=(0, 0, 1), across=(1, 0, 0)):
        directions = (self.triple("DIRECTION", values) for values in (axis, across))
        return self.add("AXIS2_PLACEMENT_3D", self.triple("CARTESIAN_POINT", origin), *directions)

    def face(self, surface, edges, senses):
        uses = [
            self.add("ORIENTED_EDGE", "*,*", edge, f".{sense}.")
            for edge, sense in zip(edges, senses, strict=True)
        ]
        bound = self.add("FACE_BOUND", self.add("EDGE_LOOP", f"({','.join(uses)})"), ".T.")
        return self.add("ADVANCED_FACE", f"({bound})", surface, ".T.")

    def shaft(self, degrees, backward=()):
        """A cylinder with corners at these angles. Its sides are round and flat in turn.

        The arcs that start at the `backward` corners have their ends in the wrong order.
        """
        count = len(degrees)
        angles = np.radians(degrees)
        ring = RADIUS * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
        points = np.vstack([ring, np.add(ring, (0, 0, HEIGHT))])
        vertices = [self.add("VERTEX_POINT", self.triple("CARTESIAN_POINT", p)) for p in points]

        def edge(start, end, is_round=False, is_wrong=False):
            if is_round:
                frame = self.frame((0, 0, points[start, 2]))
                curve = self.add("CIRCLE", frame, f"{RADIUS}.")
            else:
                along = self.triple("DIRECTION", points[end] - points[start])
                origin = self.triple("CARTESIAN_POINT", points[start])
                curve = self.add("LINE", origin, self.add("VECTOR", along, "1."))
            ends = [vertices[start], vertices[end]][:: -1 if is_wrong else 1]
            return self.add("EDGE_CURVE", *ends, curve, ".T.")

        sides = [(side, (side + 1) % count) for side in range(count)]
        low, high = (
            [edge(level + a, level + b, a % 2 == 0, level + a in backward) for a, b in sides]
            for level in (0, count)
        )
        upright = [edge(corner, count + corner) for corner in range(count)]
        faces = [
            self.face(self.add("PLANE", self.frame((0, 0, 0), (0, 0, -1))), low[::-1], "F" * count),
            self.face(self.add("PLANE", self.frame((0, 0, HEIGHT))), high, "T" * count),
        ]
        for a, b in sides:
            if a % 2:
                outward = np.cross(ring[b] - ring[a], (0, 0, 1))
                surface = self.add("PLANE", self.frame(ring[a], outward, (0, 0, 1)))
            else:
                surface = self.add("CYLINDRICAL_SURFACE", self.frame((0, 0, 0)), f"{RADIUS}.")
            faces.append(self.face(surface, [low[a], upright[b], high[a], upright[a]], "TTFF"))
        shell = self.add("CLOSED_SHELL", f"({','.join(faces)})")
        self.solids.append(self.add("MANIFOLD_SOLID_BREP", shell))
        return self

    def content(self):
        text = ordinary("step_mm.step").decode().replace("(#358)", f"({','.join(self.solids)})")
        text = text.replace("DATA;\n", "DATA;\n" + "".join(self.lines))
        return text.encode()

    def mesh(self):
        return read_model("a.step", self.content())


def shaft_area(degrees):
    spans = np.radians(np.diff(degrees, append=degrees[0] + 360))
    arcs, flats = spans[::2], spans[1::2]
    outline = RADIUS * (arcs.sum() + 2 * np.sin(flats / 2).sum())
    ends = RADIUS**2 * (arcs.sum() + np.sin(flats).sum())
    return HEIGHT * outline + ends


TWO_FLATS, ONE_FLAT, HALF = [10, 50, 190, 230], [60, 360], [0, 180]


@pytest.mark.parametrize(
    ("degrees", "backward"),
    [(TWO_FLATS, [0]), (TWO_FLATS, [2, 6]), (ONE_FLAT, [0]), (HALF, [2]), (HALF, [0, 2])],
)
def test_an_arc_that_lies_backwards_in_its_loops_is_mended(degrees, backward):
    mended, sound = (StepFile().shaft(degrees, each).mesh() for each in (backward, []))
    assert mended.warnings == ()
    assert area(mended) == pytest.approx(shaft_area(degrees), rel=0.005)
    assert mended.vertices.tolist() == sound.vertices.tolist()


@pytest.mark.parametrize("degrees", [ONE_FLAT, [0, 270, 300, 330]])
def test_a_long_arc_stays_long(degrees):
    assert area(StepFile().shaft(degrees).mesh()) == pytest.approx(shaft_area(degrees), rel=0.005)


def test_the_solids_of_one_part_keep_their_own_names_in_any_encoding():
    content = StepFile().shaft(ONE_FLAT).shaft(TWO_FLATS).shaft(HALF).content()
    for name in (rb"K\X2\00F6\X0\rper", b"Tr\xe4ger", rb"half \X2\D800\X0\ "):
        content = content.replace(b"BREP(''", b"BREP('%b'" % name, 1)
    names = [body.name for body in read_bodies("a.step", content)]
    assert names[:2] == ["Körper", "Tr\ufffdger"] and names[2].startswith("half")
