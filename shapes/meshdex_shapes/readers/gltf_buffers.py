from meshdex_shapes.readers.side_files import from_download

__all__ = ["from_download"]
