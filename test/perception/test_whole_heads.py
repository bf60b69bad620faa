"""Heads from any side and at any roll, on a rendered person whom no network has seen."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mfdnet_ros import Camera, HeadPoseEstimator, Settings, Source, Transform
from mfdnet_ros.evaluation.metrics import mahalanobis_squared
from mfdnet_ros.geometry.rotations import (
    angles_to_rotation,
    geodesic_deg,
    roll_to_rotation,
    rotation_error,
)
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.inference.weights_file import WEIGHTS_FOLDER
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.handover import allowing_for_hair, hand_over
from mfdnet_ros.perception.regions import detected_crop

from support.scenes import CAMERA, pose, render, turn_on_the_spot

AHEAD = np.array([0.0, 0, 1])
BEHIND = 18


@cache
def tracked(estimator, with_depth):
    pictures, depths, camera, _ = turn_on_the_spot()
    return [
        estimator.track(rgb, depth if with_depth else None, camera, stamp=index / 10)
        for index, (rgb, depth) in enumerate(zip(pictures, depths, strict=True))
    ]


@pytest.mark.parametrize("with_depth", [False, True])
def test_one_id_lasts_through_a_full_turn_with_the_truth_in_its_region(estimator, with_depth):
    heads, truths = [head for (head,) in tracked(estimator, with_depth)], turn_on_the_spot()[3]
    assert len({head.id for head in heads}) == 1
    covariances = np.array([head.covariance for head in heads])
    turns = rotation_error(np.array([head.rotation for head in heads]), truths.rotation)
    shifts = truths.position_m - [head.position for head in heads]
    assert np.degrees(np.linalg.norm(turns, axis=1)).mean() < 12
    assert np.mean(mahalanobis_squared(turns, covariances[:, 3:, 3:]) < 6.25) >= 0.8
    assert np.mean(mahalanobis_squared(shifts, covariances[:, :3, :3]) < 6.25) >= 0.8
    if with_depth:
        assert all(Source.DEPTH in head.sources for head in heads)
        assert np.linalg.norm(shifts, axis=1).max() < 0.05


def test_from_behind_the_box_is_the_heads_and_the_rotation_is_less_sure(estimator):
    frames = tracked(estimator, False)
    (front,), (back,) = frames[0], frames[BEHIND]
    assert (front.face_visible, back.face_visible) == (True, False)
    assert back.sources.describe() == "face_size+whole_head+face_hidden+odometry"
    assert back.box[3] > 1.2 * front.box[3]
    assert back.covariance[3:, 3:].trace() > 2 * front.covariance[3:, 3:].trace()


def test_someone_whose_face_never_showed_is_found_unless_only_faces_are_wanted(estimator):
    pictures, depths, camera, truths = turn_on_the_spot()
    (head,) = estimator.track(pictures[BEHIND], depths[BEHIND], camera, stamp=0)
    assert geodesic_deg(head.rotation, truths.rotation[BEHIND]) < 30
    assert (estimator.tracked_ids, estimator.face_ids) == ([head.id], [])
    estimator.settings = Settings(min_head_confidence=1)
    assert estimator.track(pictures[BEHIND], depths[BEHIND], camera, stamp=0.1) == []
    assert len(estimator.estimate(pictures[0], depths[0], camera)) == 1


@pytest.mark.parametrize("model", ["fused", "m2dl"])
def test_m2dl_reads_a_head_from_behind_and_makes_its_rotation_surer(model, tmp_path):
    for task in ("color", "depth"):  # As a folder of one's own tasks has them.
        (tmp_path / f"m2dl.{task}.onnx").symlink_to(WEIGHTS_FOLDER / f"m2dl.{task}.onnx")
    estimator = HeadPoseEstimator(model, m2dl_weights=tmp_path)
    pictures, depths, camera, truths = turn_on_the_spot()
    for index in (14, BEHIND, 22):
        (alone,), (head,) = (
            estimator.estimate(pictures[index], depth, camera) for depth in (None, depths[index])
        )
        assert Source.M2DL_DEPTH | Source.WHOLE_HEAD in head.sources
        assert head.covariance[3:, 3:].trace() < 0.7 * alone.covariance[3:, 3:].trace()
        error = rotation_error(head.rotation, truths.rotation[index])
        assert mahalanobis_squared(error, head.covariance[3:, 3:]) < 6.25


def test_a_picture_of_the_back_of_a_head_is_no_head(estimator):
    pictures, depths, camera, _ = turn_on_the_spot()
    wall = np.random.default_rng(0).normal(1100, 1, depths[0].shape).astype(np.uint16)
    assert estimator.estimate(pictures[BEHIND], wall, camera) == []


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("truth", [pose(), pose(40, 10, x=0.1)])
def test_a_camera_may_lie_on_its_side_or_hang_upside_down(estimator, truth, turns):
    square = Camera(615, 615, 239.5, 239.5, 480, 480)
    rgb, _ = render(truth, camera=square)
    (head,) = estimator.track(np.rot90(rgb, -turns), None, square, stamp=0)
    assert head.face_visible
    assert geodesic_deg(head.rotation, roll_to_rotation(turns * np.pi / 2) @ truth.rotation) < 8


@pytest.mark.parametrize(
    ("up_in_camera", "up_of_crop"),
    [((1, 0, 0), (1, 0, 0)), ((0, 1, 0), (0, 1, 0)), ((0.1, 0, 1), (0, -1, 0))],
)
def test_a_new_heads_crop_stands_upright_in_the_world(up_in_camera, up_of_crop):
    turn = Rotation.align_vectors([[0, 0, 1], [0.3, 0.4, 0]], [up_in_camera, [1, 2, 3]], [1e9, 1])[
        0
    ]
    frame = Frame(render()[0], None, CAMERA, Transform(turn.as_matrix(), np.ones(3)))
    crop = detected_crop(np.array([300.0, 220, 40, 40]), frame)
    assert -crop.camera_from_crop[:, 1] == pytest.approx(up_of_crop, abs=0.01)


def estimate(yaw_deg, sigma_deg):
    rotation = angles_to_rotation(np.array([yaw_deg, 0, 0]))
    return Estimate(rotation, np.radians(sigma_deg) ** 2 * np.eye(3))


@given(st.floats(0, 135), st.sampled_from([-1, 1]))
def test_the_handover_holds_the_truth_though_mfdnet_saturates(yaw_deg, side):
    face, head = estimate(side * min(yaw_deg, 106), 3), estimate(side * yaw_deg, 10)
    rotation, covariance = hand_over(face, head, AHEAD) or head
    error = rotation_error(rotation, head.value)
    assert error @ np.linalg.solve(covariance, error) < 2
    assert np.degrees(covariance.trace() ** 0.5) < 18


@pytest.mark.parametrize(("yaw_deg", "pitch_sigma_deg"), [(80, 8), (180, 17), (-160, 17)])
def test_from_behind_the_pitch_is_least_sure(yaw_deg, pitch_sigma_deg):
    rotation, covariance = allowing_for_hair(estimate(yaw_deg, 8), AHEAD)
    sigmas_deg = np.degrees(np.diag(rotation.T @ covariance @ rotation) ** 0.5)
    assert sigmas_deg[1] == pytest.approx(pitch_sigma_deg)
    assert sigmas_deg[[0, 2]].max() < 10


def test_a_picture_that_is_little_but_a_face_gives_its_pose(estimator, monkeypatch):
    rgb, _ = render(pose(20, y=0))
    (whole,) = estimator.estimate(rgb)
    x, y, width, height = whole.box.astype(int)
    monkeypatch.setattr(estimator, "detector", lambda *_: (np.empty((0, 4)), np.empty(0)))
    (head,) = estimator.estimate(rgb[y : y + height, x : x + width])
    assert geodesic_deg(head.rotation, whole.rotation) < 6
    assert estimator.estimate(rgb[:height, :width]) == []


@pytest.mark.parametrize("misread", [(-90, 0, 0), (-90, 0, 180)])
def test_a_head_that_is_misread_still_shows_its_face(estimator, monkeypatch, misread):
    def follow(*arguments, real=estimator.head_network.follow, **keywords):
        rotation = angles_to_rotation(np.array(misread, float))
        return [head._replace(rotation=rotation) for head in real(*arguments, **keywords)]

    monkeypatch.setattr(estimator.head_network, "follow", follow)
    truth = pose(70)
    (head,) = estimator.estimate(render(truth)[0], None, CAMERA)
    assert head.face_visible
    assert geodesic_deg(head.rotation, truth.rotation) < 8


def test_the_handover_has_no_step():
    rotations = []
    for yaw_deg in np.arange(50, 140, 0.5):
        face, head = estimate(min(yaw_deg, 106), 3), estimate(yaw_deg + 8, 10)
        rotations.append((hand_over(face, head, AHEAD) or head).value)
    assert geodesic_deg(np.array(rotations[1:]), np.array(rotations[:-1])).max() < 1.5


def test_infrared_with_projector_dots_gives_the_head(estimator):
    grey = cv2.cvtColor(render(pose(20))[0], cv2.COLOR_RGB2GRAY)
    dots = cv2.GaussianBlur(
        np.float32(np.random.default_rng(0).random(grey.shape) < 0.05), (3, 3), 0
    )
    seen = cv2.cvtColor(cv2.convertScaleAbs(grey * (0.7 + dots)), cv2.COLOR_GRAY2RGB)
    (head,) = estimator.estimate(seen, None, CAMERA)
    assert geodesic_deg(head.rotation, pose(20).rotation) < 10
