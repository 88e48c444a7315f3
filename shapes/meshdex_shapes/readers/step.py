"""STEP (AP203, AP214, AP242), tessellated by OpenCASCADE through cascadio."""

import re
from collections import defaultdict

import cascadio
import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import gltf
from meshdex_shapes.readers.scene import IDENTITY, Node, Scene, Transforms, from_graph
from meshdex_shapes.readers.step_arcs import with_arcs_mended
from meshdex_shapes.readers.text import as_utf8
from meshdex_shapes.readers.transforms import translation

# Relative to each edge's length, so that a part and its scaled copy get the same triangles.
_LINEAR_TOLERANCE = 0.1
_ANGULAR_TOLERANCE = 0.3  # radians

_END = b"END-ISO-10303-21"
# Exporters leave apostrophes in names unescaped, so a string ends only before a separator.
_STRING_OR_COMMENT = re.compile(rb"'.*?(?:'(?=\s*[,)])|\Z)|/\*.*?(?:\*/|\Z)", re.DOTALL)
# Entities, by long and short name, for which OpenCASCADE would open other files.
_EXTERNAL = (b"DOCUMENT_FILE", b"DCMFL", b"DEFINITION_WITH_ASSOCIATED_DOCUMENTS", b"PDWAD")
_USAGE = re.compile(rb"=(?:NEXT_ASSEMBLY_USAGE_OCCURRENCE|NAUO)\([^#;]*+(#\d+),(#\d+)")
_DEFINITION = re.compile(rb"(#\d+)\s*=")
_REFERENCE = re.compile(rb"#\d+")
_GEOMETRY = re.compile(
    rb"=\(?(?!\w*STYLE)\w*(?:FACE|EDGE|LOOP|SHELL|VERTEX|BREP"
    rb"|CURVE|PLANE|PLACEMENT|LINE|CIRCLE|VECTOR)"
)
_NUMBER = rb"\s*([-+]?[\d.]+(?:[Ee][-+]?\d+)?)\s*"
_POINT = re.compile(
    rb"(CARTESIAN_POINT\s*\(\s*(?:'[^']*')++\s*,\s*\()%b,%b,%b\)" % (_NUMBER, _NUMBER, _NUMBER)
)
# cascadio returns float32, which blurs a part that lies this many of its sizes from the origin.
_FARTHEST = 1000


def read(content: bytes) -> Scene:
    text = with_arcs_mended(*_check_text(content))
    scene = _tessellate(text)
    if not _is_blurred(scene):
        return scene
    centred = _tessellate(_moved_to_origin(text))
    if _is_blurred(centred):
        raise MeshError("has parts too far from each other for their size: export them apart")
    back = translation(_centre(scene) - _centre(centred))
    return Scene([(part, back @ places) for part, places in centred.placements], scene.millimetres)


def _check_text(content: bytes) -> tuple[bytes, bytes]:
    """The text, and its entities: the same in capitals, with no strings, comments or spaces."""
    text = as_utf8(content).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"ISO-10303-21" not in text[:4096]:
        raise MeshError("is not a STEP file: it does not start with ISO-10303-21")
    if _END not in text:
        raise MeshError(f"is cut short (truncated): it ends before {_END.decode()}")
    text = text[: text.rindex(_END)] + _END + b";\n"
    capitals = text.upper()
    # Strings are searched too, since OpenCASCADE has its own idea of where one ends.
    if any(word in capitals for word in _EXTERNAL):
        raise MeshError("refers to external files: export the assembly as one STEP file")
    entities = _STRING_OR_COMMENT.sub(b"", capitals).translate(None, b" \t\n")
    _check_assemblies(entities)
    _check_references(entities, set(_DEFINITION.findall(text)))
    return text, entities


def _check_assemblies(entities: bytes) -> None:
    """Refuse cycles and runaway copies."""
    uses: dict[bytes, list[tuple[bytes, Transforms]]] = defaultdict(list)
    for assembly, part in _USAGE.findall(entities):
        uses[assembly].append((part, IDENTITY))
    inner = {part for parts in uses.values() for part, _ in parts}
    # Assemblies that only contain each other have no top, and any of them shows the cycle.
    tops = [assembly for assembly in uses if assembly not in inner] or list(uses)[:1]
    uses[b""] = [(top, IDENTITY) for top in tops]
    from_graph(b"", lambda product: Node(children=uses[product]))


def _check_references(entities: bytes, defined: set[bytes]) -> None:
    """OpenCASCADE drops a face that lacks a part, or crashes. A missing colour does no harm."""
    missing = set(_REFERENCE.findall(entities)) - defined
    if missing:
        for entity in filter(_GEOMETRY.search, entities.split(b";")):
            if lacking := missing.intersection(_REFERENCE.findall(entity)):
                raise MeshError(f"is damaged: its entity {min(lacking).decode()} is missing")


def _tessellate(text: bytes) -> Scene:
    glb = cascadio.load(
        text,
        tol_linear=_LINEAR_TOLERANCE,
        tol_angular=_ANGULAR_TOLERANCE,
        tol_relative=True,
        use_parallel=False,
    )
    if not glb:
        raise MeshError("is damaged, or has no solids or faces that can be tessellated")
    return gltf.read(glb)


def _is_blurred(scene: Scene) -> bool:
    return any(
        np.abs(surface.vertices).max() > _FARTHEST * np.ptp(surface.vertices, axis=0).max()
        for surface, _ in scene.placements
        if len(surface.faces)
    )


def _centre(scene: Scene) -> NDArray[np.float64]:
    surface, transforms = next(placed for placed in scene.placements if len(placed[0].faces))
    middle = (surface.vertices.min(axis=0) + surface.vertices.max(axis=0)) / 2
    return transforms[0, :3] @ np.append(middle, 1)


def _moved_to_origin(text: bytes) -> bytes:
    """Moving every point, those of the placements too, moves the whole model rigidly."""
    middle = np.median([list(map(float, point[1:])) for point in _POINT.findall(text)], axis=0)

    def moved(point: re.Match[bytes]) -> bytes:
        coordinates = np.array(list(map(float, point.groups()[1:]))) - middle
        return point[1] + b"%.16E,%.16E,%.16E)" % tuple(coordinates)

    return _POINT.sub(moved, text)
