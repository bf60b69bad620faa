"""Covariances hold under worn things, sensor faults and a guessed lens. All is simulated."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

from mfdnet_ros import Camera, InputError, Source, Transform
from mfdnet_ros.geometry.rotations import geodesic_deg, rotation_error
from mfdnet_ros.perception import focal_error
from mfdnet_ros.perception.depth.covering import Covering
from mfdnet_ros.perception.depth.offsets import Offsets
from mfdnet_ros.perception.mean_face import MeanFace
from mfdnet_ros.training.synthesis.coverings import covering
from mfdnet_ros.training.synthesis.head_mesh import NECK_PIVOT_M
from mfdnet_ros.training.synthesis.scene import drawn_over
from mfdnet_ros.training.synthesis.sensors import FAULTS

from support.scenes import CAMERA, pose, render, turn_on_the_spot

REGION_90 = 6.25
SKIN = np.array([200.0, 160, 140])


def distances(head, truth):
    """The squared Mahalanobis distances of the position and the rotation."""
    gaps = truth.translation_m - head.position, rotation_error(head.rotation, truth.rotation)
    blocks = head.covariance[:3, :3], head.covariance[3:, 3:]
    return np.array([gap @ np.linalg.solve(c, gap) for gap, c in zip(gaps, blocks, strict=True)])


def wearing(kind, truth, seed=0, colour=None):
    mesh = covering(kind, MeanFace.load().vertices_m, SKIN, np.random.default_rng(seed))
    if colour is not None:
        mesh = replace(mesh, colours=0 * mesh.colours + colour)
    return drawn_over(*render(truth), CAMERA, mesh, truth)


def fitted_covering(estimator):
    return estimator.tracks[0].shape.last_fit.covering


@pytest.mark.parametrize("range_m", [0.8, 2.0])
@pytest.mark.parametrize("kind", ["cup mask", "thin mask", "headset", "hand"])
def test_what_covers_a_face_does_not_tilt_the_pose(estimator, kind, range_m):
    rows = []
    for seed, yaw in enumerate(range(-25, 30, 10)):
        truth = pose(yaw, 5, z=range_m)
        rgb, depth = wearing(kind, truth, seed)
        (fused,), (colour,) = (estimator.estimate(rgb, d, CAMERA) for d in (depth, None))
        errors = [geodesic_deg(head.rotation, truth.rotation) for head in (fused, colour)]
        rows.append([*errors, *(distances(fused, truth) < REGION_90)])
    fused_deg, colour_deg, *held = np.mean(rows, axis=0)
    assert fused_deg < colour_deg + 0.5
    assert min(held) >= 0.8


@pytest.mark.parametrize(
    ("kind", "shows_in", "expected"),
    [
        ("cup mask", "depth", Covering.MOUTH),
        ("thin mask", "colour", Covering.MOUTH),
        ("headset", "depth", Covering.EYES),
    ],
)
def test_either_image_tells_when_a_covering_is_put_on_and_taken_off(
    estimator, kind, shows_in, expected
):
    bare = render(pose(10))
    skin = np.median(bare[0][215:235, 300:345], axis=(0, 1))
    worn = wearing(kind, pose(10), colour=skin if shows_in == "depth" else (150, 190, 225))
    for start, images, part in (
        (0, bare, Covering.NONE),
        (8, worn, expected),
        (16, bare, Covering.NONE),
    ):
        for index in range(start, start + 8):
            estimator.track(*images, CAMERA, stamp=index / 30)
        assert fitted_covering(estimator) is part


@cache
def shaking_head(range_m):
    """At up to 130° a second, about the neck."""
    turns = [pose(25 * np.sin(index / 5.7)).rotation for index in range(45)]
    pivot_m = pose(z=range_m).apply(NECK_PIVOT_M)
    truths = [Transform(turn, pivot_m - turn @ NECK_PIVOT_M) for turn in turns]
    return truths, *zip(*map(render, truths), strict=True)


def follow(estimator, pictures, depths):
    estimator.reset()
    frames = enumerate(zip(pictures, depths, strict=True))
    return [estimator.track(*images, CAMERA, stamp=index / 30)[0] for index, images in frames]


@pytest.mark.parametrize("range_m", [0.9, 2.5])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_regions_hold_under_each_fault_of_a_sensor(estimator, fault, range_m):
    truths, pictures, depths = shaking_head(range_m)
    heads = follow(estimator, pictures, FAULTS[fault].spoil(depths, np.random.default_rng(0)))
    held = np.array(list(map(distances, heads, truths))) < REGION_90
    assert held.mean(0).min() >= 0.8
    assert len({head.id for head in heads}) == 1


@pytest.mark.parametrize(("late", "least_s", "most_s"), [(0, 0, 0.015), (2, 0.04, 0.09)])
def test_a_track_learns_how_late_depth_is(estimator, late, least_s, most_s):
    _, pictures, depths = shaking_head(0.9)
    follow(estimator, pictures[late:], depths[: len(depths) - late])
    assert least_s < estimator.tracks[0].shape.offsets.delay_s2 ** 0.5 < most_s


@given(st.floats(-0.15, 0.15), st.floats(0.005, 0.2))
def test_the_expected_square_of_a_delay_is_that_of_its_posterior(measured_s, sigma_s):
    def density(delay_s, power):
        exponent = ((delay_s - measured_s) / sigma_s) ** 2 + (delay_s / 0.06) ** 2
        return delay_s**power * np.exp(-exponent / 2) / (2 * np.pi * 0.06 * sigma_s)

    late, square = (quad(density, -0.5, 0.5, (n,), points=[measured_s])[0] for n in (0, 2))
    expected = 0.25 * square / (0.25 * late + 0.75 * norm.pdf(measured_s, 0, sigma_s))
    offsets = Offsets(sigma_s**-2, measured_s / sigma_s**2)
    assert offsets.delay_s2 == pytest.approx(expected, rel=1e-3)


def test_one_depth_image_leaves_the_sensors_range_bias_whole(estimator):
    (head,) = estimator.estimate(*render(pose(z=3)), CAMERA)
    assert Source.SURFACE in head.sources
    assert 0.027 < head.covariance[2, 2] ** 0.5 < 0.032


def test_depth_that_is_out_of_line_is_still_allowed_for_in_the_dark(estimator):
    rgb, depth = render(pose())
    for index in range(12):
        (head,) = estimator.track(
            rgb * (index < 6), np.roll(depth, 10, 1), CAMERA, stamp=index / 30
        )
    assert Source.MFDNET not in head.sources
    assert distances(head, pose())[0] < REGION_90


def test_the_wall_behind_a_face_is_not_taken_for_it_when_depth_is_out_of_line(estimator):
    truth = pose(z=2.5)
    rgb, depth = render(truth)
    (head,) = estimator.estimate(rgb, np.roll(np.minimum(depth, 3.1), 14, 1), CAMERA)
    assert head.position[2] == pytest.approx(2.5, abs=0.03)


def test_a_hand_that_depth_smears_over_nearly_all_of_a_face_widens_the_range(estimator):
    truth = pose(z=2.2)
    rgb, depth = render(truth)
    from_middle_px = np.hypot(*np.meshgrid(np.arange(640) - 324, np.arange(480) - 234))
    hand_m = 1.92 + 0.3 * (from_middle_px / 25) ** 5
    (head,) = estimator.estimate(rgb, np.minimum(depth, hand_m), CAMERA)
    assert distances(head, truth)[0] < REGION_90


def test_no_surface_is_fitted_to_a_hand_that_leaves_only_the_rim_of_a_face(estimator):
    rgb, depth = render(pose(z=2.2))
    from_middle_px = np.hypot(*np.meshgrid(np.arange(640) - 322, np.arange(480) - 236))
    hand_m = 1.92 + 0.3 * (from_middle_px / 29) ** 5
    (head,) = estimator.estimate(rgb, np.minimum(depth, hand_m), CAMERA)
    assert Source.SURFACE not in head.sources
    assert abs(head.position[2] - 2.2) < 3 * head.covariance[2, 2] ** 0.5


def test_a_hand_that_depth_smears_into_the_face_is_not_taken_for_it(estimator):
    truth = pose(z=2.2)
    rgb, depth = render(truth)
    columns, rows = np.meshgrid(np.arange(640) - 328, np.arange(480) - 236)
    hand_m = 1.92 + 0.3 * np.minimum(np.hypot(columns, rows) / 27, 9) ** 3
    (head,) = estimator.estimate(rgb, np.minimum(depth, hand_m), CAMERA)
    assert head.position[2] == pytest.approx(2.2, abs=0.1)
    assert distances(head, truth)[0] < REGION_90


def test_a_book_that_hides_a_far_face_in_depth_neither_moves_it_nor_makes_a_person(estimator):
    rgb, depth = render(pose(z=2.3))
    depths = [depth] * 5 + [np.where(depth < 3, depth - 0.26, depth)] * 5 + [depth] * 2
    heads = follow(estimator, [rgb] * len(depths), depths)
    assert len({head.id for head in heads}) == 1
    assert [head.position[2] for head in heads] == pytest.approx([2.3] * len(heads), abs=0.05)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_head_from_behind_stays_in_its_region_under_each_fault(estimator, fault):
    pictures, depths, camera, truths = turn_on_the_spot()
    depths = FAULTS[fault].spoil([0.001 * depth for depth in depths], np.random.default_rng(0))
    held = []
    for index in range(12, 25, 2):
        (head,) = estimator.estimate(pictures[index], depths[index], camera)
        assert Source.DEPTH | Source.FACE_HIDDEN in head.sources
        truth = Transform(truths.rotation[index], truths.position_m[index])
        held.append(distances(head, truth)[0] < REGION_90)
    assert np.mean(held) >= 0.8


@pytest.mark.parametrize("with_depth", [False, True])
@pytest.mark.parametrize("true_deg", [55, 78])
def test_a_guessed_field_of_view_is_allowed_for(estimator, true_deg, with_depth):
    lens, guess = (Camera.from_field_of_view(640, 480, degrees) for degrees in (true_deg, 65))
    for truth in (pose(z=0.7), pose(-25, x=0.27, z=0.7)):
        rgb, depth = render(truth, camera=lens)
        (head,) = estimator.estimate(rgb, depth if with_depth else None, guess)
        assert distances(head, truth).max() < REGION_90


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_focal_error_turns_a_ray_as_unprojecting_through_another_lens_does(x, y):
    pixel = CAMERA.project(np.array([[x, y, 1]]))
    other = replace(CAMERA, fx=CAMERA.fx * 1.001, fy=CAMERA.fy * 1.001)
    first, second = (
        r[0] / np.linalg.norm(r) for r in (CAMERA.unproject(pixel), other.unproject(pixel))
    )
    turn = np.cross(first, second)
    assert focal_error.of_direction(first, 0.001) == pytest.approx(np.outer(turn, turn), abs=1e-9)


@pytest.mark.parametrize("error", [-0.1, 20, np.nan])
def test_a_focal_error_that_is_no_share_is_refused(error):
    with pytest.raises(InputError, match="focal_error"):
        replace(CAMERA, focal_error=error)


@pytest.mark.parametrize("size", [0.75, 0.85, 1.1])
def test_a_child_without_depth_is_inside_the_covariance(estimator, size):
    """A small head looks exactly like a mean one that is further away."""
    (head,) = estimator.estimate(render(pose(z=1.2 / size, y=-0.05 / size))[0], None, CAMERA)
    assert distances(head, pose(z=1.2))[0] < REGION_90
