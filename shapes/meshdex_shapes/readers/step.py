"""STEP (AP203, AP214, AP242), plain or compressed, read by OpenCASCADE."""

import io
import re
from collections import defaultdict
from dataclasses import replace

from OCP.IFSelect import IFSelect_RetDone
from OCP.Interface import Interface_Static
from OCP.StepBasic import StepBasic_ProductDefinition
from OCP.STEPControl import STEPControl_Reader
from OCP.StepShape import StepShape_Face, StepShape_SolidModel
from OCP.TopAbs import TopAbs_FACE

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep_document import (
    Assembly,
    Translation,
    holds,
    silence_reports,
    text_of,
)
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.packing import decompress
from meshdex_shapes.readers.scene import IDENTITY, Node, Scene, Transforms, from_graph
from meshdex_shapes.readers.step_arcs import mend_arcs
from meshdex_shapes.readers.step_entities import Entities, Usage
from meshdex_shapes.readers.text import as_utf8

_END = b"END-ISO-10303-21"
# Exporters leave apostrophes in names unescaped, so a string ends only before a separator.
_STRING_OR_COMMENT = re.compile(rb"'.*?(?:'(?=\s*[,)])|\Z)|/\*.*?(?:\*/|\Z)", re.DOTALL)
_USAGE = re.compile(rb"=(?:NEXT_ASSEMBLY_USAGE_OCCURRENCE|NAUO)\([^#;]*+(#\d+),(#\d+)")
_DEFINITION = re.compile(rb"(#\d+)\s*=")
_REFERENCE = re.compile(rb"#\d+")
_GEOMETRY = re.compile(
    rb"=\(?(?!\w*STYLE)\w*(?:FACE|EDGE|LOOP|SHELL|VERTEX|BREP"
    rb"|CURVE|PLANE|PLACEMENT|LINE|CIRCLE|VECTOR)"
)
_OPEN_SURFACE = re.compile(rb"=(?:OPEN_SHELL|OPNSHL|GEOMETRIC_SET|\w*TESSELLATED_SHELL)\(")


def read(content: bytes) -> Scene:
    text, bare = checked_text(decompress(content))
    with silence_reports():
        # Unlike OpenCASCADE's reader of documents, this one opens no file that an assembly names.
        reader = STEPControl_Reader()
        # A file's own triangles count only where it has no B-rep.
        Interface_Static.SetIVal_s("read.step.tessellated", 2)
        if reader.ReadStream("", io.BytesIO(mend_arcs(text, bare))) != IFSelect_RetDone:
            raise MeshError("is damaged: OpenCASCADE cannot parse it")
        reader.SetSystemLengthUnit(1.0)
        translation, entities = Translation(reader), Entities(reader)
        _refuse_missing_parts(translation, entities)
        if not translation.roots:
            raise MeshError("is damaged, or has no solids or faces")
        assembly = Assembly(translation.roots, is_all_solid=not _OPEN_SURFACE.search(bare))
        for entity in translation.succeeded:
            if isinstance(entity, StepBasic_ProductDefinition):
                assembly.name(translation.shape(entity), _product_name(entity))
            elif isinstance(entity, StepShape_SolidModel) and (name := text_of(entity.Name())):
                assembly.name(translation.shape(entity), name, is_body=True)
        for entity in entities.hidden():
            is_copy = isinstance(entity, Usage)
            within = translation.shape(entity.RelatingProductDefinition()) if is_copy else None
            assembly.hide(translation.shape(entity), within)
        scene = assembly.scene(1.0 if entities.has_length_unit() else None)
    lost = sum(
        isinstance(each, StepShape_Face | StepShape_SolidModel) for each in translation.failed
    )
    warning = f"{lost:,} of the file's faces or solids could not be read"
    return replace(scene, warnings=(warning,)) if lost else scene


def _product_name(definition: StepBasic_ProductDefinition) -> str:
    formation = definition.Formation()
    product = formation and formation.OfProduct()
    return (text_of(product.Name()).strip() or text_of(product.Id())) if product else ""


def _refuse_missing_parts(translation: Translation, entities: Entities) -> None:
    """A part that has no faces of its own, and names a file, has its faces in that file."""
    components = entities.components()
    is_empty = not any(holds(root, TopAbs_FACE) for root in translation.roots)
    for product, file in entities.attached_files():
        is_needed = (is_empty or product in components) and suffix_of(file) != ".pdf"
        if is_needed and not holds(translation.shape(product), TopAbs_FACE):
            raise MeshError(
                f"refers to external files, such as {file[:200]!r}: "
                "export the assembly as one STEP file"
            )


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
    entities = _STRING_OR_COMMENT.sub(b"", text.upper()).translate(None, b" \t\n")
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
