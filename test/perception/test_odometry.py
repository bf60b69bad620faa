"""Following a head by its surface, on a rendered person whom no network has seen."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mfdnet_ros import HeadPoseEstimator, Source, Transform
from mfdnet_ros.evaluation.metrics import mahalanobis_squared
from mfdnet_ros.geometry.rotations import geodesic_deg, rotation_error
from mfdnet_ros.geometry.transform import IDENTITY, Estimate
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.odometry.alignment import align
from mfdnet_ros.perception.odometry.reckoning import Keyframe
from mfdnet_ros.perception.odometry.snapshot import Snapshot

from support.scenes import turn_on_the_spot

PICTURES, DEPTHS, CAMERA, TRUTHS = turn_on_the_spot()
FROM_BEHIND = range(10, 26)


def turn(*degrees):
    return Rotation.from_rotvec(degrees, degrees=True).as_matrix()


def snapshot(index, with_depth=True, world_from_camera=IDENTITY):
    place = Estimate(TRUTHS.position_m[index], np.eye(3))
    seen = Observation(place, reading(index, 1), place, None, 1.0, Source.DEPTH)
    frame = Frame(PICTURES[index], DEPTHS[index], CAMERA, world_from_camera)
    return Snapshot.take(frame, seen, with_depth)


def reading(index, sigma_deg, pitch_error_deg=0):
    rotation = TRUTHS.rotation[index] @ turn(0, pitch_error_deg, 0)
    return Estimate(rotation, np.radians(sigma_deg) ** 2 * np.eye(3))


@pytest.mark.parametrize(("with_depth", "limit_deg"), [(True, 1.5), (False, 3.0)])
def test_alignment_finds_each_step_of_a_turn_from_a_poor_guess(with_depth, limit_deg):
    errors_deg = []
    for index in FROM_BEHIND:
        step = TRUTHS.rotation[index + 1] @ TRUTHS.rotation[index].T
        pair = snapshot(index, with_depth), snapshot(index + 1, with_depth)
        errors_deg.append(geodesic_deg(align(*pair, turn(4, -4, 3) @ step).value, step))
    assert np.mean(errors_deg) < limit_deg


@settings(max_examples=20)
@given(st.tuples(*[st.floats(-100, 100)] * 3), st.tuples(*[st.floats(-5, 5)] * 3))
def test_a_head_that_turns_with_the_camera_turns_so_in_the_world(start_deg, step_deg):
    first, step = turn(*start_deg), turn(*step_deg)
    before, now = (snapshot(14, True, Transform(r, np.ones(3))) for r in (first, step @ first))
    assert geodesic_deg(align(before, now, np.eye(3)).value, step) < 0.5


def test_another_surface_is_not_aligned():
    assert align(snapshot(18), snapshot(0), np.eye(3)) is None


def test_a_network_that_misreads_the_pitch_from_behind_does_not_drag_the_head_along():
    key = Keyframe.start(snapshot(8), 0, reading(8, 3))
    for index in range(9, 19):
        wrong = reading(index, 15, pitch_error_deg=min(5 * (index - 8), 25))
        key = key.advanced(snapshot(index), 0, TRUTHS.rotation[index], wrong)
    rotation, covariance = key.estimate(wrong)
    error = rotation_error(rotation, TRUTHS.rotation[18])
    assert np.degrees(np.linalg.norm(error)) < 10
    assert mahalanobis_squared(error, covariance) < 6.25


def test_the_same_view_again_and_again_makes_it_no_surer():
    still, first = snapshot(18), reading(18, 15, pitch_error_deg=20)
    key = Keyframe.start(still, 0, first)
    for second in range(60):
        key = key.advanced(still, second, key.rotation, first)
    assert key.estimate(first).covariance.trace() == pytest.approx(first.covariance.trace(), 0.1)


def test_a_reading_that_contradicts_the_surface_ends_the_following():
    key = Keyframe.start(snapshot(17), 0, reading(17, 5))
    assert key.advanced(snapshot(18), 0, TRUTHS.rotation[18], reading(18, 5)) is not None
    assert key.advanced(snapshot(18), 0, TRUTHS.rotation[18], reading(9, 5)) is None


def test_under_the_model_mfdnet_depth_has_no_part_in_it():
    estimator = HeadPoseEstimator("mfdnet")
    for index in (17, 18, 19):
        (head,) = estimator.track(PICTURES[index], DEPTHS[index], CAMERA, stamp=index / 10)
    assert Source.ODOMETRY | Source.DEPTH in head.sources
    assert not estimator.tracks[0].shape.keyframe.snapshot.has_depth
