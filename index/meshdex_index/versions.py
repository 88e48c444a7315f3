"""Names what produced a shape and each of its descriptors, so that stale ones can be found."""

from meshdex_shapes.descriptors.describe import MEASURING_VERSION
from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.readers.formats import FORMATS, reader_version, suffix_of


def version_for(name: str, renderer: str) -> str:
    """Equal for two files of equal content only if today's code reads and measures them alike."""
    return f"{suffix_of(name)}{reader_version(name)} {renderer} {MEASURING_VERSION}"


def release() -> str:
    """Every version, with commas between. It changes with whatever makes a stored shape stale."""
    descriptors = (each.tag for each in DESCRIPTORS.values())
    return ",".join((*descriptors, *(version_for(suffix, "") for suffix in FORMATS)))
