"""The paths by which one USD layer names others. OpenUSD is not needed, and is not asked."""

import json
import posixpath
import re
import struct

from meshdex_shapes import limits

BINARY_MAGIC = b"PXR-USDC"
LAYER_SUFFIXES = (".usd", ".usda", ".usdc")
USD_SUFFIXES = (*LAYER_SUFFIXES, ".usdz")

# An asset path stands between two @ in a text layer, and two zero bytes in a binary one.
_USD_FILE = re.compile(r"[@\0]([^@\0\n]+?\.usd[acz]?)(?=[@\0\[])", re.IGNORECASE)
_INTO_PACKAGE = re.compile(r"(?<=\.usdz)\[", re.IGNORECASE)
_PACKAGE_ROOT = re.compile(r"(?:.*\.usdz/)?", re.IGNORECASE)
_SECTION = struct.Struct("<16sQQ")  # its name, start and size
_FIRST_COMPRESSED_VERSION = bytes([0, 4])


def candidates(asset: str, referrer: str) -> list[str]:
    """Where the layer at the path `referrer` may mean by an asset path, the likeliest first.

    Paths start at the top layer's folder, and a package counts as a folder: `a.usdz[b.usd]`
    becomes `a.usdz/b.usd`. A path that is not in the referrer's folder is sought at the top of its
    package, unless it starts with a dot.
    """
    asset, depth = _INTO_PACKAGE.subn("/", asset.replace("\\", "/"))
    asset = asset.removesuffix("]" * depth)
    folders = [posixpath.dirname(referrer)]
    if not asset.startswith(("./", "../")):
        folders += _PACKAGE_ROOT.findall(referrer)[:1]
    return list(dict.fromkeys(posixpath.normpath(posixpath.join(each, asset)) for each in folders))


def named_files(path: str, content: bytes) -> list[str]:
    """The paths of all USD files that the layer at `path` mentions, whether or not it uses them."""
    if content.startswith(b"PK"):  # a package holds all that it needs
        return []
    if content.startswith(BINARY_MAGIC):
        text = "\0" + _tokens(content).decode(errors="replace")
    else:
        text = content.decode(json.detect_encoding(content), "replace")
    files = dict.fromkeys(match[1] for match in _USD_FILE.finditer(text))
    return [each for file in files for each in candidates(file, path)]


def _tokens(crate: bytes) -> bytes:
    """Every string of a binary layer, with a zero byte after each. Empty if the file is damaged."""
    import lz4.block

    try:
        (contents,) = struct.unpack_from("<Q", crate, 16)
        name, start, size = _SECTION.unpack_from(crate, contents + 8)
        if not name.startswith(b"TOKENS\0"):
            return b""
        if crate[8:10] < _FIRST_COMPRESSED_VERSION:
            return crate[start + 16 : start + size]
        _, length, packed = struct.unpack_from("<QQQ", crate, start)
        if length > limits.ExpansionBudget(len(crate)).limit:
            return b""
        # The first byte counts the blocks of a table that is too long for one, at 2 GB.
        return lz4.block.decompress(crate[start + 24 :][1:packed], length)
    except struct.error, OverflowError, lz4.block.LZ4BlockError:
        return b""
