"""Checks the XML section of an E57 file before libE57Format is given it.

That library's XML parser opens any DTD, entity or schema that a document names, and has no setting
against it. The standard uses none of them.
"""

import struct
from xml.parsers import expat

from meshdex_shapes.errors import MeshError

_HEADER = struct.Struct("<8s16xQQ")  # the signature, and the XML's place and length
_PAGE_BYTES, _DATA_BYTES = 1024, 1020  # each page ends with a checksum


def refuse_outside_references(content: bytes) -> None:
    """Raise MeshError unless the XML is plain UTF-8, with no document type and no schema."""

    def declaration(_version: str, encoding: str | None, _standalone: int) -> None:
        if encoding and encoding.lower() != "utf-8":
            raise MeshError(f"is damaged: its XML is in {encoding[:40]!r}, and must be UTF-8")

    def refuse(*_: object) -> None:
        raise MeshError("refers to another file: its XML names a document type or a schema")

    def element(_tag: str, attributes: dict[str, str]) -> None:
        if any(name.lower().endswith("schemalocation") for name in attributes):
            refuse()

    parser = expat.ParserCreate("UTF-8")
    parser.XmlDeclHandler, parser.StartDoctypeDeclHandler = declaration, refuse
    parser.StartElementHandler = element
    try:
        parser.Parse(_xml_section(content), True)
    except expat.ExpatError as error:
        raise MeshError(f"is damaged: its XML is invalid ({error})") from error


def _xml_section(content: bytes) -> bytes:
    signature, start, length = _HEADER.unpack_from(content.ljust(_HEADER.size))
    if signature != b"ASTM-E57":
        raise MeshError("is damaged, or no E57 file: it does not start with ASTM-E57")
    skipped = min(start % _PAGE_BYTES, _DATA_BYTES)
    pages = range(start - start % _PAGE_BYTES, len(content), _PAGE_BYTES)
    needed = pages[: (skipped + length) // _DATA_BYTES + 1]
    xml = b"".join(content[page : page + _DATA_BYTES] for page in needed)[skipped:][:length]
    if len(xml) < length:
        raise MeshError("is cut short (truncated): it ends before its XML does")
    return xml
