"""The learned method: SigLIP puts rendered views of a shape, pictures and words in one space.

Every module here imports without the extra `deep`, which is needed only to run the model.
"""

import re

DEFAULT_MODEL = "google/siglip-base-patch16-224"


def digest_of(pinned: str) -> str:
    """What identifies the weights in "NAME_OR_FOLDER@DIGEST", wherever they are kept."""
    return pinned.rpartition("@")[2]


def is_retired(pinned: str) -> bool:
    """Whether it is the network of release 0.1, whose digests had 12 digits where ours have 16."""
    return bool(re.fullmatch("[0-9a-f]{12}", digest_of(pinned)))


def why_no_deep(pinned: str) -> str:
    """The message for a collection that has no network, or a retired one."""
    if pinned:
        return (
            "this collection's deep method uses a retired network: "
            "run `meshdex reindex`, or in Python call its `reindex()`"
        )
    return (
        "this search needs the method deep, which is not on for this collection: "
        "run `meshdex reindex --deep`, or in Python call its `reindex(deep=True)`"
    )
