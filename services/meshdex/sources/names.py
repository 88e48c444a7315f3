"""What a file's name says about it, and how names become ids."""

import contextlib
import re
import unicodedata
from enum import Enum, auto

from meshdex_shapes.readers.clouds import CLOUD_FORMATS
from meshdex_shapes.readers.formats import FORMATS, UNSUPPORTED, export_advice, suffix_of
from meshdex_shapes.readers.usd_paths import USD_SUFFIXES


class Role(Enum):
    MODEL = auto()
    ZIP = auto()
    TAR = auto()
    SEVEN_ZIP_OR_RAR = auto()
    MANIFEST = auto()
    BUFFER = auto()
    UNSUPPORTED = auto()
    OTHER = auto()


ARCHIVES = (Role.ZIP, Role.TAR, Role.SEVEN_ZIP_OR_RAR)
TIDY_RECORDS = ".meshdex-tidy"  # marks a folder to which copies were moved aside

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ENDINGS = {
    Role.ZIP: (".zip",),
    Role.TAR: (".tar", ".tgz", ".tbz2", ".txz", ".tzst", *(f".tar{end}" for end in _COMPRESSED)),
    Role.SEVEN_ZIP_OR_RAR: (".7z", ".rar"),
    Role.MANIFEST: (".csv", ".tsv", ".jsonl", ".ndjson"),
    Role.BUFFER: (".bin", ".glbin", ".glbuf"),
}
_CLUTTER_NAMES = {
    *(".git", ".hg", ".svn", "@eaDir"),
    *("$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information"),
    *("__MACOSX", ".Trashes", ".Spotlight-V100", ".fseventsd", ".TemporaryItems"),
    ".DocumentRevisions-V100",
}
_CLUTTER_STARTS = ("._", "~$", ".Trash-")
# Control characters, and the surrogates that stand for bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def role_of(name: str) -> Role:
    if suffix_of(name) in FORMATS:
        return Role.MODEL
    for role, endings in _ENDINGS.items():
        if name.lower().endswith(endings):
            return role
    return Role.UNSUPPORTED if _advice(name) else Role.OTHER


def may_be_side_file(name: str) -> bool:
    """Whether a .gltf or USD file may need a file of this name."""
    return role_of(name) is Role.BUFFER or suffix_of(name) in USD_SUFFIXES


def is_clutter(path: str) -> bool:
    """Whether a relative path belongs to version control, a bin or the operating system."""
    return any(
        part in _CLUTTER_NAMES or part.startswith(_CLUTTER_STARTS) for part in path.split("/")
    )


def why_unsupported(name: str) -> str:
    """Why a file with this name is not read as a model, and what to do instead."""
    if advice := _advice(name):
        return advice
    if suffix_of(name) in (".xlsx", ".xls", ".ods"):
        return "workbooks are not read: save a manifest as CSV UTF-8"
    return f"not a model by its name, which must end in one of {', '.join(sorted(FORMATS))}"


def _advice(name: str) -> str | None:
    ending = suffix_of(name)
    if ending in UNSUPPORTED and ending in CLOUD_FORMATS:
        return f"a point cloud can only be a query: to store it, export {UNSUPPORTED[ending]}"
    if ending in UNSUPPORTED:
        return export_advice(ending)
    if ending in _COMPRESSED and suffix_of(name[: -len(ending)]) in FORMATS:
        return f"single {ending} files are not read: unpack it, or pack it as zip or tar"
    return None


def printable(name: str) -> str:
    """The name with control characters and undecodable bytes written as %XX."""
    if not name.isascii():  # Names are UTF-8 whatever the locale took them for.
        with contextlib.suppress(UnicodeEncodeError):  # Windows allows any lone surrogate.
            name = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return _UNPRINTABLE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


def as_id(name: str) -> str:
    # NFC comes last, as an accent may combine with the letter that ends an escape.
    return unicodedata.normalize("NFC", printable(name))


def spellings(path: str) -> list[str]:
    """The ways in which a path that was typed on another system may be spelled on this one."""
    slashed = path.replace("\\", "/")
    forms = (unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    return list(dict.fromkeys((path, *forms)))
