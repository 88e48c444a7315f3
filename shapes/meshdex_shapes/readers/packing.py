"""Model files that are gzipped or zipped, unpacked within the limits."""

import io
import zipfile
import zlib

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError

_GZIP = b"\x1f\x8b"
_ENCRYPTED = 0x1  # a flag of a zip entry


def decompress(content: bytes) -> bytes:
    """The content of a gzip file, or of a zip's largest member. Anything else stays as it is."""
    if content.startswith(_GZIP):
        return _gunzip(content)
    if content.startswith(b"PK\3\4"):
        archive = BoundedZip(content)
        return archive.read(max(archive.entries, key=lambda entry: entry.file_size))
    return content


def _gunzip(content: bytes) -> bytes:
    budget = limits.ExpansionBudget(len(content))
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    text = stream.decompress(content, budget.limit + 1)
    budget.spend(len(text))
    if not stream.eof:
        raise MeshError("is cut short (truncated): its gzip data ends early")
    if stream.unused_data.startswith(_GZIP):
        raise MeshError("is several gzip files joined together: unpack it first")
    return text


class BoundedZip:
    """A zip archive in memory, whose members together may unpack to only so much.

    An archive inside another is given the outer one's `budget`.
    """

    def __init__(self, content: bytes, budget: limits.ExpansionBudget | None = None) -> None:
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        except zipfile.BadZipFile as error:
            raise MeshError("is cut short (truncated): it is no complete zip archive") from error
        self._budget = budget or limits.ExpansionBudget(len(content))
        self.entries = self._archive.infolist()

    def read(self, entry: zipfile.ZipInfo) -> bytes:
        if entry.flag_bits & _ENCRYPTED:
            raise MeshError("is encrypted with a password")
        # zipfile bounds its output for these two methods alone, and model formats use no others.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise MeshError("uses a zip compression method other than Deflate")
        self._budget.spend(entry.file_size)
        try:
            with self._archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise MeshError(f"is damaged: its zip data is corrupt ({error})") from error
