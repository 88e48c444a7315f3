import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from meshdex_shapes.kernels.vec3 import affine, scale_of, transform_points
from meshdex_shapes.registration.grids import bucket_at, complete_grid, nearest_grid
from meshdex_shapes.registration.morton import morton_codes, spread_table
from meshdex_shapes.registration.neighbours import nearest_points
from meshdex_shapes.registration.point_to_plane import PlanePairs, apply_step, best_step


def stepped(pose, points, normals, rescale, weights):
    for _ in range(6):
        moved = transform_points(pose, points)
        pairs = PlanePairs(moved, normals, ((moved - points) * normals).sum(axis=1), weights)
        apply_step(pose, best_step(pairs, tuple(moved.mean(axis=0)), 1.0, 1e-9, rescale))
    return pose


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.booleans())
def test_steps_undo_a_small_motion_and_rescale_only_when_asked(seed, rescale):
    rng = np.random.default_rng(seed)
    points, normals = rng.normal(size=(2, 50, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    turn = Rotation.from_rotvec(rng.normal(0, 0.1, 3)).as_matrix()
    pose = stepped(
        affine(1.05 * turn, rng.normal(0, 0.1, 3)), points, normals, rescale, np.ones(50)
    )
    if rescale:
        assert pose == pytest.approx(np.eye(4), abs=1e-9)
    else:
        assert scale_of(pose) == pytest.approx(1.05)


def test_a_plane_does_not_slide_and_a_pair_without_weight_is_not_read():
    points = np.random.default_rng(0).normal(size=(20, 3)) * (1, 1, 0)
    normals, weights = np.tile([0.0, 0, 1], (20, 1)), np.ones(20)
    normals[0], weights[0] = (1, 0, 0), 0
    pose = stepped(affine(np.eye(3), np.array([0.3, 0.2, 0.1])), points, normals, False, weights)
    assert pose[:3, 3] == pytest.approx([0.3, 0.2, 0], abs=1e-6)


def test_a_morton_code_interleaves_the_bits_of_x_y_and_z():
    cells = np.array([[1, 0, 0, 3.9, 1023], [0, 1, 0, 0, 1023], [0, 0, 1, 2, 1023]], np.float32)
    assert morton_codes(cells).tolist() == [0b100, 0b010, 0b001, 0b101100, 2**30 - 1]
    assert spread_table([0, 4]).tolist() == [0, 1, 16, 17]


def test_neighbours_come_nearest_first():
    found = nearest_points(np.diag([3.0, 1, 2]), np.zeros((1, 3)), 2)
    assert (found.indices.tolist(), found.distances.tolist()) == ([[1, 2]], [[1, 2]])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0.05, 0.5))
def test_grids_list_every_point_in_reach_or_name_a_near_one(seed, reach):
    points = np.random.default_rng(seed).uniform(-1, 1, (300, 3)).astype(np.float32)
    complete, nearest = complete_grid(points, reach), nearest_grid(points, reach / 2)
    are_near = []
    for place in points[:40] + np.float32(reach / 8):
        distances = np.linalg.norm(points - place, axis=1)
        bucket = bucket_at(tuple(place), 1 / complete.cell)
        listed = complete.members[complete.starts[bucket] : complete.starts[bucket + 1]]
        assert set(np.flatnonzero(distances < reach)) <= set(listed)
        named = nearest.members[bucket_at(tuple(place), 1 / nearest.cell)]
        are_near.append(distances[named] < distances.min() + np.sqrt(3) * nearest.cell)
    assert np.mean(are_near) > 0.8  # the others share a bucket with a far cell
