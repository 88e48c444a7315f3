"""Turns a shape to face the way that a like one does. It is quick, and good enough for the eye."""

from meshdex_shapes.comparison import starts
from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.prepared import prepare
from meshdex_shapes.kernels.vec3 import affine, transform_points
from meshdex_shapes.mesh import Mesh

_PROBES, _STARTS, _ROUNDS = 64, 4, 12
# A shape stays as it is unless a turn fits clearly better: two chairs should both stay upright.
_LEAST_GAIN, _NOTICEABLE = 1.5, 0.003


def turn_like(mesh: Mesh, reference: Mesh) -> Mesh | None:
    """`mesh` turned and scaled onto `reference`, never mirrored. None if it faces that way now."""
    fixed, moving = prepare(reference), prepare(mesh)
    scale = fixed.spread / moving.spread
    unturned = affine(scale * fixed.to_frame[:3, :3] @ moving.from_frame[:3, :3])
    turns = starts.widespread(starts.free_axes(fixed, moving), 1, scale)
    probing = Probing(fixed, moving, fixed.samples(_PROBES), moving.samples(_PROBES))
    likeliest = probing.misfits(turns, 2.0).argsort()[:_STARTS]
    placements, misfits = probing.refine(turns[likeliest], True, _ROUNDS)
    placement, misfit = placements[misfits.argmin()], misfits.min()
    [as_it_is] = probing.misfits(unturned[None])
    if as_it_is <= _LEAST_GAIN * misfit + _NOTICEABLE * fixed.size:
        return None
    transform = fixed.from_frame @ placement @ moving.to_frame
    return Mesh(transform_points(transform, mesh.vertices), mesh.faces)
