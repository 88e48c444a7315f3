"""The table of descriptors. A new one is a file beside this and a line here."""

from meshdex_shapes.descriptors import (
    d2,
    deep,
    depth_buffer,
    features,
    gauges,
    identity,
    moments,
    octree,
    shortlist,
    signature,
    silhouette,
    sphere_projection,
)
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.pieces import PAIRS, SURFELS

DESCRIPTORS: dict[str, Descriptor] = {
    descriptor.name: descriptor
    for descriptor in (
        signature.DESCRIPTOR,
        shortlist.DESCRIPTOR,
        moments.DESCRIPTOR,
        d2.DESCRIPTOR,
        sphere_projection.DESCRIPTOR,
        octree.DESCRIPTOR,
        silhouette.DESCRIPTOR,
        depth_buffer.DESCRIPTOR,
        gauges.DESCRIPTOR,
        identity.DESCRIPTOR,
        features.DESCRIPTOR,
        PAIRS,
        SURFELS,
        *deep.ALL,
    )
}


def descriptors_on(queue: str) -> list[Descriptor]:
    return [descriptor for descriptor in DESCRIPTORS.values() if descriptor.queue == queue]
