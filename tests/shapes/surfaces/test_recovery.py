import math

import numpy as np
import pytest
from manifold3d import CrossSection, Manifold

from benchmarks.machined import as_mesh
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import face_areas, merge_meshes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.surfaces.patches import (
    CONE,
    CYLINDER,
    FREE_FORM,
    PLANE,
    SPHERE,
    TORUS,
    distance_from,
)
from meshdex_shapes.surfaces.recovery import recover_surfaces

SIDES = (8, 9, 12, 17, 32, 64, 128)


def rod(radius, sides, length=40):
    return Manifold.cylinder(length, radius, radius, sides, center=True)


def block(*sizes):
    return Manifold.cube(sizes, center=True)


def ring(radius, tube, sides):
    return CrossSection.circle(tube, sides).translate((radius, 0)).revolve(sides)


def saved(mesh, seed=0):
    """Turned, moved, shuffled, and rounded to single precision."""
    rng = np.random.default_rng(seed)
    moved = perturb.random_motion(mesh if isinstance(mesh, Mesh) else as_mesh(mesh), rng)
    return Mesh(moved.vertices.astype(np.float32).astype(float), rng.permutation(moved.faces))


def of_kind(surfaces, kind):
    patches = surfaces.patches[surfaces.patches["kind"] == kind]
    return patches[np.argsort(patches["radius"])]


def share(surfaces, *kinds):
    return sum(of_kind(surfaces, kind)["area"].sum() for kind in kinds) / surfaces.areas.sum()


def test_a_box_has_six_planes_that_face_outwards():
    surfaces = recover_surfaces(as_mesh(block(2, 4, 6)))
    planes = of_kind(surfaces, PLANE)
    assert sorted(planes["area"]) == pytest.approx([8, 8, 12, 12, 24, 24])
    assert planes["origin"] == pytest.approx(planes["axis"] * (1, 2, 3))
    assert surfaces.patches[0]["area"] == 0


@pytest.mark.parametrize("walls_only", [False, True])
@pytest.mark.parametrize("sides", SIDES)
def test_a_tube_has_its_designers_radii_and_sides(sides, walls_only):
    surfaces = recover_surfaces(saved(rod(10, sides, 5) - rod(4, sides), sides), walls_only)
    cylinders = of_kind(surfaces, CYLINDER)
    assert cylinders["radius"] == pytest.approx([4, 10], abs=1e-4)
    assert cylinders["is_concave"].tolist() == [True, False]
    assert cylinders["step"] == pytest.approx(2 * math.pi / sides, rel=0.01)
    assert cylinders["sag"] == pytest.approx(
        (1 - math.cos(math.pi / sides)) * np.array([4, 10]), rel=0.1
    )
    assert len(of_kind(surfaces, PLANE)) == 2


@pytest.mark.parametrize("sides", [5, 6, 7])
def test_a_prism_of_fewer_than_eight_sides_is_planes(sides):
    assert len(of_kind(recover_surfaces(saved(rod(3, sides))), PLANE)) == sides + 2


def test_the_frustum_of_a_six_sided_pyramid_is_no_cone():
    assert not len(of_kind(recover_surfaces(saved(Manifold.cylinder(3, 8, 4, 6))), CONE))


def test_a_square_with_chamfered_corners_is_no_cylinder():
    bar = block(10, 10, 20) ^ block(12, 12, 30).rotate((0, 0, 45))
    assert share(recover_surfaces(saved(bar)), PLANE) == pytest.approx(1)


@pytest.mark.parametrize("depth", [0.1, 0.5])
def test_a_flat_on_a_rod_is_a_plane(depth):
    surfaces = recover_surfaces(
        saved(rod(2.5, 64) - block(2, 9, 50).translate((3.5 - depth, 0, 0)))
    )
    assert (len(of_kind(surfaces, CYLINDER)), len(of_kind(surfaces, PLANE))) == (1, 3)


@pytest.mark.parametrize("sides", SIDES)
def test_facets_that_a_boolean_has_cut_keep_their_cylinder(sides):
    rng = np.random.default_rng(sides)
    drill = rod(3, int(rng.choice(SIDES))).rotate((rng.uniform(60, 90), 0, rng.uniform(0, 360)))
    surfaces = recover_surfaces(saved(rod(10, sides, 30) - rod(7, sides) - drill, sides))
    assert set(of_kind(surfaces, CYLINDER)["radius"].round(3)) == {3, 7, 10}
    assert (len(of_kind(surfaces, PLANE)), share(surfaces, PLANE, CYLINDER)) == (
        2,
        pytest.approx(1),
    )


