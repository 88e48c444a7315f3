"""IGES, read by OpenCASCADE."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESCAFControl import IGESCAFControl_Reader

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep_document import (
    failed_entities,
    new_document,
    scene_of,
    silence_reports,
)
from meshdex_shapes.readers.scene import Scene
from meshdex_shapes.readers.text import as_utf8

# A line has 72 columns of data, its section's letter, and its number in that section.
_FIRST_LINE = re.compile(rb".{72}S[ \d]{7}")
_LAST_LINE = re.compile(rb"^S[ \d]{7}G[ \d]{7}D[ \d]{7}P[ \d]{7} {40}T[ \d]{7}", re.MULTILINE)
_EXTERNAL_REFERENCE = re.compile(rb"^ {5}416.{64}D", re.MULTILINE)
_SURFACES = {114, 118, 120, 122, 128, 140, 143, 144, 186, 510}  # entity types


def read(content: bytes) -> Scene:
    text = _check_text(content)
    with silence_reports(), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.igs")  # this reader takes no stream
        path.write_bytes(text)
        reader, document = IGESCAFControl_Reader(), new_document()
        reader.SetReadVisible(True)  # what is blanked is construction geometry
        if reader.ReadFile(str(path)) != IFSelect_RetDone or not reader.Transfer(document):
            raise MeshError("is damaged, or has no solids or surfaces")
        scene = scene_of(document, is_all_solid=False)
    lost = sum(entity.TypeNumber() in _SURFACES for entity in failed_entities(reader))
    warning = f"{lost:,} of the file's surfaces or solids could not be read"
    return replace(scene, warnings=(warning,)) if lost else scene


def _check_text(content: bytes) -> bytes:
    text = b"\n".join(line for line in as_utf8(content).splitlines() if line.strip())
    if not _FIRST_LINE.search(text, 0, 400):
        raise MeshError("is not an IGES file in the usual form, with lines of 80 columns")
    if not (last := _LAST_LINE.search(text)):
        raise MeshError("is cut short (truncated): it ends before its Terminate section")
    if _EXTERNAL_REFERENCE.search(text):
        raise MeshError("refers to external files: export the assembly as one IGES file")
    return text[: last.end()] + b"\n"
