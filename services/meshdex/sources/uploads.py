"""Files that arrive as bytes, some of which are archives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from meshdex.sources.blobs import Blob
from meshdex.sources.names import ARCHIVES, role_of
from meshdex.sources.scanning import scan_archive
from meshdex.sources.values import Found, Source
from meshdex_index.values import FileEntry
from meshdex_shapes.readers.side_files import from_download


def sort_uploads(files: Sequence[FileEntry]) -> tuple[list[FileEntry], list[FileEntry]]:
    """The models, and the archives. The zip in which a .gltf was downloaded is a model again."""
    models: list[FileEntry] = []
    archives: list[FileEntry] = []
    for file in files:
        name, content = from_download(file.name or file.id, file.content)
        if content is not file.content:
            file = replace(file, id=file.id or name, name=name, content=content)
        (archives if role_of(name) in ARCHIVES else models).append(file)
    return models, archives


def scan_upload(archive: FileEntry) -> Iterator[Found]:
    """What is in an uploaded archive. Its members have a source only if it has one."""
    blob = Blob(len(archive.content), lambda start, count: archive.content[start : start + count])
    for found in scan_archive(blob, archive):
        if isinstance(found, Source) and not archive.source:
            found = replace(found, location="", stamp="")
        yield found
