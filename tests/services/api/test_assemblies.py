import pytest
import trimesh

import meshdex

ROD = trimesh.creation.cylinder(3, 40, sections=24)
PLATE = trimesh.creation.box((60, 40, 4))
WASHER = trimesh.creation.annulus(4, 9, 2, sections=24)


def assembly():
    scene = trimesh.Scene()
    for place, (name, part) in enumerate([("rod", ROD), ("plate", PLATE), ("washer", WASHER)]):
        turn = trimesh.transformations.rotation_matrix(0.7, (1, 2, 3), (300 * place, 0, 0))
        scene.add_geometry(part, name, name, transform=turn)
    moved = trimesh.transformations.translation_matrix((0, 500, 0))
    scene.graph.update("rod 2", matrix=moved, geometry="rod")
    return meshdex.ModelFile("kit.glb", scene.export(file_type="glb"))


def test_the_parts_that_are_stored_are_told_from_the_new_ones(shapes):
    shapes.add(ROD, id="rod", units="m", metadata={"shelf": 1})
    shapes.add(PLATE.copy().apply_scale(1.05), id="larger plate", units="m")
    found = {part.name: part for part in shapes.find_parts(assembly())}
    assert {name: (part.quantity, part.known) for name, part in found.items()} == {
        "rod": (2, True),
        "plate": (1, False),
        "washer": (1, False),
    }
    assert [[(hit.id, hit.verdict) for hit in found[name].hits] for name in sorted(found)] == [
        [("larger plate", "rescaled")],
        [("rod", "same shape")],
        [],
    ]
    assert not any(part.known for part in shapes.find_parts(assembly(), where="shelf!=1"))
    assert [(part.body, part.known) for part in shapes.find_parts(ROD, units="m")] == [(0, True)]
    with pytest.raises(meshdex.InputError, match="did you mean shelf"):
        shapes.find_parts(assembly(), where="shelv=1")

    shapes.add(assembly(), parts=True)
    own = shapes.find_parts(id="kit.glb", format="stl")
    assert [part.name for part in own if part.known] == ["rod"]
    for part in own:
        assert (shapes.get(part.id).name, found[part.name].id) == (part.name, "")
        assert part.file.name == f"kit-{part.body}-{part.name}.stl"
        assert shapes.compare(part.id, part.file).verdict == "same shape"
    (washer,) = shapes.find("WASH", where="shape.format=glb")
    assert (washer.body, shapes.extract(washer.id).name) == (found["washer"].body, "kit-washer.stl")
