"""How far a camera's pose is off, learnt from the heads that another camera sees too."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate, Transform
from mfdnet_ros.perception.tracking.track import Track

_TAPE_MEASURE = np.diag([0.05] * 3 + [math.radians(3)] * 3) ** 2
"""How well a camera's pose is known at first: as if it had been measured by hand."""
_DRIFT = np.diag([0.001] * 3 + [math.radians(0.05)] * 3) ** 2
"""Added with each lesson, so that the error stays open to change and is never thought exact."""
_REPEATED_ERROR = 4.0
"""One person's errors recur from place to place, so each lesson counts for this much less."""
_UNSIZED_RANGE_SHARE = 0.3
"""A range from a head's size is always off the same way, so it must teach next to nothing."""


class ExtrinsicError(NamedTuple):
    """A small motion of the camera in its own frame, that takes its given pose to its true one."""

    step: Array = np.zeros(6)
    """A translation in metres and a rotation vector."""
    covariance: Array = _TAPE_MEASURE

    def corrected(self, track: Track, world_from_camera: Transform) -> Track:
        """A track of this camera where it truly is, with what is unknown of that as a bias."""
        step = Transform(cv2.Rodrigues(self.step[3:])[0], self.step[:3])
        motion = world_from_camera.after(step).after(world_from_camera.inverse())
        moves = _moves(track.position.value, world_from_camera)
        turns = world_from_camera.rotation
        position = track.position._replace(
            value=motion.apply(track.position.value),
            bias_covariance=track.position.bias_covariance + moves @ self.covariance @ moves.T,
        )
        rotation = track.rotation._replace(
            value=motion.rotation @ track.rotation.value,
            bias_covariance=track.rotation.bias_covariance
            + turns @ self.covariance[3:, 3:] @ turns.T,
        )
        trail = tuple((stamp, motion.apply(point_m)) for stamp, point_m in track.trail)
        return track._replace(position=position, rotation=rotation, trail=trail)

    def learnt(
        self, track: Track, world_from_camera: Transform, elsewhere: Estimate
    ) -> "ExtrinsicError":
        """After one Kalman step, from an uncorrected track and where another camera places it."""
        moves = _moves(track.position.value, world_from_camera)
        gap = elsewhere.value - self.corrected(track, world_from_camera).position.value
        noise = _REPEATED_ERROR * (
            steady_position(track, world_from_camera).covariance + elsewhere.covariance
        )
        covariance = self.covariance + _DRIFT
        gain = covariance @ moves.T @ np.linalg.inv(moves @ covariance @ moves.T + noise)
        return ExtrinsicError(self.step + gain @ gap, covariance - gain @ moves @ covariance)


EXACT = ExtrinsicError(covariance=np.zeros((6, 6)))


def steady_position(track: Track, world_from_camera: Transform) -> Estimate:
    """A track's position, with no trust in a range that depth did not measure."""
    point, covariance = track.position.estimate
    if track.is_sized:
        return Estimate(point, covariance)
    along = _UNSIZED_RANGE_SHARE * (point - world_from_camera.translation_m)
    return Estimate(point, covariance + np.outer(along, along))


def _moves(point: Array, world_from_camera: Transform) -> Array:
    """(3, 6): how a point of the world that the camera sees moves with `step`."""
    seen = world_from_camera.inverse().apply(point)
    return world_from_camera.rotation @ np.hstack([np.eye(3), np.cross(seen, np.eye(3))])
