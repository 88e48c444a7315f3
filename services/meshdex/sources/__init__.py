"""Finds the models in files, folder trees, archives, manifests and URLs."""

from meshdex.sources.scanning import load_file, load_picture, locate, scan
from meshdex.sources.uploads import scan_upload, sort_uploads
from meshdex.sources.values import Rejected, Skipped, Source

__all__ = [
    "Rejected",
    "Skipped",
    "Source",
    "load_file",
    "load_picture",
    "locate",
    "scan",
    "scan_upload",
    "sort_uploads",
]
