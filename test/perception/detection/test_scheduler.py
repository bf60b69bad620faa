import numpy as np
import pytest

from mfdnet_ros import Settings
from mfdnet_ros.perception.detection.scheduler import Scheduler

SETTINGS = Settings(detection_period_s=0.29, detector_size=400)
ROOM = np.full((480, 640, 3), 120, np.uint8)


@pytest.mark.parametrize(
    ("tracked", "expected", "found", "sizes"),
    [
        pytest.param(2, 2, 2, [200, 0, 0, 200, 0, 0, 400], id="all is well"),
        pytest.param(2, 1, 1, [400] * 7, id="one is hidden"),
        pytest.param(2, 2, 1, [400] * 7, id="one was just lost"),
    ],
)
def test_the_detector_rests_only_while_everyone_is_seen(tracked, expected, found, sizes):
    scheduler, counts = Scheduler(), {"tracked": tracked, "expected": expected, "found": found}
    assert [scheduler.plan(ROOM, i / 10, SETTINGS, **counts) or 0 for i in range(7)] == sizes


def test_a_hidden_head_is_sought_three_times_a_period_and_a_lost_one_at_once():
    scheduler = Scheduler()
    runs = [
        scheduler.plan(ROOM, i / 30, SETTINGS, tracked=2, expected=1, found=1) for i in range(10)
    ]
    assert runs == [400, None, None] * 3 + [400]
    assert scheduler.plan(ROOM, 10 / 30, SETTINGS, tracked=2, expected=2, found=1) == 400


def test_stamps_that_never_advance_do_not_stop_the_detector():
    scheduler = Scheduler()
    assert all(scheduler.plan(ROOM, 5, SETTINGS, tracked=1, expected=1, found=1) for _ in range(4))


def searched(pictures):
    """Which of an empty room's frames, at 30 Hz, the detector runs on."""
    scheduler, nobody = Scheduler(), {"tracked": 0, "expected": 0, "found": 0}
    sizes = [scheduler.plan(rgb, i / 30, SETTINGS, **nobody) for i, rgb in enumerate(pictures)]
    return np.flatnonzero([size == 400 for size in sizes]).tolist()


@pytest.mark.parametrize(("light", "noise"), [(1, 4), (0.1, 1)])
def test_a_still_room_is_seldom_searched_until_a_small_head_shows(light, noise):
    rng, entered = np.random.default_rng(0), ROOM.copy()
    entered[200:222, 311:327] = 60
    grain = rng.normal(0, noise, (3, *ROOM.shape))
    pictures = [light * (ROOM if i < 40 else entered) + grain[i % 3] for i in range(50)]
    assert searched(np.rint(pictures).astype(np.uint8)) == [0, 27, 40]


def test_a_room_that_keeps_changing_is_searched_five_times_a_second():
    pictures = [np.roll(np.indices(ROOM.shape, np.uint8)[1], 9 * i, 1) for i in range(20)]
    assert searched(pictures) == [0, 1, 7, 13, 19]
