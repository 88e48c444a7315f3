"""Turns a shape to face the way that a like one does. It is quick, and good enough for the eye."""

from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.pairing import Placed
from meshdex_shapes.comparison.prepared import prepare
from meshdex_shapes.comparison.starts import Reading, every_start
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import affine, transform_points
from meshdex_shapes.mesh import Mesh

_RESCALED = Reading(1, True)
_UNSEEN = 0.002  # of the size: a misfit that a thumbnail does not show


def turn_like(mesh: Mesh, reference: Mesh) -> Mesh | None:
    """`mesh` turned and scaled onto `reference`, never mirrored. None if it faces that way now."""
    fixed, moving = prepare(reference), prepare(mesh)
    count = TUNING.probes // 2
    probing = Probing(fixed, moving, fixed.samples.thin(count), moving.samples.thin(count), True)
    turned = probing.best(every_start(fixed, moving, _RESCALED))[0]
    unturned = affine(fixed.to_frame[:3, :3] @ moving.from_frame[:3, :3])
    unturned[:3] *= _RESCALED.scale(fixed, moving)
    misfit, as_it_is = (probing.misfits(each[None], count)[0] for each in (turned, unturned))
    # A shape stays as it is unless a turn fits clearly better: two chairs should both stay upright.
    if as_it_is <= TUNING.like_misfits * misfit + _UNSEEN * fixed.size:
        return None
    transform = Placed(fixed, moving, turned).transform
    return Mesh(transform_points(transform, mesh.vertices), mesh.faces)
