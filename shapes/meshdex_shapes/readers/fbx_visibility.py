"""The models of an FBX file that are no part of what it shows."""

import re

from meshdex_shapes.readers.fbx_records import Record

# Game engines go by name: Unreal's collision hulls and Godot's, and Unity's levels of detail.
_COLLISION_HULL = re.compile(r"(?:UCX|UBX|UCP|USP|MCDCX)_.*|.*-(?:conv)?colonly")
_LEVEL_OF_DETAIL = re.compile(r"(.*)_LOD(\d{1,3})", re.IGNORECASE)


def unseen_models(
    models: list[Record], parents: dict[Record, Record], with_mesh: set[Record]
) -> set[Record]:
    """Hidden models, collision hulls and coarser levels of detail, unless there is nothing else.

    `models` has each parent before its children.
    """
    hidden: set[Record] = set()
    for model in models:
        properties = model.properties()
        inherits = properties.get(b"Visibility Inheritance", [1])[-1]
        is_shown = all(properties.get(name, [1])[-1] for name in (b"Visibility", b"Show"))
        if not is_shown or (inherits and parents.get(model) in hidden):
            hidden.add(model)
    if with_mesh <= hidden:
        hidden.clear()
    hulls = {model for model in with_mesh if _COLLISION_HULL.fullmatch(model.label())}
    if with_mesh <= hidden | hulls:
        hulls.clear()

    unseen = hidden | hulls
    levels = {model: _level(model.label()) for model in models if model not in unseen}
    finest: dict[str, int] = {}
    for model, (stem, level) in levels.items():
        if level or model in with_mesh or stem != model.label():  # not a mere group of levels
            finest[stem] = min(level, finest.get(stem, level))
    coarse: set[Record] = set()
    for model, (stem, level) in levels.items():
        if level > finest.get(stem, level) or parents.get(model) in coarse:
            coarse.add(model)
    return unseen | coarse


def _level(name: str) -> tuple[str, int]:
    """The name without its level of detail, and that level."""
    match = _LEVEL_OF_DETAIL.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, 0)
