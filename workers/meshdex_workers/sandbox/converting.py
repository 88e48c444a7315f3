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
    stem = PurePosixPath(model.name).stem + (f"-{mesh.name or body}" if body else "")
    name = re.sub(r"[^\w .()+-]", "_", stem)[:200]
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
            ModelFile(f"body {n}.ply", ply_bytes(mesh), mesh.units or ""),
        )
        for n, mesh in numbered
    ]