def test_the_axis_of_a_short_open_bore_is_true():
    # With 57 vertices on each rim, an even sample of them once held one rim alone.
    for sides in range(56, 64):
        plate = block(20, 20, 2.7) - rod(1.97, sides) - block(20, 0.8, 9).translate((10, 0, 0))
        surfaces = recover_surfaces(saved(plate, sides))
        (bore,), face = (
            of_kind(surfaces, CYLINDER),
            np.sort(of_kind(surfaces, PLANE), order="area")[-1],
        )
        assert np.linalg.norm(np.cross(bore["axis"], face["axis"])) < 1e-4


@pytest.mark.parametrize("sides", [12, 20, 64])
def test_rounded_corners_are_cylinders_between_planes(sides):
    corners = [rod(3, sides, 4).translate((x, y, 0)) for x in (0, 30) for y in (0, 20)]
    surfaces = recover_surfaces(saved(Manifold.batch_hull(corners)))
    assert of_kind(surfaces, CYLINDER)["radius"] == pytest.approx([3] * 4, abs=1e-3)
    assert len(of_kind(surfaces, PLANE)) == 6


@pytest.mark.parametrize("top", [0, 2])
@pytest.mark.parametrize("sides", [8, 24, 128])
def test_a_cone_has_its_angle_with_or_without_its_apex(sides, top):
    (cone,) = of_kind(recover_surfaces(as_mesh(Manifold.cylinder(5, 6, top, sides))), CONE)
    assert cone["half_angle"] == pytest.approx(math.atan((6 - top) / 5))
    assert cone["axis"] == pytest.approx([0, 0, -1], abs=1e-6)
    assert not cone["is_concave"]


@pytest.mark.parametrize("sides", [16, 32, 96])
def test_a_drilled_ball_is_one_sphere(sides):
    surfaces = recover_surfaces(saved(Manifold.sphere(8, sides) - rod(2, 20).rotate((20, 30, 0))))
    assert of_kind(surfaces, SPHERE)["radius"] == pytest.approx([8], abs=1e-3)
    assert share(surfaces, SPHERE, CYLINDER) > 0.99


@pytest.mark.parametrize("walls_only", [False, True])
@pytest.mark.parametrize("sides", [16, 30, 64])
def test_the_bands_of_a_torus_are_no_cylinders_or_cones(sides, walls_only):
    surfaces = recover_surfaces(saved(ring(12, 3, sides)), walls_only)
    assert not len(of_kind(surfaces, CYLINDER))
    if not walls_only:
        (torus,) = of_kind(surfaces, TORUS)
        assert (torus["radius"], torus["tube_radius"]) == pytest.approx((12, 3), abs=1e-4)
        assert share(surfaces, TORUS) == pytest.approx(1)


def test_a_fillet_parts_from_the_wall_and_the_end_that_it_touches():
    puck = CrossSection.square((12, 6), center=True).offset(2, quality=32)
    surfaces = recover_surfaces(saved(puck.revolve(48)))
    assert of_kind(surfaces, TORUS)["tube_radius"] == pytest.approx([2, 2], abs=1e-4)
    assert of_kind(surfaces, CYLINDER)["radius"] == pytest.approx([8], abs=1e-4)
    assert len(of_kind(surfaces, PLANE)) == 2


@pytest.mark.parametrize(
    "solid", [rod(10, 48).scale((1, 0.8, 1)), Manifold.sphere(5, 48).scale((1, 1.5, 2))]
)
def test_what_is_not_round_is_free_form(solid):
    surfaces = recover_surfaces(saved(solid))
    assert share(surfaces, FREE_FORM) > 0.75
    assert len(of_kind(surfaces, PLANE)) <= 2


def test_a_hole_is_found_in_a_figurine():
    blob = perturb.add_noise(as_mesh(Manifold.sphere(20, 128)), np.random.default_rng(0), 0.001)
    solid = Manifold(type(rod(1, 8).to_mesh64())(blob.vertices, blob.faces.astype(np.uint64)))
    surfaces = recover_surfaces(saved(solid - rod(1.5, 24, 50)), walls_only=True)
    assert of_kind(surfaces, CYLINDER)["radius"] == pytest.approx([1.5], abs=1e-4)


