"""Several cameras, fed with observations. No model is loaded."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mfdnet_ros.evaluation.metrics import coverage, mahalanobis_squared
from mfdnet_ros.geometry.rotations import FACING, geodesic_deg
from mfdnet_ros.geometry.transform import IDENTITY, Estimate, Transform
from mfdnet_ros.perception.tracking.combining import fused
from mfdnet_ros.perception.tracking.filters import POSITION, ROTATION
from mfdnet_ros.perception.tracking.merger import Merger
from mfdnet_ros.perception.tracking.tracker import Tracker

from support.observations import BLUE, RED, observation, step


def pose(yaw_deg, *translation_m):
    turn = Rotation.from_euler("y", yaw_deg, degrees=True)
    return Transform(turn.as_matrix(), np.array(translation_m, float))


POSES = {"front": IDENTITY, "side": pose(-80, 2, 0, 1.6)}
TAPE_ERROR = Transform(Rotation.from_rotvec([0.03, -0.05, 0.02]).as_matrix(), np.full(3, 0.04))


class Room:
    def __init__(self, side_error=IDENTITY, has_depth=True):
        numbers = itertools.count()
        self.merger = Merger(itertools.count())
        self.trackers = {name: Tracker(numbers) for name in POSES}
        self.given = POSES | {"side": POSES["side"].after(side_error)}
        self.has_depth = has_depth

    def show(self, camera, stamp, *places, wears=None, size=1.0):
        """The ids of the people at these x and z."""
        camera_from_world, seen = POSES[camera].inverse(), []
        for x, z in places:
            point = camera_from_world.apply(np.array([x, 0, z]))
            rotation = camera_from_world.rotation @ FACING
            seen.append(
                observation(*point[::2], size, self.has_depth, rotation=rotation, wears=wears)
            )
        step(self.trackers[camera], stamp, *seen, world_from_camera=self.given[camera])
        self.merger.update(camera, stamp, self.trackers[camera].tracks, self.given[camera], 6)
        tracks = [track for track in self.visible() if track.last.outline.box.any()]
        return [min(tracks, key=lambda t: gap_m(t, place)).id for place in places if tracks]

    def visible(self):
        return [track for track in self.merger.people() if track.is_visible]


def gap_m(track, place):
    return np.linalg.norm(track.position.value - (place[0], 0, place[1]))


def three_people(stamp):
    return [(-0.6 + 0.3 * stamp, 1.5), (0.5 - 0.3 * stamp, 2.2), (0.1, 3 - 0.1 * stamp)]


@settings(max_examples=8)
@given(st.randoms(use_true_random=True), st.booleans(), st.booleans())
def test_three_people_have_three_ids_in_whatever_order_frames_come(random, exact, has_depth):
    room = Room(IDENTITY if exact else TAPE_ERROR, has_depth)
    waiting = {name: [i / 10 + k / 30 for i in range(20)] for k, name in enumerate(POSES)}
    ids = set()
    while any(waiting.values()):
        oldest = min(stamps[0] for stamps in waiting.values() if stamps)
        camera = random.choice([n for n, s in waiting.items() if s and s[0] < oldest + 0.25])
        stamp = waiting[camera].pop(0)
        ids.add(tuple(room.show(camera, stamp, *three_people(stamp))))
        assert len(room.visible()) == 3
    assert ids == {(0, 1, 2)}


def test_a_late_frame_gets_the_pose_of_its_own_time():
    room = Room()
    for index in range(15):
        room.show("front", index / 10 + 0.3, (index / 10 - 0.7, 2))
        room.show("side", index / 10, (index / 10 - 1, 2))
    assert gap_m(*room.visible(), (0.4, 2)) < 0.02


@pytest.mark.parametrize(
    ("last_front_s", "first_side_s", "wears", "same"),
    [(2, 1, None, True), (1, 1.6, None, True), (1, 3.5, RED, True), (1, 3.5, BLUE, False)],
)
def test_an_id_goes_along_from_one_view_to_the_other(last_front_s, first_side_s, wears, same):
    room, ids = Room(TAPE_ERROR), set()
    for stamp in np.arange(0, 5, 0.1):
        place = (0.3 * stamp - 0.8, 2)
        ids |= {*room.show("front", stamp, *[place] * int(stamp < last_front_s), wears=RED)}
        ids |= {*room.show("side", stamp, *[place] * int(stamp > first_side_s), wears=wears)}
    assert len(ids) == (1 if same else 2)


@pytest.mark.parametrize("stopped", POSES)
def test_a_camera_that_stops_and_starts_again_loses_no_id(stopped):
    room, ids = Room(TAPE_ERROR), set()
    for stamp in np.arange(0, 10, 0.2):
        for camera in POSES:
            if camera != stopped or not 1 < stamp < 9:
                ids.add(tuple(room.show(camera, stamp, *three_people(stamp / 3))))
                assert len(room.visible()) == 3
    assert ids == {(0, 1, 2)}


def test_those_seen_only_by_a_stopped_camera_are_hidden_and_then_forgotten():
    room = Room()
    room.show("side", 0, (0, 2))
    for stamp, visible, remembered in ((0.3, 1, 1), (0.6, 0, 1), (6.1, 0, 0)):
        room.show("front", stamp)
        assert (len(room.visible()), len(room.merger.people())) == (visible, remembered)


def test_the_camera_that_kept_sight_of_someone_keeps_their_id():
    room = Room()
    for stamp in np.arange(0, 4, 0.1):
        place = (0.5 * stamp - 1, 2)
        assert room.show("side", stamp, place) == [0]
        assert room.show("front", stamp, *[place] * int(not 1 < stamp < 3)) in ([], [0])
        assert [track.id for track in room.merger.people()] == [0]


def test_two_who_were_taken_for_one_are_parted_and_the_first_keeps_the_id():
    room = Room()
    for stamp in np.arange(0, 3, 0.1):
        (first,) = room.show("front", stamp, (0, 2))
        (second,) = room.show("side", stamp + 0.05, (0, 2.1 + 0.5 * stamp))
    assert first == 0 != second
    assert len(room.visible()) == 2


def test_cameras_that_differ_in_their_colours_agree_on_one_id_and_hand_it_over():
    room, ids = Room(TAPE_ERROR), set()
    for stamp in np.arange(0, 3, 0.1):
        place = (0.3 * stamp - 0.8, 2)
        ids |= {*room.show("front", stamp, *[place] * int(stamp < 1), wears=RED)}
        ids |= {*room.show("side", stamp, place, wears=np.roll(RED, 500, axis=1))}
    assert ids == {0}


def test_without_depth_a_misread_range_neither_parts_a_person_nor_joins_two():
    room, places = Room(has_depth=False), [(0, 2), (0.15, 2.5)]
    for index in range(20):
        assert room.show("front", index / 10, *places) == [0, 1]
        room.show("side", index / 10, *places, size=0.8 if 8 < index < 12 else 1)
        assert [track.id for track in room.merger.people()] == [0, 1]


def test_two_ids_that_prove_to_be_one_person_leave_the_older():
    room = Room()
    for index in range(40):
        room.show("front", index / 10, (0, 2), wears=RED)
        room.show("side", index / 10, (0, np.interp(index, (18, 33), (3.5, 2))), wears=RED)
    assert [track.id for track in room.merger.people()] == [0]


def test_a_wrong_camera_pose_is_learnt_and_allowed_for_until_then():
    room = Room(TAPE_ERROR)
    for stamp in np.arange(0, 12, 0.1):
        place = (0.7 * np.sin(stamp), 2 + 0.7 * np.cos(stamp))
        room.show("front", stamp, *[place] * int(not 0.1 < stamp < 1 and stamp < 10))
        room.show("side", stamp, place)
        (track,) = room.visible()
        error = track.position.value - (place[0], 0, place[1])
        assert mahalanobis_squared(error, track.position.estimate.covariance) < 11
    uncorrected = room.trackers["side"].tracks[0]
    assert gap_m(track, place) < 0.015 < 0.08 < gap_m(uncorrected, place)


def test_a_small_head_without_depth_is_placed_by_both_views_and_spoils_no_pose():
    room, place = Room(has_depth=False), (0.1, 1.8)
    for stamp in np.arange(0, 1, 0.1):
        for camera in POSES:
            room.show(camera, stamp, place, size=0.92)
    alone = min(gap_m(tracker.tracks[0], place) for tracker in room.trackers.values())
    assert gap_m(*room.visible(), place) < 0.75 * alone


def test_the_fused_covariance_holds_errors_that_are_half_shared():
    rng = np.random.default_rng(0)
    turns = Rotation.random(2, random_state=1).as_matrix()
    roots = turns @ np.diag([0.01, 0.02, 0.06]) @ turns.swapaxes(1, 2)
    errors, covariances = [], []
    for shared, *own in rng.normal(size=(600, 3, 3)):
        views = zip(roots, own, strict=True)
        states = [POSITION.start(Estimate(r @ (shared + e) / 2**0.5, r @ r)) for r, e in views]
        error, covariance = fused(POSITION, states).estimate
        errors.append(error)
        covariances.append(covariance)
    assert coverage(np.array(errors), np.array(covariances), np.array(0.9)) == pytest.approx(
        0.9, abs=0.035
    )


def test_a_view_that_reads_a_head_back_to_front_is_left_out():
    backwards = FACING @ np.diag([-1, -1, 1])
    states = [
        ROTATION.start(Estimate(rotation, sigma**2 * np.eye(3)))
        for rotation, sigma in ((backwards, 0.2), (FACING, 0.1))
    ]
    assert geodesic_deg(fused(ROTATION, states).value, FACING) < 0.01
