"""The learned method: a frozen vision transformer looks at rendered views of a shape.

Every module here imports without the extra `deep`, which is needed only to run the model.
"""

DEFAULT_MODEL = "facebook/dinov2-small"


def digest_of(pinned: str) -> str:
    """What identifies the weights in "NAME_OR_FOLDER@DIGEST", wherever they are kept."""
    return pinned.rpartition("@")[2]
