"""One node with two cameras. Where they share a frame, no tf2 is needed."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("support.rig")

from mfdnet_ros import Transform
from mfdnet_ros.geometry.transform import IDENTITY, message_to_transform
from mfdnet_ros.recordings.bags import bag_writer

from support.rig import FRAME
from support.scenes import CAMERA, pose, render, turn_on_the_spot

LEFT, RIGHT = pose(x=-0.2), pose(x=0.2)


def test_two_cameras_give_one_set_of_ids_and_either_may_stop(rig):
    rig.start(more_cameras="camera/b:rgb:none", target_frame=FRAME)
    one, (both, _) = render(LEFT), render(LEFT, RIGHT)

    def second():
        header = rig.header()
        rig.publish("b/camera_info", bag_writer.camera_info(header, CAMERA))
        rig.publish("b/rgb", bag_writer.image(header, both, "rgb8"))

    def boxes(array):
        return {head.id: head.box.width > 0 for head in array.heads}

    together = rig.answer(
        lambda: (rig.send(*one), second()), lambda array: sorted(boxes(array).values()) == [0, 1]
    )
    alone = rig.answer(second, lambda array: sum(boxes(array).values()) == 2)
    assert boxes(alone).keys() == boxes(together).keys()
    again = rig.answer(lambda: rig.send(*one), lambda array: len(array.heads) == 1)
    assert boxes(together)[again.heads[0].id]


def test_cameras_that_tf_places_apart_give_one_head_with_a_surer_range(rig):
    turn = Rotation.from_euler("y", -40, degrees=True).as_matrix()
    truth, room_from_side = pose(15, z=0.8), Transform(turn, np.array([0.5, 0, 0.2]))
    rig.fix_frames(("room", FRAME, IDENTITY), ("room", "side", room_from_side))
    rig.start(depth_topic="none", more_cameras="camera/b:rgb:none", target_frame="room")
    (front, _), (side, _) = render(truth), render(room_from_side.inverse().after(truth))

    def second():
        header = rig.header(frame="side")
        rig.publish("b/camera_info", bag_writer.camera_info(header, CAMERA))
        rig.publish("b/rgb", bag_writer.image(header, side, "rgb8"))

    def range_variance(head):
        return head.pose.covariance.reshape(6, 6)[2, 2]

    (alone,) = rig.answer(lambda: rig.send(front)).heads
    array = rig.answer(
        lambda: (rig.send(front), second()),
        lambda array: any(range_variance(h) < 0.8 * range_variance(alone) for h in array.heads),
    )
    (head,) = array.heads
    assert head.id == alone.id
    assert message_to_transform(head.pose.pose)[1] == pytest.approx(truth.translation_m, abs=0.04)


def test_ros4hri_lists_no_faceless_head_and_a_second_publisher_is_named(rig):
    hri = pytest.importorskip("hri_msgs.msg")
    lists = rig.listen(hri.IdsList, "/humans/faces/tracked")
    rig.node.create_publisher(hri.IdsList, "/humans/faces/tracked", 1)
    rig.start(depth_topic="none")
    pictures, _, camera, _ = turn_on_the_spot()

    def from_behind():
        rig.send(pictures[18], None, camera)

    (head,) = rig.answer(from_behind).heads
    assert head.sources & head.SOURCE_FACE_HIDDEN
    # A subscription, and a node's name, may each be discovered after the first heads have come.
    rig.until(lambda: lists and f"{rig.namespace}/rig" in rig.log, from_behind)
    assert "several publishers" in rig.log
    assert not any(each.ids for each in lists)
