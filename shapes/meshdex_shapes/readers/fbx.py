"""FBX, binary and ASCII, through ufbx. Numbers stand as they are: exporters disagree on units."""

import struct

import numpy as np
import ufbx

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.polygons import triangulated
from meshdex_shapes.readers.scene import Node, Scene, Surface, Transforms, from_graph, surface_of
from meshdex_shapes.readers.text import as_utf8

_BINARY_MAGIC = b"Kaydara FBX Binary"
_FIRST_RECORD = 27
_WIDE_VERSION = 7500  # from here on, offsets have 64 bits
_ITEM_BYTES = {b"d": 8, b"l": 8, b"f": 4, b"i": 4, b"b": 1, b"c": 1}
_ROOT = -1


def read(content: bytes) -> Scene:
    if content.startswith(_BINARY_MAGIC):
        _check_records(content)
    else:
        content = _ascii_text(content)
    try:
        document = ufbx.load_memory(
            content,
            file_format=ufbx.FileFormat.FBX,
            load_external_files=False,
            ignore_animation=True,
            ignore_embedded=True,
            skip_skin_vertices=True,
            skip_mesh_parts=True,
            index_error_handling=ufbx.IndexErrorHandling.ABORT_LOADING,
            node_depth_limit=limits.MAX_NESTING,
        )
    except ufbx.NodeDepthLimitError as error:
        raise MeshError(f"too large: over {limits.MAX_NESTING} levels of nesting") from error
    except ufbx.UfbxError as error:
        raise MeshError(f"is cut short, damaged or not an FBX file ({error})") from error
    with document:
        if len(document.nurbs_surfaces):
            raise MeshError("has NURBS surfaces: convert them to polygons before exporting")
        meshes = list(document.meshes)

        def describe(index: int) -> Node[int]:
            if index != _ROOT:
                return Node(_surface(meshes[index]))
            placed = [(place, mesh) for place, mesh in enumerate(meshes) if len(mesh.instances)]
            return Node(children=[(place, _world_transforms(mesh)) for place, mesh in placed])

        return from_graph(_ROOT, describe)


def _surface(mesh: ufbx.Mesh) -> Surface:
    limits.check_count(mesh.num_triangles, limits.MAX_TRIANGLES, "triangles")
    # Copies, since ufbx frees its memory with the document.
    vertices = np.array(mesh.vertices, np.float64).reshape(-1, 3)
    sizes = np.array(mesh.faces, np.int64).reshape(-1, 2)[:, 1]
    corners = np.fromiter(mesh.vertex_indices, np.int64, len(mesh.vertex_indices))
    return surface_of(vertices, triangulated(vertices, corners, sizes))


def _world_transforms(mesh: ufbx.Mesh) -> Transforms:
    columns = np.array([node.geometry_to_world for node in mesh.instances])
    matrices = np.tile(np.eye(4), (len(columns), 1, 1))
    matrices[:, :3] = columns.transpose(0, 2, 1)
    return matrices


def _ascii_text(content: bytes) -> bytes:
    # A comment runs to a line feed, so a file with CR alone would be one comment.
    text = as_utf8(content).rstrip(b"\0\x1a").replace(b"\r", b"\n")
    if b"Objects:" in text and not text[text.rfind(b"{") :].count(b"}"):
        raise MeshError("is cut short (truncated): it ends inside a block")
    return text


def _check_records(content: bytes) -> None:
    """Add up what the compressed arrays unpack to: ufbx's binding takes no memory limit."""
    budget = limits.ExpansionBudget(len(content))
    order = ">" if content[22:23] == b"\1" else "<"
    at = _FIRST_RECORD
    try:
        is_wide = struct.unpack_from(order + "I", content, 23)[0] >= _WIDE_VERSION
        record = struct.Struct(order + ("QQQB" if is_wide else "IIIB"))
        top_level_end = 0
        for _ in range(limits.MAX_ELEMENTS):
            end, _, property_bytes, name_bytes = record.unpack_from(content, at)
            if at >= top_level_end:
                if end == 0:
                    return
                top_level_end = end
            at += record.size + name_bytes
            next_record = at + property_bytes
            while at < next_record and (width := _ITEM_BYTES.get(content[at : at + 1])):
                count, _, stored_bytes = struct.unpack_from(order + "III", content, at + 1)
                budget.spend(count * width)
                at += 13 + stored_bytes
            at = next_record
    except (struct.error, OverflowError):
        raise MeshError("is cut short (truncated): it ends inside a record") from None
    limits.check_count(limits.MAX_ELEMENTS + 1, limits.MAX_ELEMENTS, "records or more")
