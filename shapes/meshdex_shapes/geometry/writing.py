"""Meshes as file contents."""

import io

import numpy as np

from meshdex_shapes.mesh import Mesh

_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def stl_bytes(mesh: Mesh) -> bytes:
    """A binary STL file. The format rounds coordinates to float32 and has no units."""
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    facets = np.zeros(len(corners), _STL_FACET)
    facets["normal"] = normals / np.where(lengths > 0, lengths, 1)
    facets["corners"] = corners
    return b"meshdex".ljust(80) + len(facets).to_bytes(4, "little") + facets.tobytes()


def ply_bytes(mesh: Mesh) -> bytes:
    """A binary PLY file, which keeps every bit of the coordinates."""
    records = np.zeros(len(mesh.faces), [("count", "u1"), ("corners", "<i4", 3)])
    records["count"], records["corners"] = 3, mesh.faces
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(mesh.vertices)}\n"
        "property double x\nproperty double y\nproperty double z\n"
        f"element face {len(records)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return b"".join(
        (header.encode(), np.asarray(mesh.vertices, "<f8").tobytes(), records.tobytes())
    )


def obj_bytes(mesh: Mesh) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, mesh.vertices, "v %.17g %.17g %.17g")
    np.savetxt(text, mesh.faces + 1, "f %d %d %d")
    return text.getvalue()


WRITERS = {"stl": stl_bytes, "ply": ply_bytes, "obj": obj_bytes}
