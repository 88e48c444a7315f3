"""Pictures as people have them: reading one, and finding the object or the drawing in it."""

from pathlib import PurePath

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".heic", ".heif", ".avif", ".gif", ".bmp")


def is_picture(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES
