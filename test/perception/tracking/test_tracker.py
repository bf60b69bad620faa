"""Association, the filters and the tracker, fed with observations. No model is loaded."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.rotations import FACING, geodesic_deg
from mfdnet_ros.geometry.transform import IDENTITY, Estimate, Transform
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.networks.results import FaceResult
from mfdnet_ros.perception.tracking.clock import Clock
from mfdnet_ros.perception.tracking.filters import POSITION
from mfdnet_ros.perception.tracking.tracker import Tracker

from support.observations import BLUE, HAIR_ONLY, OTHER_RED, RED, observation, step


@given(st.randoms(use_true_random=False))
def test_people_who_cross_keep_their_ids_in_whatever_order_they_are_seen(random):
    tracker, ids = Tracker(), {1.0: set(), 1.4: set()}
    for index, x in enumerate(np.linspace(-0.4, 0.4, 20)):
        people = [observation(x, 1.0), observation(-x, 1.4)]
        random.shuffle(people)
        for head in step(tracker, index / 30, *people):
            ids[round(head.position[2], 1)].add(head.id)
    assert sorted(map(list, ids.values())) == [[0], [1]]


def test_two_who_meet_and_turn_back_keep_their_ids():
    tracker, apart_m = Tracker(), [*np.linspace(0.5, 0.05, 8), *np.linspace(0.05, 0.5, 8)]
    for index, x in enumerate(apart_m):
        people = observation(-x, wears=RED), observation(x, wears=BLUE)
        heads = step(tracker, index / 10, *people[: 0 if 6 < index < 10 else 2])
    assert [(head.id, head.position[0] > 0) for head in heads] == [(0, False), (1, True)]


def test_someone_far_from_every_track_is_a_newcomer():
    tracker = Tracker()
    step(tracker, 0, observation())
    assert [head.id for head in step(tracker, 0.03, observation(x=0.8))] == [1]


def test_predicting_changes_nothing():
    tracker = Tracker()
    for index in range(10):
        step(tracker, index / 10, observation(x=0.05 * index))
    (ahead,) = tracker.predict(1.3, 1.5)
    assert ahead.position.value[0] == pytest.approx(0.65, abs=0.01)
    assert tracker.predict(9, 1.5) == []
    assert tracker.tracks[0].position.value[0] == pytest.approx(0.45, abs=0.002)


def test_a_size_that_depth_has_shown_places_the_head_without_it():
    tracker = Tracker()
    for index in range(40):
        (head,) = step(tracker, index / 30, observation(size=0.78, has_depth=index < 10))
    assert head.position[2] == pytest.approx(1.0, abs=0.001)
    assert Source.FACE_SIZE in head.sources


def test_depth_that_jumps_to_a_hand_does_not_move_the_head():
    tracker = Tracker()
    step(tracker, 0, observation())
    (head,) = step(tracker, 0.03, observation(z=0.7, size=0.7))
    assert (head.id, head.sources) == (0, Source.FACE_SIZE)
    assert head.position[2] == pytest.approx(1.0, abs=0.001)


def test_two_cameras_feed_one_track():
    tracker, point = Tracker(), np.array([0.0, 0, 1])
    turn = Rotation.from_euler("y", 90, degrees=True).as_matrix()
    side = Transform(turn, point - turn @ point)
    for index in range(10):
        camera = side if index % 2 else IDENTITY
        seen = observation(rotation=camera.rotation.T @ FACING)
        (head,) = step(tracker, index / 30, seen, world_from_camera=camera)
        assert head.id == 0
        assert geodesic_deg(head.rotation, seen.rotation.value) < 0.01


@pytest.mark.parametrize("sigma_deg", [20, 50, 75])
def test_a_nearly_flat_distribution_stays_wide_and_agrees_with_its_f(sigma_deg):
    tracker = Tracker()
    for index in range(20):
        (head,) = step(tracker, index / 30, observation(sigma_deg=sigma_deg))
    assert fisher.mode_and_covariance(head.fisher)[1] == pytest.approx(head.covariance[3:, 3:])
    assert np.degrees(head.covariance[3, 3] ** 0.5) == pytest.approx(sigma_deg, rel=0.25)


@given(st.integers(0, 99))
def test_a_filter_step_is_the_product_of_two_gaussians(seed):
    rng = np.random.default_rng(seed)
    first, second = (
        Estimate(rng.normal(0, 0.002, 3), 1e-4 * np.cov(rng.normal(size=(3, 9)))) for _ in "12"
    )
    prior = POSITION.predict(POSITION.start(first), 0.05)
    seen = np.eye(3, 6).T @ np.linalg.inv(POSITION.noise_share * second.covariance)
    information = np.linalg.inv(prior.covariance)
    covariance = np.linalg.inv(information + seen @ np.eye(3, 6))
    mean = covariance @ (information @ np.r_[prior.value, prior.velocity] + seen @ second.value)
    state = POSITION.update(prior, second)
    assert np.r_[state.value, state.velocity] == pytest.approx(mean, abs=1e-8)
    assert state.covariance == pytest.approx(covariance, abs=1e-8)


@given(st.lists(st.floats(-0.45, 2), max_size=20))
def test_the_clock_takes_small_steps_back_as_no_time(steps_s):
    clock, stamp, elapsed = Clock(), 100.0, 0.0
    clock.advance(stamp)
    for step_s in steps_s:
        stamp, elapsed, before = stamp + step_s, elapsed + max(step_s, 0), clock.now
        assert clock.advance(stamp)
        assert before <= clock.now == pytest.approx(100 + elapsed)
    assert not clock.advance(stamp - 0.6)


@pytest.mark.parametrize(("doubted_at", "reported"), [(None, 6), (2, 3), (6, 6)])
def test_an_uncertain_newcomer_is_reported_once_it_has_lasted(doubted_at, reported):
    tracker, uncertain = Tracker(), observation()._replace(is_certain=False)
    frames = [
        step(tracker, index / 10, uncertain._replace(is_doubtful=index == doubted_at))
        for index in range(10)
    ]
    assert [len(heads) for heads in frames] == [0] * (10 - reported) + [1] * reported


def test_what_passes_for_a_head_in_one_frame_leaves_no_track():
    tracker = Tracker()
    step(tracker, 0, observation()._replace(is_certain=False))
    step(tracker, 0.1)
    assert tracker.tracks == []


def test_a_crop_that_slid_does_not_bring_a_hidden_track_back():
    tracker = Tracker()
    step(tracker, 0, observation())
    step(tracker, 0.1)
    assert step(tracker, 0.2, observation()._replace(may_start=False)) == []


@pytest.mark.parametrize(("wears", "ids"), [(RED, [0]), (BLUE, []), (HAIR_ONLY, []), (None, [])])
def test_a_guess_only_continues_a_track_that_it_looks_like(wears, ids):
    tracker, guess = Tracker(), observation(wears=wears)._replace(may_start=False)
    step(tracker, 0, observation(wears=RED))
    assert [head.id for head in step(tracker, 0.1, guesses=[guess])] == ids


def test_a_guess_beside_the_head_that_it_looks_like_is_not_a_second_head():
    tracker, guess = Tracker(), observation(0.1, wears=OTHER_RED)._replace(may_start=False)
    step(tracker, 0, observation(wears=RED), observation(0.1, wears=RED))
    assert len(step(tracker, 0.1, observation(wears=RED), guesses=[guess])) == 1


def test_a_hidden_head_keeps_to_its_course_and_not_to_its_last_misreading():
    tracker = Tracker()
    for index in range(15):
        step(tracker, index / 15, observation(x=0.5 * index / 15 - 0.08 * (index == 14)))
    step(tracker, 1)
    (ahead,) = tracker.predict(2, 6)
    assert ahead.position.value[0] == pytest.approx(1, abs=0.05)


def test_a_size_that_is_misread_for_a_moment_hardly_moves_a_faceless_head():
    tracker = Tracker()
    for index in range(15):
        seen = observation(z=2.9 if index == 14 else 2.4, has_depth=False)
        (head,) = step(tracker, index / 10, seen)
    assert head.position[2] < 2.6


def test_a_head_does_not_leap_in_the_frame_that_hides_its_face():
    tracker, face = Tracker(), FaceResult(*[None] * 6, landmark_error=0.01, probability=1.0)
    for index in range(14):
        step(tracker, index / 10, observation(z=2.4, has_depth=False)._replace(face=face))
    hidden = observation(x=0.04, z=2.9, has_depth=False)
    hidden = hidden._replace(position=hidden.position.widened(0.03**2 * np.eye(3)))
    (head,) = step(tracker, 1.4, hidden)
    assert (head.id, head.position[2] < 2.55) == (0, True)


@pytest.mark.parametrize(("wears", "head_id"), [(RED, 0), (BLUE, 1), (HAIR_ONLY, 1)])
def test_under_a_guessed_lens_a_track_leaps_aside_only_to_its_own_clothes(wears, head_id):
    def vague(z, wears):
        seen = observation(1.8, z, has_depth=False, wears=wears)
        place = seen.position.widened(np.diag([0, 0, 0.3 * z]) ** 2)
        return seen._replace(position=place, position_by_size=place)

    tracker = Tracker()
    step(tracker, 0, vague(5.8, RED))
    assert [head.id for head in step(tracker, 0.04, vague(7.4, wears))] == [head_id]
