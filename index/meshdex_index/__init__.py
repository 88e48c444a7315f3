"""The catalog, the file store, the indexes, search and quality measures."""
