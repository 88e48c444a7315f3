"""Finds the models in files, folder trees, archives, manifests and URLs."""

from meshdex_workers.sources.scanning import load_file, locate, scan
from meshdex_workers.sources.values import Rejected, Skipped, Source

__all__ = ["Rejected", "Skipped", "Source", "load_file", "locate", "scan"]
