"""One process's searchable copy of a collection. All of it is derived from the catalog."""

SNAPSHOT_FROM = 5000  # a smaller index is built from the catalog as fast as it is read
