"""Writes a model, such as one body of an assembly, as a file of its own. It runs in the sandbox."""

import re
from pathlib import PurePosixPath

from meshdex_shapes.errors import InputError
from meshdex_workers.sandbox.model_inputs import Model, ModelFile


def convert(model: Model, format: str) -> ModelFile:
    from meshdex_shapes.geometry.writing import WRITERS

    format = format.lower().lstrip(".")
    if format not in WRITERS:
        raise InputError(f"a mesh is written as {', '.join(WRITERS)}, and not {format[:20]!r}")
    mesh, body = model.load(), getattr(model, "body", 0)
    stem = PurePosixPath(model.name).stem + (f"-{mesh.name or body}" if body else "")
    name = re.sub(r"[^\w .()+-]", "_", stem)[:200]
    return ModelFile(f"{name}.{format}", WRITERS[format](mesh), mesh.units or "")
