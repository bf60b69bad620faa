"""Where the sellion is: from depth if that shows a head there, else from the head's size."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate, Transform
from mfdnet_ros.perception import focal_error
from mfdnet_ros.perception.depth.refusals import FLAT, WRONG_SIZE
from mfdnet_ros.perception.depth.relief import Relief
from mfdnet_ros.perception.depth.voters import Voters, face_voters, hair_voters
from mfdnet_ros.perception.depth.voting import Range, range_of_sellion
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M, MeanFace
from mfdnet_ros.perception.networks.results import FaceResult, HeadResult
from mfdnet_ros.perception.outline import mean_sized_pose

HEAD_SIZE_SHARE = 0.12
"""The standard deviation of a stranger's size. Adults differ by half as much, but nothing tells
them from children, and the 90% region must reach a toddler's face, at 3/4 of the mean, even if
that is read 3% too small."""
_SELLION_PLACE_M = 0.002
"""The standard deviation of where the sellion is marked."""
_HIDDEN_SELLION_M = 0.015
"""The same where something hides it, so that the network can only guess."""
_SIGMA_PER_ABSOLUTE_ERROR = 1.25
"""√(π/2), as for a Gaussian."""

# Standard deviations for a whole head, whose hair hides its shape: of the size that the network
# reads, and of where it marks the centre.
_READ_SIZE_SHARE = 0.07
_CENTRE_PLACE_M = 0.01

_EYE = np.eye(3)


class Location(NamedTuple):
    """The sellion in the colour camera's frame, in metres."""

    by_size: Estimate
    """If the head has the mean size."""
    by_depth: Estimate | None
    has_relief: bool = False
    """Whether depth shows the face's shape, and not only its range."""
    notice: str = ""
    """For the user, if depth and colour disagree."""

    @property
    def is_head(self) -> bool:
        """False if depth shows a picture or a toy."""
        return self.notice not in (FLAT, WRONG_SIZE)


def locate_face(face: FaceResult, frame: Frame, check_relief: bool) -> Location:
    """Place a face that MFDNet has marked.

    Telling a life-size picture by its relief takes time, so it is only done if `check_relief`.
    """
    crop = face.crop
    middle_m = 1 / (face.scale * crop.half_width)
    behind_sellion_m = crop.camera_from_crop[:, 2].dot(face.rotation).dot(_middle_of_face_m())
    sellion_m = crop.points_to_rays(face.landmarks[0]) * max(
        middle_m - behind_sellion_m, middle_m / 2
    )
    error_share = _SIGMA_PER_ABSOLUTE_ERROR * face.landmark_error
    across_m2 = _SELLION_PLACE_M**2 + (error_share / face.scale) ** 2
    pose = Transform(face.rotation, sellion_m)
    return _locate(pose, error_share, across_m2, face_voters(), frame, check_relief)


def locate_head(
    head: HeadResult, rotation_covariance: Array, frame: Frame, check_relief: bool
) -> Location:
    """The same for a whole head. Its centre is what shows, and the sellion swings about that."""
    pose = mean_sized_pose(head)
    by_size, by_depth, _, notice = _locate(
        pose, _READ_SIZE_SHARE, _CENTRE_PLACE_M**2, hair_voters(), frame, check_relief
    )
    lever = np.cross(head.rotation.dot(HEAD_CENTRE_M), _EYE)
    swing = lever.dot(rotation_covariance).dot(lever.T)
    return Location(by_size.widened(swing), by_depth and by_depth.widened(swing), notice=notice)


def _locate(
    lens_from_head: Transform,
    size_share: float,
    across_m2: float,
    voters: Voters,
    frame: Frame,
    check_relief: bool,
) -> Location:
    """From the pose that the head has if it is of the mean size.

    `size_share` is the standard deviation of the size that the network read, and `across_m2` the
    variance of where it marked the head.
    """
    rotation, guess_m = lens_from_head.rotation, lens_from_head.translation_m * frame.lens_to_camera

    def on_ray(point: Array, range_share2: float, by_depth: bool) -> Estimate:
        covariance = across_m2 * _EYE + range_share2 * point * point[:, None]
        if error := frame.camera.focal_error:
            covariance += focal_error.of_position(point, error, by_depth)
        return Estimate(point, covariance)

    by_size = on_ray(guess_m, HEAD_SIZE_SHARE**2 + size_share**2, by_depth=False)
    if frame.depth is None:
        return Location(by_size, None)
    found = range_of_sellion(guess_m, rotation, voters, frame, check_relief)
    if not isinstance(found, Range):
        return Location(by_size, None, notice=found)
    z, variance, relief, hidden_share = found
    if relief is Relief.FLAT:
        return Location(by_size, None, notice=FLAT)
    by_depth = on_ray(guess_m * z / guess_m[2], (variance + across_m2 / 2) / z**2, by_depth=True)
    guessed = (hidden_share * _HIDDEN_SELLION_M) ** 2 * _EYE
    return Location(by_size.widened(guessed), by_depth.widened(guessed), relief is Relief.SHAPED)


@cache
def _middle_of_face_m() -> Array:
    return MeanFace.load().vertices_m.mean(0)
