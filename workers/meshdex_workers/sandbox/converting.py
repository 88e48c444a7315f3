"""Writes models, such as the bodies of an assembly, as files of their own, in the sandbox."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from meshdex_shapes.errors import InputError
from meshdex_workers.sandbox.model_inputs import Model, ModelArrays, ModelFile, StoredModel


@dataclass(frozen=True)
class Body:
    """`number` is as in the body's id, and 0 for a model that is all one body."""

    number: int
    name: str
    quantity: int
    file: ModelFile


def convert(model: Model, format: str) -> ModelFile:
    from meshdex_shapes.geometry.writing import WRITERS

    format = format.lower().lstrip(".")
    if format not in WRITERS:
        raise InputError(f"a mesh is written as {', '.join(WRITERS)}, and not {format[:20]!r}")
    mesh, body = model.load(), getattr(model, "body", 0)
    name = _file_stem(model.name, (mesh.name or body) if body else "")
    return ModelFile(f"{name}.{format}", WRITERS[format](mesh), mesh.units or "")


def split(model: Model) -> list[Body]:
    """The distinct bodies, as `add` with `parts` would store them."""
    from meshdex_shapes.geometry.writing import ply_bytes

    if isinstance(model, ModelArrays) or (isinstance(model, StoredModel) and model.body):
        model = convert(model, "ply")
    whole, *bodies = model.load_with_bodies()
    numbered = list(enumerate(bodies, 1)) or [(0, whole)]
    return [
        Body(
            n,
            mesh.name,
            mesh.quantity,
            ModelFile(
                f"{_file_stem(model.name, n, mesh.name)}.ply", ply_bytes(mesh), mesh.units or ""
            ),
        )
        for n, mesh in numbered
    ]


def _file_stem(name: str, *more: str | int) -> str:
    """A model's name without its suffix, and then `more`, in letters that any file system takes."""
    stem = "-".join(map(str, filter(None, [PurePosixPath(name).stem[:150], *more])))
    return re.sub(r"[^\w .()+-]", "_", stem)[:200]
