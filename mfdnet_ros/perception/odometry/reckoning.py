"""A turned-away head's rotation, carried on from the last sight of its face.

A network's error from behind comes from the haircut and the view, so it does not average out, but
changes as the head turns. A Kalman filter keeps that error as a state beside the rotation's. The
alignment of snapshots moves the rotation, and the network's readings keep it from drifting.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.perception.odometry.alignment import align
from mfdnet_ros.perception.odometry.snapshot import Snapshot

_KEY_TURN_RAD, _KEY_AGE_S = 0.09, 1.0
"""A keyframe serves until either is passed, so a head that keeps still does not drift."""
_SAME_ERROR_RAD = 0.7
"""The turn over which the network's error loses all but 1/e of its correlation."""
_NOISE_SHARE = 0.15
"""Of a reading's covariance, the part that is new in each keyframe."""
_DRIFT_RAD, _SLIP_RAD = 0.002, 0.01
"""The variance that alignment adds for each radian of turn: about any axis, and about the turn's
own. A sheen stays where it is, and so makes smooth hair seem to turn too little."""
_KEPT_SHARE = 0.1
"""Of a reading's covariance, the part that no view removes: it belongs to the person."""
_CONTRADICTION_CHI2 = 30.0


class Keyframe(NamedTuple):
    """A snapshot, and what was known then. Rotations are `world_from_head`."""

    snapshot: Snapshot
    stamp: float
    rotation: Array
    bias: Array
    """(3,), the reading's error, in its standard deviations."""
    covariance: Array
    """(6, 6), of the rotation and of `bias`."""

    @classmethod
    def start(cls, snapshot: Snapshot, stamp: float, reading: Estimate) -> "Keyframe":
        """From one reading alone, whose error is then the rotation's."""
        root = _root((1 - _NOISE_SHARE) * reading.covariance)
        covariance = np.block([[reading.covariance, -root], [-root, np.eye(3)]])
        return cls(snapshot, stamp, reading.value, np.zeros(3), covariance)

    def is_spent_by(self, stamp: float, rotation: Array) -> bool:
        """Whether a head at this time and rotation calls for a new one."""
        turned = np.vdot(rotation, self.rotation) < 1 + 2 * math.cos(_KEY_TURN_RAD)
        return bool(turned) or stamp - self.stamp > _KEY_AGE_S

    def estimate(self, reading: Estimate) -> Estimate:
        """The rotation, with all of its uncertainty."""
        return Estimate(self.rotation, self.covariance[:3, :3] + _KEPT_SHARE * reading.covariance)

    def advanced(
        self, snapshot: Snapshot, stamp: float, expected: Array, reading: Estimate
    ) -> "Keyframe | None":
        """The state at a later snapshot. None if alignment fails, or the reading contradicts it."""
        turn = align(self.snapshot, snapshot, expected @ self.rotation.T)
        if turn is None:
            return None
        turned = cv2.Rodrigues(turn.value)[0][:, 0]
        angle_rad = math.hypot(*turned) + 1e-9
        kept = math.exp(-angle_rad / _SAME_ERROR_RAD)
        transition, noise = kept * np.eye(6), (1 - kept**2) * np.eye(6)
        transition[:3, :3] = turn.value
        noise[:3, :3] = turn.covariance + _DRIFT_RAD * angle_rad * np.eye(3)
        noise[:3, :3] += _SLIP_RAD / angle_rad * np.outer(turned, turned)
        # Through the rotation vector, or rounding errors would feed back and grow.
        rotation, bias = cv2.Rodrigues(turned)[0] @ self.rotation, kept * self.bias
        covariance = transition @ self.covariance @ transition.T + noise

        root = _root((1 - _NOISE_SHARE) * reading.covariance)
        model = np.hstack([np.eye(3), root])
        innovation = cv2.Rodrigues(reading.value @ rotation.T)[0][:, 0] - root @ bias
        spread = model @ covariance @ model.T + _NOISE_SHARE * reading.covariance
        information = cv2.invert(spread)[1]
        if innovation @ information @ innovation > _CONTRADICTION_CHI2:
            return None
        gain = covariance @ model.T @ information
        step = gain @ innovation
        rotation = cv2.Rodrigues(step[:3])[0] @ rotation
        covariance = covariance - gain @ spread @ gain.T
        return Keyframe(snapshot, stamp, rotation, bias + step[3:], (covariance + covariance.T) / 2)


def _root(covariance: Array) -> Array:
    """The symmetric square root, which changes smoothly as the covariance does."""
    _, values, vectors = cv2.eigen(covariance)
    return vectors.T @ (np.sqrt(np.maximum(values, 0)) * vectors)
