"""Turns what Python callers hand in (paths, meshes, bytes) into what the engine takes."""

import os
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, Protocol, cast

from meshdex import sources
from meshdex.messages import ShapeRef
from meshdex_index.metadata import storable
from meshdex_shapes.errors import InputError, MeshError
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.pictures import is_picture
from meshdex_shapes.units import UNITS, millimetres_per
from meshdex_workers.sandbox.model_inputs import ModelFile


class HasArrays(Protocol):
    """A `trimesh.Trimesh`, the result of `meshdex.read`, or the like."""

    @property
    def vertices(self) -> Any: ...
    @property
    def faces(self) -> Any: ...


class Points(Protocol):
    """An (n, 3) array of a scan's points. It can be a query, but cannot be stored."""

    def __array__(self) -> Any: ...


PathLike = str | os.PathLike[str]
ModelLike = PathLike | ModelFile | HasArrays | tuple[Any, Any] | Points


def as_list(values: Any) -> list[Any]:
    """One value, or several, as a list."""
    one = isinstance(values, str | bytes | os.PathLike) or not isinstance(values, Iterable)
    return [values] if one or _is_pair(values) else list(values)


def _is_pair(model: Any) -> bool:
    """Whether this is (vertices, faces), and not two models. In a list, faces must be integers."""
    if not isinstance(model, tuple | list) or len(model) != 2:
        return False
    try:
        corner, face = (rows[0][0] for rows in model)
    except TypeError, LookupError:
        return False
    return isinstance(corner, Real) and isinstance(face, Real if type(model) is tuple else Integral)


def model_file(model: ModelLike, units: str | None = None) -> ModelFile:
    millimetres_per(units)
    if isinstance(model, tuple | list) and len(model) == 2:
        model = SimpleNamespace(vertices=model[0], faces=model[1])
    if isinstance(model, ModelFile):
        return ModelFile(model.name, model.content, units or model.units)
    if isinstance(model, str | os.PathLike):
        return ModelFile(storable(PurePath(model).name), sources.load_file(model), units or "")
    if hasattr(model, "__array__") and not hasattr(model, "faces"):
        return ModelFile("points.ply", _ply(model, None), units or "")
    if not (hasattr(model, "vertices") and hasattr(model, "faces")):
        raise InputError(
            f"a {type(model).__name__} is not a model: give a path, a meshdex.ModelFile, or an "
            "object with vertices and faces"
        )
    declared = getattr(model, "units", None)
    mesh = cast(HasArrays, model)
    content = _ply(mesh.vertices, mesh.faces)
    return ModelFile("mesh.ply", content, declared if declared in UNITS else units or "")


def shape_ref(model: ModelLike | None, shape_id: str | None, units: str | None = None) -> ShapeRef:
    if (model is None) == (shape_id in (None, "")):
        raise InputError("give a model or an id, and not both")
    return ShapeRef(
        "" if shape_id is None else storable(shape_id),
        None if model is None else model_file(model, units),
    )


def names_a_file(text: str) -> bool:
    """Whether text that could be an id or a path is a URL, or the path of a file that exists."""
    return "://" in text or os.path.isfile(text)  # noqa: PTH113


def model_or_id(shape: ModelLike) -> ShapeRef:
    is_id = isinstance(shape, str) and not names_a_file(shape)
    return ShapeRef(id=storable(cast(str, shape))) if is_id else shape_ref(shape, None)


def search_query(
    query: ModelLike | None, shape_id: str | None, text: str | None, units: str | None
) -> dict[str, Any]:
    """The fields of a `SearchRequest` that say what to search with."""
    if text is not None:
        if query is not None or shape_id or not str(text).strip():
            raise InputError("give some words as text, with no model, picture or id beside them")
        return {"text": storable(text)}
    if isinstance(query, str | os.PathLike) and is_picture(os.fspath(query)):
        query = ModelFile(storable(PurePath(query).name), sources.load_picture(query))
    return vars(shape_ref(query, shape_id, units))


def _ply(points: Any, triangles: Any) -> bytes:
    """Arrays travel and are stored as binary PLY, which keeps every bit of them."""
    import numpy as np

    from meshdex_shapes.geometry.writing import ply_bytes

    try:
        vertices, faces = np.asarray(points, "<f8"), np.asarray(triangles)
    except (TypeError, ValueError) as error:
        raise MeshError(
            f"the mesh's vertices and faces must be arrays of numbers: {error}"
        ) from None
    if triangles is None:
        if vertices.shape[1:] != (3,):
            raise MeshError(f"a point cloud must have the shape (n, 3), not {vertices.shape}")
        faces = np.empty((0, 3), int)
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise MeshError("a mesh needs (n, 3) vertices and (m, 3) whole-number faces")
    return ply_bytes(Mesh(vertices, faces.astype(np.int64).clip(-1, len(vertices))))
