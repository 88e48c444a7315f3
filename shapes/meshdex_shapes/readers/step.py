"""STEP (AP203, AP214, AP242), plain or compressed, read by OpenCASCADE."""

import io
import re
from collections import defaultdict
from dataclasses import replace

from OCP.IFSelect import IFSelect_RetDone
from OCP.Interface import Interface_Static
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.StepShape import StepShape_Face, StepShape_SolidModel

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep_document import (
    failed_entities,
    new_document,
    scene_of,
    silence_reports,
)
from meshdex_shapes.readers.packing import decompress
from meshdex_shapes.readers.scene import IDENTITY, Node, Scene, Transforms, from_graph
from meshdex_shapes.readers.step_arcs import mend_arcs
from meshdex_shapes.readers.text import as_utf8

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
_OPEN_SURFACE = re.compile(rb"=(?:OPEN_SHELL|OPNSHL|GEOMETRIC_SET|\w*TESSELLATED_SHELL)\(")
_SURFACES = (StepShape_Face, StepShape_SolidModel)


def read(content: bytes) -> Scene:
    text, entities = checked_text(decompress(content))
    with silence_reports():
        reader, document = STEPCAFControl_Reader(), new_document()
        # The solids of one part can have names of their own.
        has_several = entities.count(b"=MANIFOLD_SOLID_BREP") + entities.count(b"=BREP_WITH") > 1
        Interface_Static.SetIVal_s("read.stepcaf.subshapes.name", int(has_several))
        # A file's own triangles count only where it has no B-rep.
        Interface_Static.SetIVal_s("read.step.tessellated", 2)
        for unwanted in ("Color", "Layer", "Props", "Meta", "SHUO", "GDT", "Mat", "View"):
            getattr(reader, f"Set{unwanted}Mode")(False)
        status = reader.ReadStream("", io.BytesIO(mend_arcs(text, entities)))
        if status != IFSelect_RetDone or not reader.Transfer(document):
            raise MeshError("is damaged, or has no solids or faces")
        scene = scene_of(document, is_all_solid=not _OPEN_SURFACE.search(entities))
    lost = sum(isinstance(each, _SURFACES) for each in failed_entities(reader.Reader()))
    warning = f"{lost:,} of the file's faces or solids could not be read"
    return replace(scene, warnings=(warning,)) if lost else scene


def checked_text(content: bytes) -> tuple[bytes, bytes]:
    """The text, and its entities: the same in capitals, with no strings, comments or spaces."""
    text = as_utf8(content).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"ISO-10303-21" not in text[:4096]:
        raise MeshError("is not a STEP file: it does not start with ISO-10303-21")
    if _END not in text:
        raise MeshError(f"is cut short (truncated): it ends before {_END.decode()}")
    text = text[: text.rindex(_END)] + _END + b";\n"
    if not text.isascii():  # OpenCASCADE takes any bytes in a name for UTF-8
        text = text.decode(errors="replace").encode()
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
