"""Packs a model and the files beside it that it needs into one zip, so that they travel together.

Side files are a .gltf file's buffers and a USD file's other layers. Each keeps its own bytes. The
model comes first, and is stored without its name, so that renaming it leaves the content as it is.
"""

import io
import json
import re
import zipfile
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import usd_paths
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.packing import BoundedZip


@dataclass(frozen=True)
class _Kind:
    """A format that has side files.

    Attributes:
        nameless: what the model is called in the zip.
        comment: the zip's comment, by which it is known.
        named_files: the paths of the side files that a file names, given its path and content.
        needs_all: whether to refuse a model that lacks one. Otherwise its reader decides.
    """

    nameless: str
    comment: bytes
    named_files: Callable[[str, bytes], list[str]]
    needs_all: bool


def _buffers(path: str, content: bytes) -> list[str]:
    if path != _GLTF.nameless:
        return []
    try:
        # As lenient as the reader: names may be in any code page, and padding may follow.
        text = content.decode(json.detect_encoding(content), "replace").lstrip()
        document = json.JSONDecoder(strict=False).raw_decode(text)[0]
        return [unquote(buffer["uri"]) for buffer in document["buffers"] if _is_external(buffer)]
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return []  # the reader will say what is wrong with it


def _is_external(buffer: dict) -> bool:
    # The uncompressed twin of a meshopt buffer is not read, and is often not shipped.
    is_twin = any(entry.get("fallback") for entry in buffer.get("extensions", {}).values())
    return not is_twin and not buffer.get("uri", "data:").startswith("data:")


_GLTF = _Kind(".gltf", b"A glTF file and its buffers, packed by meshdex", _buffers, True)
_USD = _Kind(".usd", b"A USD file and its layers, packed by meshdex", usd_paths.named_files, False)
_KINDS = {".gltf": _GLTF} | dict.fromkeys(usd_paths.LAYER_SUFFIXES, _USD)


def may_have_side_files(name: str) -> bool:
    return suffix_of(name) in _KINDS


def self_contained(name: str, content: bytes, read_side_file: Callable[[str], bytes]) -> bytes:
    """A model packed with its side files, or as it is if it has none.

    `read_side_file` gets a path below the model's folder, and raises OSError for a file that it
    cannot give. Raises MeshError for such a buffer, and for one that lies anywhere else.
    """
    if not (kind := _KINDS.get(suffix_of(name))):
        return content
    files, size = {kind.nameless: content}, len(content)
    waiting, tried = deque(kind.named_files(kind.nameless, content)), {kind.nameless}
    while waiting:
        path = path_below(named := waiting.popleft())
        if path is None and kind.needs_all:
            raise MeshError(
                f"{name}: its buffer {named[:200]!r} is a URL or lies outside the file's "
                "folder: export it as .glb"
            )
        if path is None or path in tried:
            continue
        tried.add(path)
        try:
            files[path] = read_side_file(path)
        except OSError as error:
            if kind.needs_all:
                cause = f"is missing or unreadable ({error.strerror or error})"
                raise MeshError(f"{name}: its buffer {path!r} {cause}") from error
        else:
            size += len(files[path])
            waiting += kind.named_files(path, files[path])
        if size > limits.MAX_FILE_BYTES or len(tried) > limits.MAX_SIDE_FILES:
            raise MeshError(
                f"{name}: too large: with the files that it refers to, it passes the limit of "
                f"{limits.MAX_FILE_BYTES:,} bytes or {limits.MAX_SIDE_FILES:,} files"
            )
    return _pack(kind, files) if len(files) > 1 else content


def path_below(path: str) -> str | None:
    """The plain spelling of a path below a model's folder. None if it leads anywhere else."""
    parts = path.replace("\\", "/").split("/")
    # A colon marks a URL's scheme or a Windows drive.
    if not parts[0] or ".." in parts or re.search(r"[:\x00]", path):
        return None
    return "/".join(part for part in parts if part not in ("", "."))


def packed_suffix(content: bytes) -> str | None:
    """The suffix of the format of a packed model. None for any other content."""
    kinds = (_GLTF, _USD) if content.startswith(b"PK") else ()
    return next((kind.nameless for kind in kinds if content.endswith(kind.comment)), None)


def unpack(content: bytes) -> tuple[bytes, dict[str, bytes]]:
    """A packed model's own bytes, and its side files by their paths."""
    archive = BoundedZip(content)
    model, *others = archive.entries
    return archive.read(model), {entry.filename: archive.read(entry) for entry in others}


def as_download(name: str, content: bytes) -> tuple[str, bytes]:
    """A packed model as a zip that any program can open; any other file as it is."""
    if not (suffix := packed_suffix(content)):
        return name, content
    model, others = unpack(content)
    return f"{name}.zip", _pack(_KINDS[suffix], {re.split(r"[/\\]", name)[-1]: model} | others)


def from_download(name: str, content: bytes) -> tuple[str, bytes]:
    """Undoes `as_download`."""
    stem, suffix = name[: -len(".zip")], packed_suffix(content)
    if not (suffix and suffix_of(name) == ".zip" and may_have_side_files(stem)):
        return name, content
    model, others = unpack(content)
    return stem, _pack(_KINDS[suffix], {suffix: model} | others)


def _pack(kind: _Kind, files: Mapping[str, bytes]) -> bytes:
    """The same bytes at any time and on any system."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = kind.comment
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
            archive.writestr(entry, content)
    return packed.getvalue()
