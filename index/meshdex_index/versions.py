"""Names what produced a shape and each of its descriptors, so that stale ones can be found."""

from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.readers.formats import FORMATS, reader_version, suffix_of
from meshdex_shapes.versions import MEASURING_VERSION


def version_for(name: str, renderer: str) -> str:
    """Names today's way of reading, rendering and measuring a file with this name."""
    return f"{suffix_of(name)}{reader_version(name)} {renderer} {MEASURING_VERSION}"


def release() -> str:
    """All versions, joined by commas. It changes whenever stored shapes become stale."""
    descriptors = (each.tag for each in DESCRIPTORS.values())
    return ",".join((*descriptors, *(version_for(suffix, "") for suffix in FORMATS)))