def _rounded(mesh, digits):
    return Mesh(np.char.mod(digits, mesh.vertices).astype(float), mesh.faces)


def _rewound(mesh):
    is_flipped = np.random.default_rng(0).random((len(mesh.faces), 1)) < 0.3
    return Mesh(mesh.vertices, np.where(is_flipped, mesh.faces[:, ::-1], mesh.faces))


def _unwelded(mesh):
    faces = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    return Mesh(mesh.vertices[mesh.faces.ravel()], faces)


SAVINGS = {
    "six digits": lambda mesh: _rounded(saved(mesh), "%g"),
    "three decimals": lambda mesh: _rounded(saved(mesh), "%.3f"),
    "six digits, then turned": lambda mesh: saved(_rounded(saved(mesh), "%g"), 1),
    "three decimals, then turned": lambda mesh: saved(_rounded(mesh, "%.3f")),
    "far from the origin": lambda mesh: Mesh(
        (mesh.vertices + 3000).astype("f4").astype(float), mesh.faces
    ),
    "unwelded": _unwelded,
    "badly wound": _rewound,
    "inside out": lambda mesh: Mesh(mesh.vertices, mesh.faces[:, ::-1].copy()),
    "inside out, with a crack": lambda mesh: Mesh(
        mesh.vertices, mesh.faces[np.argsort(face_areas(mesh))[1:], ::-1].copy()
    ),
    "subdivided": perturb.subdivide,
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_it_does_not_matter_how_the_mesh_was_saved(saving):
    solid = rod(15, 48, 8) - rod(4.1, 32).translate((3.3, 1.7, 0))
    surfaces = recover_surfaces(SAVINGS[saving](as_mesh(solid)))
    cylinders = of_kind(surfaces, CYLINDER)
    assert cylinders["radius"] == pytest.approx([4.1, 15], abs=1e-3)
    assert cylinders["is_concave"].tolist() == [True, False]
    assert (len(of_kind(surfaces, PLANE)), share(surfaces, FREE_FORM)) == (2, 0)


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1 / 25.4, 1e6])
def test_it_does_not_matter_what_the_unit_is(scale):
    solid = merge_meshes(
        [as_mesh(ring(30, 3, 24)), as_mesh(Manifold.cylinder(9, 8, 5, 24) - rod(2, 24))]
    )
    surfaces = recover_surfaces(saved(Mesh(solid.vertices * scale, solid.faces)))
    assert sorted(surfaces.patches["kind"][1:]) == [PLANE, PLANE, CYLINDER, CONE, TORUS]


def test_round_numbers_are_not_taken_for_rounding():
    sizes = np.arange(1, 10) / 10
    stairs = sum(
        (block(200 - 10 * at, 100, 2 * size + 2) for at, size in enumerate(sizes)), Manifold()
    )
    assert recover_surfaces(as_mesh(stairs)).tolerance < 1e-3


def test_the_faces_of_a_brep_are_recovered_from_its_triangles():
    pytest.importorskip("OCP")
    from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut
    from OCP.BRepPrimAPI import (
        BRepPrimAPI_MakeBox,
        BRepPrimAPI_MakeCone,
        BRepPrimAPI_MakeCylinder,
        BRepPrimAPI_MakeSphere,
        BRepPrimAPI_MakeTorus,
    )
    from OCP.gp import gp_Ax2, gp_Dir, gp_Pnt

    from benchmarks.surfaces_truth import faces_of

    shape = BRepPrimAPI_MakeBox(gp_Pnt(-20, -20, 0), 40, 40, 15).Shape()
    for tool in (
        BRepPrimAPI_MakeTorus(14, 2),
        BRepPrimAPI_MakeCone(6, 3, 15),
        BRepPrimAPI_MakeSphere(gp_Pnt(20, 20, 15), 9),
        BRepPrimAPI_MakeCylinder(gp_Ax2(gp_Pnt(-30, 0, 8), gp_Dir(1, 0, 0)), 2, 60),
    ):
        shape = BRepAlgoAPI_Cut(shape, tool.Shape()).Shape()
    faces = faces_of(shape, 0.05, 0.4)
    surfaces = recover_surfaces(perturb.random_motion(faces.mesh, np.random.default_rng(0)))
    true, found = faces.patches[faces.labels], surfaces.patches[surfaces.labels]
    is_right = (true["kind"] == found["kind"]) & (true["is_concave"] == found["is_concave"])
    is_right &= (abs(true["radius"] - found["radius"]) < 1e-3) | (true["kind"] == CONE)
    for kind in (PLANE, CYLINDER, CONE, SPHERE, TORUS):
        assert np.average(is_right, weights=surfaces.areas * (true["kind"] == kind)) > 0.98


