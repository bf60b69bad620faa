"""Where in a frame to look: at the heads that are tracked, and in the detector's boxes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import ray_to_rotation
from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.handover import face_suffices
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.networks.results import HEAD_CROP_WIDTH_M
from mfdnet_ros.perception.tracking.track import Track

_MOST_DOUBT_S = 1.5
"""Asked often enough, a network sees a head in some edge or shadow. So one that has been doubtful
for this long is left for the detector to find again."""
_NEAREST_M = 0.1
"""A head predicted nearer than this is behind the lens, or fills it."""
_BEYOND_EDGE = 0.1
"""The share of the image by which a sellion may be outside it while some of the head shows."""
_HEAD_CROP_MARGIN = 1.45
"""The side of the whole-head network's crop over the longer side of a detected box."""


class Region(NamedTuple):
    """Where a track expects its head."""

    lens_from_head: Transform
    """The predicted pose, in the frame of `Frame.lens`."""
    head_size: float
    face: Crop | None
    """For MFDNet, if the face was clear and towards the camera."""

    def head(self) -> Crop:
        """For the whole-head network."""
        centre_m = self.lens_from_head.apply(self.head_size * HEAD_CENTRE_M)
        half_width = self.head_size * HEAD_CROP_WIDTH_M / 2 / math.hypot(*centre_m)
        return Crop(ray_to_rotation(centre_m), half_width).upright(self.lens_from_head.rotation)


class Detection(NamedTuple):
    """Where the detector sees a head."""

    box: Array
    """x, y, width, height in pixels."""
    score: float


def expected_regions(tracks: Sequence[Track], frame: Frame) -> list[Region]:
    """A region for each predicted track that the last frame showed, if it is in view."""
    return _regions([track for track in tracks if track.is_visible], frame)


def sought_regions(tracks: Sequence[Track], frame: Frame) -> list[Region]:
    """The same for each that has been reported, hidden or not."""
    return _regions([track for track in tracks if track.is_confirmed], frame)


def _regions(tracks: Sequence[Track], frame: Frame) -> list[Region]:
    regions = []
    for track in tracks:
        if track.stamp - track.clear_at > _MOST_DOUBT_S:
            continue
        rotation, sellion_m = track.pose(frame.camera_from_world)
        if sellion_m[2] < _NEAREST_M or not frame.camera.sees(sellion_m, _BEYOND_EDGE):
            continue
        last, ray, face = track.last, sellion_m / frame.lens_to_camera, None
        if last.face and not last.is_doubtful and face_suffices(rotation, ray):
            # The last crop was upright, and so is this one, so offsets mean the same in both.
            offset, half_width = last.outline.framing
            nearer = math.hypot(*last.position.value / frame.lens_to_camera) / math.hypot(*ray)
            on_sellion = Crop(ray_to_rotation(ray), half_width * nearer).upright(rotation)
            face = on_sellion.reframed(offset / half_width, 1.0)
        regions.append(Region(Transform(rotation, ray), track.head_size, face))
    return regions


def detected_crop(box: Array, frame: Frame) -> Crop:
    """The whole-head network's crop of a box, upright in the world if that has a z axis up."""
    crop = Crop.around_box(box, frame.lens, _HEAD_CROP_MARGIN)
    if frame.world_from_camera is IDENTITY:
        return crop
    up = frame.camera_from_world.rotation[:, 2]
    # Near the line of sight, up has no direction in the image. An optical frame's z is there too.
    is_across = abs(up.dot(crop.camera_from_crop[:, 2])) < math.cos(math.pi / 4)
    return crop.upright(frame.camera_from_world.rotation) if is_across else crop
