"""The part of an evaluation that reads meshes, and so runs inside the sandbox."""

import contextlib
import time
from collections.abc import Sequence

import numpy as np

from meshdex_shapes.descriptors.describe import Description, describe_with
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.perturb import PERTURBATIONS
from meshdex_workers.sandbox.model_inputs import StoredModel


def describe_copies(
    model: StoredModel,
    seed: tuple[int, int],
    descriptors: Sequence[Descriptor],
    renderer: str,
    network: str,
) -> dict[str, Description]:
    mesh, rng = model.load(), np.random.default_rng(seed)
    copies = {}
    for kind, alter in PERTURBATIONS.items():
        with contextlib.suppress(MeshError):  # too small a mesh to cut or decimate
            copies[kind] = describe_with(alter(mesh, rng), descriptors, renderer, network)
    return copies


def time_descriptors(
    model: StoredModel, descriptors: Sequence[Descriptor], renderer: str, network: str
) -> dict[str, tuple[int, float]]:
    """Each descriptor's bytes, and its seconds with the pose, samples and views that it needs."""
    mesh = model.load()
    describe_with(mesh, descriptors, renderer, network)  # loads the kernels
    costs = {}
    for descriptor in descriptors:
        began = time.perf_counter()
        array = describe_with(mesh, [descriptor], renderer, network).arrays[descriptor.name]
        costs[descriptor.name] = array.nbytes, time.perf_counter() - began
    return costs
