"""Pictures as people have them: reading one, and finding the object or the drawing in it."""

from dataclasses import dataclass, field
from pathlib import PurePath

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".heic", ".heif", ".avif", ".gif", ".bmp")


@dataclass(frozen=True)
class Picture:
    """A picture's file as a query. `box` is the part that counts, as `read_picture` takes it."""

    name: str
    content: bytes = field(repr=False)
    box: tuple[float, ...] = ()


def is_picture(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES
