"""IGES, read by OpenCASCADE, which opens no file that an entity names."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESBasic import IGESBasic_SubfigureDef
from OCP.IGESControl import IGESControl_Reader
from OCP.IGESData import IGESData_IGESEntity

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep_document import Assembly, Translation, silence_reports, text_of
from meshdex_shapes.readers.iges_records import with_plain_records
from meshdex_shapes.readers.scene import Scene
from meshdex_shapes.readers.text import as_utf8

# A line has 72 columns of data, its section's letter, and its number in that section.
_FIRST_LINE = re.compile(rb".{72}S[ \d]{7}")
_LAST_LINE = re.compile(rb"^S[ \d]{7}G[ \d]{7}D[ \d]{7}P[ \d]{7} {40}T[ \d]{7}", re.MULTILINE)
_EXTERNAL_REFERENCE = re.compile(rb"^ {5}416.{64}D", re.MULTILINE)
_SURFACES = {114, 118, 120, 122, 128, 140, 143, 144, 186, 510}  # entity types


def read(content: bytes) -> Scene:
    text = _check_text(content)
    with silence_reports():
        reader = _parse(text)
        if _faulty_entities(reader):
            reader = _parse(with_plain_records(text))
        translation = Translation(reader)
        failed = {*translation.failed, *_faulty_entities(reader)} - translation.succeeded.keys()
        lost = [kind for entity in failed if (kind := entity.TypeNumber()) in _SURFACES]
        kinds = ", ".join(map(str, sorted(set(lost))))
        loss = f"{len(lost):,} of the file's surfaces or solids could not be read (type {kinds})"
        if not translation.roots:
            raise MeshError(f"is damaged: {loss}" if lost else "has no solids or surfaces")
        assembly = Assembly(translation.roots)
        for entity in translation.succeeded:
            if isinstance(entity, IGESBasic_SubfigureDef):
                assembly.name(translation.shape(entity), text_of(entity.Name()))
            elif entity.HasName():
                name = text_of(entity.NameValue()).removesuffix("(0)")  # a label's subscript
                assembly.name(translation.shape(entity), name)
        scene = assembly.scene(1.0)
    return replace(scene, warnings=(loss,)) if lost else scene


def _parse(text: bytes) -> IGESControl_Reader:
    reader = IGESControl_Reader()
    reader.SetReadVisible(True)  # what is blanked is construction geometry
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.igs")  # this reader takes no stream
        path.write_bytes(text)
        if reader.ReadFile(str(path)) != IFSelect_RetDone:
            raise MeshError("is damaged: OpenCASCADE cannot parse it")
    return reader


def _faulty_entities(reader: IGESControl_Reader) -> list[IGESData_IGESEntity]:
    """Those whose parameters OpenCASCADE could not make sense of."""
    model = reader.Model()
    numbers = range(1, model.NbEntities() + 1)
    return [model.Value(number) for number in numbers if model.IsErrorEntity(number)]


def _check_text(content: bytes) -> bytes:
    text = b"\n".join(line for line in as_utf8(content).splitlines() if line.strip())
    if not _FIRST_LINE.search(text, 0, 400):
        raise MeshError("is not an IGES file in the usual form, with lines of 80 columns")
    if not (last := _LAST_LINE.search(text)):
        raise MeshError("is cut short (truncated): it ends before its Terminate section")
    if _EXTERNAL_REFERENCE.search(text):
        raise MeshError("refers to external files: export the assembly as one IGES file")
    # OpenCASCADE takes any bytes in a name for UTF-8. A question mark keeps the columns in place.
    return text[: last.end()].decode(errors="surrogateescape").encode(errors="replace") + b"\n"
