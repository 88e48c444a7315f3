"""Chooses a file's reader, and recognises what is saved under a model's name by mistake."""

import codecs
import re

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.formats import FORMATS, UNSUPPORTED, Format, export_advice, suffix_of
from meshdex_shapes.readers.side_files import packed_suffix

_HEAD_BYTES = 1024

# What a file's first bytes prove it to be: a format's suffix, or a key of _NOT_MODELS.
_SIGNATURES = re.compile(
    rb"""(?P<sidecar>\x00\x05\x16\x07)
    | (?P<glb>glTF[\x01\x02]\x00\x00\x00)
    | (?P<fbx>Kaydara\ FBX\ Binary)
    | (?P<zip>PK\x03\x04)
    | (?P<gzip>\x1f\x8b\x08)
    | (?P<lfs>version\ https://git-lfs)
    | (?P<wrl>\#VRML\ V)
    | \s*+(?: (?P<ply>ply\s++(?:format|comment)\s)
            | (?P<step>ISO-10303-21;)
            | (?P<html>(?:<\?xml[^>]*+>\s*+)?(?:<!--.*?-->\s*+)*+<(?i:!doctype\ html|html|head))
            | (?P<stl>solid[^\r\n]*+\s++facet\s)
            | (?:\#[^\r\n]*+\s*+)*+
              (?: (?P<off>C?N?OFF\s*+(?:\#[^\r\n]*+\s*+)*+\d++\s++\d)
                | (?P<obj>(?:(?:mtllib|[og])\s[^\r\n]*+\s*+)*+v\s++[-\d.]++\s)))""",
    re.VERBOSE | re.DOTALL,
)
_NOT_MODELS = {
    "sidecar": "is a macOS AppleDouble sidecar (a resource fork), not a model",
    "lfs": "is a Git LFS pointer, not the model: run `git lfs pull`",
    "html": "is a web page (HTML), not a model: download it again",
    "zip": "is a zip archive, not a model: unpack it, or name it .zip or .3mf",
    "gzip": "is compressed with gzip: unpack it first",
}


def format_of(name: str, content: bytes) -> Format:
    """The format that the first bytes prove, or else the one that the suffix names."""
    suffix = suffix_of(name)
    if suffix in UNSUPPORTED:
        raise MeshError(export_advice(suffix))
    if suffix not in FORMATS:
        raise MeshError(f"unsupported format: the name must end in one of {', '.join(FORMATS)}")
    named = FORMATS[suffix]
    if len(content) < _HEAD_BYTES and not content.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
        raise MeshError("is empty")
    if packed := packed_suffix(content):
        return FORMATS[packed]
    if suffix == ".stl" and len(content) == 84 + 50 * int.from_bytes(content[80:84], "little"):
        return named  # a binary STL, whose header may say anything
    match = _SIGNATURES.match(content[:_HEAD_BYTES].removeprefix(codecs.BOM_UTF8))
    kind = match.lastgroup if match else None
    if kind is None or kind in named.packings:
        return named
    if kind in _NOT_MODELS:
        raise MeshError(_NOT_MODELS[kind])
    return FORMATS[f".{kind}"]