@pytest.mark.parametrize("seed", range(20))
def test_any_triangles_give_finite_patches_that_hold_their_vertices(seed):
    rng = np.random.default_rng(seed)
    mesh = as_mesh(ring(5, 2, 12) + rod(4, 16, 3))
    faces, vertices = mesh.faces.copy(), mesh.vertices.round(int(rng.integers(0, 8)))
    damaged = rng.random(faces.shape) < rng.choice([0, 0.02, 0.5])
    faces[damaged] = rng.integers(len(vertices), size=damaged.sum())
    surfaces = recover_surfaces(Mesh(vertices, np.vstack([faces, faces[:20, ::-1]])))
    for name in surfaces.patches.dtype.names:
        assert np.isfinite(surfaces.patches[name]).all()
    assert np.bincount(surfaces.labels, surfaces.areas) == pytest.approx(surfaces.patches["area"])
    for label, corners in zip(
        surfaces.labels, surfaces.mesh.vertices[surfaces.mesh.faces], strict=True
    ):
        patch = surfaces.patches[label]
        if label:
            farthest = max(distance_from(patch, tuple(corner)) for corner in corners)
            assert farthest <= 2 * patch["sag"] + 8 * surfaces.tolerance


def test_two_rods_that_overlap_out_of_phase_keep_their_radius():
    solid = rod(10, 36, 20) + rod(10, 36, 20).translate((0, 0, 19)).rotate((0, 0, 11.25))
    surfaces = recover_surfaces(saved(solid))
    assert set(of_kind(surfaces, CYLINDER)["radius"].round(3)) == {10}
    assert share(surfaces, FREE_FORM) < 0.01


@pytest.mark.parametrize("sides", range(12, 20))
def test_a_flat_that_is_nearly_one_more_side_is_not_taken_for_rounding(sides):
    bore = rod(5.3, sides) ^ block(20, 20, 50).translate((-5, 0, 0)).rotate((0, 0, 5))
    assert recover_surfaces(saved(block(200, 200, 5) - bore)).tolerance < 0.002


@pytest.mark.parametrize("seed", range(3))
def test_a_wall_of_uneven_triangles_is_a_cylinder(seed):
    """As meshers for simulation make them."""
    rng = np.random.default_rng(seed)
    heights, turns = np.meshgrid(np.arange(9.0), np.arange(30.0), indexing="ij")
    heights[1:-1] += rng.uniform(-0.3, 0.3, (7, 30))
    places = 5 * np.exp(2j * math.pi * (turns + rng.uniform(-0.3, 0.3, turns.shape)) / 30)
    numbers = np.arange(places.size, dtype=np.int32).reshape(places.shape)
    low, high = numbers[:-1], numbers[1:]
    corners = [low, np.roll(low, -1, 1), high, high, np.roll(low, -1, 1), np.roll(high, -1, 1)]
    vertices = np.stack([places.real, places.imag, heights], -1).reshape(-1, 3)
    rims = numbers[0, ::-1], numbers[-1]
    lids = [rim[[0, turn, turn + 1]] for rim in rims for turn in range(1, 29)]
    faces = np.vstack([np.stack(corners, -1).reshape(-1, 3), lids])
    surfaces = recover_surfaces(saved(Mesh(vertices, faces)), True)
    assert of_kind(surfaces, CYLINDER)["radius"] == pytest.approx([5], abs=1e-4)
    assert len(of_kind(surfaces, PLANE)) == 2
    assert share(surfaces, CYLINDER, PLANE) == pytest.approx(1)


def test_walls_are_sought_only_on_shells_that_enclose_material():
    tube = as_mesh(rod(2, 16).translate((20, 0, 0)))
    is_side = np.ptp(tube.vertices[tube.faces][:, :, 2], axis=1) > 1
    both = saved(merge_meshes([as_mesh(rod(5, 16)), Mesh(tube.vertices, tube.faces[is_side])]))
    for walls_only, radii in ((True, [5]), (False, [2, 5])):
        found = of_kind(recover_surfaces(both, walls_only), CYLINDER)
        assert found["radius"] == pytest.approx(radii, abs=1e-4)
