"""The Python API, for a database in this process or on a server."""
