import numpy as np
import pytest

from mfdnet_ros.geometry.rotations import roll_to_rotation
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.appearance import describe
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.tracking.looks import SURELY_ALIKE, joined, likeness

from support.observations import BLUE, HAIR_ONLY, OTHER_RED, RED
from support.scenes import turn_on_the_spot


@pytest.fixture
def person(estimator):
    pictures, depths, camera, _ = turn_on_the_spot()
    estimator.track(pictures[0], depths[0], camera, stamp=0)
    (track,) = estimator.tracks
    return Frame(pictures[0], depths[0], camera), track.last


def test_someone_who_turned_away_is_known_from_behind_but_not_in_other_clothes(estimator, person):
    pictures, _, camera, _ = turn_on_the_spot()
    changed, (first,) = pictures[18].copy(), estimator.tracked_ids
    changed[135:] = 200, 40, 40
    for index in range(1, 14):
        estimator.track(pictures[index], None, camera, stamp=index / 15)
    for rgb, start, ids in ((pictures[18], 4, [0]), (changed, 8, [0, 1])):
        for stamp in (start, start + 0.2, start + 0.4):
            estimator.track(rgb, None, camera, stamp=stamp)
        assert [each - first for each in estimator.tracked_ids] == ids


def test_what_is_hidden_or_outside_the_image_is_unknown(person):
    frame, seen = person
    shown = describe(frame, [seen])[0].appearance.sum(1)
    assert shown[[0, 2, 4]] == pytest.approx([1, 1, 0], abs=0.2)

    nearer = seen._replace(
        position=seen.position._replace(value=0.8 * seen.position.value),
        outline=seen.outline._replace(head_box=seen.outline.head_box + np.array([60, 0, 0, 0])),
    )
    in_colour = Frame(frame.rgb, None, frame.camera)
    by_size = [each._replace(sources=Source.FACE_SIZE) for each in (seen, nearer)]
    assert describe(in_colour, by_size)[0].appearance[2].sum() < 0.5
    frame.depth = np.where(np.arange(256)[:, None] > 140, 500, frame.depth).astype(np.uint16)
    assert describe(frame, [seen])[0].appearance[2].sum() == 0


def test_the_clothes_are_found_under_a_head_that_lies_on_its_side(person):
    frame, seen = person
    x, y, side, _ = seen.outline.head_box
    turned = seen._replace(
        rotation=Transform(roll_to_rotation(np.pi / 2), np.zeros(3)).apply_to(seen.rotation),
        outline=seen.outline._replace(head_box=np.array([255 - y - side, x, side, side])),
    )
    (lying,) = describe(
        Frame(np.rot90(frame.rgb, -1), np.rot90(frame.depth, -1), frame.camera), [turned]
    )
    upright = describe(frame, [seen])[0].appearance
    assert lying.appearance == pytest.approx(upright, abs=0.005)


def test_hair_alone_proves_nothing_but_clothes_do():
    worn = 30 * RED
    assert likeness(worn, OTHER_RED) > SURELY_ALIKE > likeness(worn, HAIR_ONLY) > 0
    assert likeness(worn, BLUE) < 0 == likeness(worn, 0 * BLUE)


def test_a_look_fades_into_the_latest_and_keeps_what_is_out_of_sight():
    look = RED
    for view in [BLUE] * 40 + [HAIR_ONLY] * 100:
        look = joined(look, view, most_frames=10)
    assert likeness(look, BLUE) > SURELY_ALIKE
    assert likeness(look, RED) < 0
