"""XML without entities or namespaces, for COLLADA and 3MF."""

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


def parse_xml(utf8: bytes) -> Element:
    """The root element. Tags lose their prefixes, which differ from writer to writer."""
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
    if not utf8.isascii():  # names in a legacy code page must not stop the parser
        utf8 = utf8.decode(errors="replace").encode()
    try:
        parser.Parse(utf8.lstrip(), True)
    except expat.ExpatError as error:
        if depth or not elements:  # else the document is whole, and padding follows it
            cause = "is cut short (truncated)" if error.code in _ENDS_EARLY else "is damaged"
            raise MeshError(f"{cause}: its XML is invalid ({error})") from error
    return builder.close()
