"""Packs a .gltf file and the buffers that lie beside it into one zip, so that they travel together.

Each keeps its own bytes. The .gltf comes first, and is stored without its name, so that renaming
the file leaves the content as it is.
"""

import io
import json
import re
import zipfile
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.packing import BoundedZip

_COMMENT = b"A glTF file and its buffers, packed by meshdex"
_NAMELESS = ".gltf"


def self_contained(name: str, content: bytes, read_sibling: Callable[[str], bytes]) -> bytes:
    """A .gltf file packed with its external buffers; any other file as it is.

    `read_sibling` gets a decoded path below the file's folder, and raises OSError for a missing
    file. Raises MeshError for such a buffer, and for one that lies anywhere else.
    """
    if not name.lower().endswith(".gltf"):
        return content
    try:
        # As lenient as the reader: names may be in any code page, and padding may follow.
        text = content.decode(json.detect_encoding(content), "replace").lstrip()
        document = json.JSONDecoder(strict=False).raw_decode(text)[0]
        external = [buffer for buffer in document["buffers"] if _is_external(buffer)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return content  # the reader will say what is wrong with it
    files, size = {_NAMELESS: content}, len(content)
    for buffer in external:
        if (path := buffer_path(buffer["uri"])) is None:
            raise MeshError(
                f"{name}: its buffer {buffer['uri'][:200]!r} is a URL or lies outside the file's "
                "folder: export it as .glb"
            )
        try:
            files.setdefault(path, data := read_sibling(path))
        except OSError as error:
            raise MeshError(f"{name}: its buffer {path!r} is missing or unreadable") from error
        size += len(data)
        if size > limits.MAX_FILE_BYTES:
            raise MeshError(
                f"{name}: too large: with its buffers it passes the limit of "
                f"{limits.MAX_FILE_BYTES:,} bytes"
            )
    return _pack(files) if external else content


def is_packed(content: bytes) -> bool:
    return content.startswith(b"PK") and content.endswith(_COMMENT)


def unpack(content: bytes) -> tuple[bytes, dict[str, bytes]]:
    """A packed .gltf file's own bytes, and its buffers by their paths."""
    archive = BoundedZip(content)
    document, *buffers = archive.entries
    return archive.read(document), {entry.filename: archive.read(entry) for entry in buffers}


def as_download(name: str, content: bytes) -> tuple[str, bytes]:
    """A packed file as a zip that any program can open; any other file as it is."""
    if not is_packed(content):
        return name, content
    document, buffers = unpack(content)
    return f"{name}.zip", _pack({re.split(r"[/\\]", name)[-1]: document} | buffers)


def from_download(name: str, content: bytes) -> tuple[str, bytes]:
    """Undoes `as_download`."""
    if not (name.lower().endswith(".gltf.zip") and is_packed(content)):
        return name, content
    document, buffers = unpack(content)
    return name[: -len(".zip")], _pack({_NAMELESS: document} | buffers)


def _pack(files: Mapping[str, bytes]) -> bytes:
    """The same bytes at any time and on any system."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = _COMMENT
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
            archive.writestr(entry, content)
    return packed.getvalue()


def _is_external(buffer: dict) -> bool:
    # The uncompressed twin of a meshopt buffer is not read, and is often not shipped.
    is_twin = any(entry.get("fallback") for entry in buffer.get("extensions", {}).values())
    return not is_twin and not buffer.get("uri", "data:").startswith("data:")


def buffer_path(uri: str) -> str | None:
    """The decoded path below the file's folder. None if the URI leads anywhere else."""
    path = unquote(uri).replace("\\", "/")
    parts = path.split("/")
    # A colon marks a URL's scheme or a Windows drive.
    if not parts[0] or ".." in parts or re.search(r"[:\x00]", path):
        return None
    return "/".join(part for part in parts if part not in ("", "."))
