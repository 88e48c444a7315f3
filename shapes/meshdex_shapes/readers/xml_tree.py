"""XML without entities or namespaces, for COLLADA, 3MF, AMF and X3D."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError

_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}
_ATTRIBUTE_VALUE = re.compile(rb"""=\s*+(?:"[^"]*+"|'[^']*+')""")
_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d++|#x[\da-fA-F]++);)")
_BARE_LESS_THAN = re.compile(rb"<(?=[^A-Za-z_/!?])")
_CONTROLS_TO_SPACES = bytes.maketrans(bytes(set(range(32)) - set(b"\r\n")), b" " * 30)


def parse_xml(utf8: bytes) -> Element:
    """The root element. Tags lose their prefixes, which differ from writer to writer."""
    if not utf8.isascii():  # names in a legacy code page must not stop the parser
        utf8 = utf8.decode(errors="replace").encode()
    try:
        return _parse(utf8.lstrip())
    except expat.ExpatError:
        pass
    try:
        return _parse(_with_names_escaped(utf8).lstrip())
    except expat.ExpatError as error:
        cause = "is cut short (truncated)" if error.code in _ENDS_EARLY else "is damaged"
        raise MeshError(f"{cause}: its XML is invalid ({error})") from error


def _with_names_escaped(text: bytes) -> bytes:
    """Many writers paste names such as "Nuts & bolts" or "<ROOT>" into XML as they are."""
    text = _BARE_AMPERSAND.sub(b"&amp;", text.translate(_CONTROLS_TO_SPACES))
    text = _ATTRIBUTE_VALUE.sub(lambda value: value[0].replace(b"<", b"&lt;"), text)
    return _BARE_LESS_THAN.sub(b"&lt;", text)


def _parse(utf8: bytes) -> Element:
    builder = TreeBuilder()
    elements = depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements, depth
        elements += 1
        depth += 1
        limits.check_count(elements, limits.MAX_ELEMENTS, "XML elements")
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_entity(*_: object) -> None:
        raise MeshError("declares XML entities, which can expand without limit or name other files")

    parser = expat.ParserCreate("UTF-8")
    parser.buffer_text, parser.buffer_size = True, 1 << 16
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(utf8, True)
    except expat.ExpatError:
        if depth or not elements:  # else the document is whole, and padding follows it
            raise
    return builder.close()
