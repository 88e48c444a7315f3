"""One process's searchable copy of a collection. All of it is derived from the catalog."""
