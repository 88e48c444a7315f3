"""What one model file may cost. docs/formats.md explains each limit."""

from meshdex_shapes.errors import MeshError

MAX_FILE_BYTES = 2_000_000_000
MAX_TRIANGLES = 30_000_000  # after instances are counted
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_INSTANCES = 1_000_000  # placed copies of all of a scene's nodes together
MAX_NESTING = 200
MAX_SIDE_FILES = 10_000  # the buffers of a .gltf file, or the layers of a USD file
MAX_ELEMENTS = 3_000_000  # of an XML, JSON, VRML or FBX document, lists of numbers aside
MAX_EXPANDED_BYTES = 2_000_000_000  # all that is unpacked from one 3MF, glTF, FBX or VRML file
MAX_EXPANSION_RATIO = 200
FREE_EXPANSION_BYTES = 64_000_000  # below this the ratio does not matter
MAX_PARSE_SECONDS = 300


def check_count(count: int, limit: int, what: str) -> None:
    """Refuse a file that has, or says that it has, more than `limit` of something."""
    if count > limit:
        raise MeshError(f"too large: {count:,} {what}, and the limit is {limit:,}")


class ExpansionBudget:
    """What may still be unpacked from one file."""

    def __init__(self, packed_bytes: int) -> None:
        by_ratio = max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * packed_bytes)
        self.limit = min(MAX_EXPANDED_BYTES, by_ratio)
        self._spent = 0

    def spend(self, size: int) -> None:
        """Call before unpacking so many bytes."""
        self._spent += max(size, 0)
        check_count(self._spent, self.limit, "bytes once expanded")
