"""The part of an evaluation that reads meshes, and so runs inside the sandbox."""

import contextlib
import time

import numpy as np

from meshdex_shapes.describe import Description, describe
from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.errors import MeshError
from meshdex_shapes.perturb import PERTURBATIONS
from meshdex_workers.models import StoredModel


def describe_copies(
    model: StoredModel, seed: tuple[int, int], renderer: str
) -> dict[str, Description]:
    mesh, rng = model.load(), np.random.default_rng(seed)
    copies = {}
    for kind, alter in PERTURBATIONS.items():
        with contextlib.suppress(MeshError):  # too small a mesh to cut or decimate
            copies[kind] = describe(alter(mesh, rng), None, renderer)
    return copies


def time_descriptors(model: StoredModel, renderer: str) -> dict[str, float]:
    """Seconds for each descriptor alone, with the pose, samples and views that it needs."""
    mesh = model.load()
    describe(mesh, None, renderer)  # loads the kernels
    seconds = {}
    for name in DESCRIPTORS:
        began = time.perf_counter()
        describe(mesh, [name], renderer)
        seconds[name] = time.perf_counter() - began
    return seconds
