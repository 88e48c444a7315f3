"""Rules out footprints by their keys alone, before any site is looked at.

Two sites of a template are *linked* if the footprint has a pair that they could be laid on. Sites
that match are all linked with each other, so a link that lies in too few triangles is of no use.
`links` holds each site's set of linked sites. It is empty if the template is too large for sets.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.footprints.pair_keys import Wanted
from meshdex_shapes.footprints.sites import Indices
from meshdex_shapes.footprints.templates import Template
from meshdex_shapes.kernels.jit import scan_kernel


@scan_kernel
def link_sites(
    template: Template, wanted: Wanted, keys: NDArray[np.int32], needed: int, links: Indices
) -> int:
    """Fill in the links that may be in a match of `needed` sites. Returns a bound on any match."""
    if not len(links):
        return len(template.sites)
    for site in range(len(links)):
        links[site] = 0
    for key in keys:
        row = wanted.rows[key]
        if row:
            for site in range(len(links)):
                links[site] |= wanted.links[row, site]
    most = _most_between(template, links)
    if most >= needed:
        while _cut_weak_links(template, links, needed):
            pass
        most = max(needed - 1, _most_between(template, links))
    return most


@scan_kernel
def most_with(pair: Any, links: Indices) -> int:
    """The most sites that can match if a pair of the template is the anchors."""
    if not len(links):
        return pair["room"]
    is_linked = links[pair["first"]] >> pair["second"] & 1
    return is_linked * (2 + _size(linked_between(pair, links)))


@scan_kernel
def linked_between(pair: Any, links: Indices) -> int:
    """The set of sites that lie between a pair's two, and are linked with both."""
    return links[pair["first"]] & links[pair["second"]] & pair["between"]


@scan_kernel
def first_of(sites: int) -> int:
    return _size((sites & -sites) - 1)


@scan_kernel
def _most_between(template: Template, links: Indices) -> int:
    most = 0
    for row in range(len(template.pairs)):
        most = max(most, most_with(template.pairs[row], links))
    return most


@scan_kernel
def _cut_weak_links(template: Template, links: Indices, needed: int) -> bool:
    cut = 0
    for row in range(len(template.pairs)):
        first, second = template.pairs[row]["first"], template.pairs[row]["second"]
        is_weak = links[first] >> second & (2 + _size(links[first] & links[second]) < needed)
        links[first] ^= is_weak << second
        links[second] ^= is_weak << first
        cut |= is_weak
    return cut != 0


@scan_kernel
def _size(sites: int) -> int:
    """The count of set bits. LLVM knows this loop, and makes one instruction of it."""
    size = 0
    while sites:
        sites &= sites - 1
        size += 1
    return size
