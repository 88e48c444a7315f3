"""What a file holds besides a shape: the other files that it names, colours, or settings."""

import posixpath
import re
from urllib.parse import unquote

from meshdex.sources.locations import folders_above
from meshdex.sources.names import printable
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import usd_paths
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.packing import BoundedZip

_QUOTED = r"""["<>@]([^"<>@\n]{1,300}\.[A-Za-z3]\w{0,5})(?=["<>@])"""
_NAMING = {
    ".obj": r"mtllib[ \t]+(.+)",
    ".mtl": r"(?:map_\w+|bump|disp|norm)[ \t]+(?:-.*[ \t])?(.+)",
    **dict.fromkeys((".step", ".stp"), r"DOCUMENT_FILE\s*\(\s*'([^']+)'"),
    **dict.fromkeys((".gltf", ".dae", ".wrl", ".vrml", ".x3d", *usd_paths.LAYER_SUFFIXES), _QUOTED),
    **dict.fromkeys((".scad", ".urdf", ".xacro", ".sdf"), _QUOTED),
}
# For each format that may hold a bare mesh, the signs that a file of it holds more.
_EXTRAS = {
    ".stl": rb"(?s)\A.{0,74}COLOR=",
    ".off": rb"\A(?!OFF)|\n3(?: +\S+){6}",
    ".obj": rb"(?m)^(?:mtllib|usemtl|vt|v(?:[ \t]+\S+){5})[ \t]",
    ".ply": rb"property \w+ (?!n?[xyz]\s|\w+ \w+ vertex_ind)",
    ".3mf": rb"\bpid=|<\w+:\w",
}
_BARE_3MF = {"[content_types].xml", "_rels/.rels", "3d/3dmodel.model"}


def may_name_files(location: str) -> bool:
    return suffix_of(location) in _NAMING


def named_files(location: str, content: bytes) -> list[str]:
    """Where the files would lie that a model, a material or a script names. Not all may exist."""
    suffix, folder = suffix_of(location), posixpath.dirname(location)
    names = re.findall(_NAMING[suffix], content.decode(errors="surrogateescape"))
    if suffix in usd_paths.LAYER_SUFFIXES:
        names += usd_paths.named_files("", content)
    places = []
    for name in dict.fromkeys([*names, *map(unquote, names)]):
        path, starts = printable(name.strip().replace("\\", "/")), [folder]
        if in_package := re.match(r"(?:package|model)://[^/]+/(.+)", path):
            # A robot's package is one of the folders above.
            path, starts = in_package[1], folders_above(location)
        places += [posixpath.normpath(posixpath.join(start, path)) for start in starts]
    return places


def is_bare_mesh(name: str, content: bytes) -> bool:
    """Whether a file holds nothing but triangles, so that another of its shape can replace it."""
    suffix = suffix_of(name)
    if suffix == ".3mf":
        try:
            package = BoundedZip(content)
            if {entry.filename.lower() for entry in package.entries} - _BARE_3MF:
                return False
            content = b"".join(map(package.read, package.entries))
        except MeshError:
            return False
    return suffix in _EXTRAS and not re.search(_EXTRAS[suffix], content)
