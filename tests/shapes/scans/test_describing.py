import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from meshdex_shapes.kernels.vec3 import transform_points
from meshdex_shapes.partial import damage
from meshdex_shapes.scans.scan import describe_scan, upright
from meshdex_shapes.scans.subjects import find_subjects
from tests.tables import frame_of, things

FAMILIES = "animal", "mug", "chair"


def camera_of(scan):
    [image] = scan.images
    return (scan.frame @ np.linalg.inv(image.camera))[:3, 3]


def test_the_viewpoint_is_the_origin_or_is_worked_out_for_a_cloud_that_was_moved():
    cloud = frame_of(*FAMILIES).cloud()
    assert camera_of(describe_scan(cloud, is_scene=True)) == pytest.approx([0, 0, 0], abs=1e-6)
    moved = Rotation.from_rotvec([1, 2, 0.5]).apply(cloud) + np.array([3, -2, 1])
    assert camera_of(describe_scan(moved, is_scene=True)) == pytest.approx([3, -2, 1], abs=0.15)


def test_a_cloud_of_a_whole_surface_has_no_viewpoint():
    cloud = damage.whole_cloud(things()["animal"], np.random.default_rng(0))
    assert describe_scan(cloud, is_scene=False).images == []


def test_the_first_subject_of_a_box_is_the_thing_without_its_table():
    frame = frame_of(*FAMILIES)
    scan = describe_scan(frame.boxed(0, np.random.default_rng(0)), is_scene=False)
    subject = max(find_subjects(scan), key=lambda each: each.prominence)
    points = transform_points(subject.surfels.frame, subject.surfels.points.T.astype(float))
    own = frame.points[(frame.owners == 0) & np.isfinite(frame.points[..., 2])][::5]
    gaps = np.linalg.norm(points[:, None] - own, axis=2).min(axis=1)
    assert len(subject.floors)
    assert np.mean(gaps < 0.01) > 0.9


def test_upright_lays_the_table_level_with_the_things_above_it():
    frame = frame_of(*FAMILIES)
    is_read = np.isfinite(frame.points[..., 2])
    heights = (frame.cloud() @ upright(describe_scan(frame.cloud(), is_scene=True)))[:, 2]
    errors = heights - frame.heights[is_read]
    assert np.median(np.abs(errors - np.median(errors))) < 0.005
