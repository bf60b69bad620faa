"""Where someone who was last seen at one place is likely to turn up."""

import math
from typing import NamedTuple

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.tracking.track import CHANGING_SHARE, Track

WALKING_M_PER_S = 1.5

_COURSE_S = 1.2
"""People keep to their course for about this long."""
_STEP_M = 0.5
"""How far from its place a head may be found again, beyond what can be walked meanwhile."""
_NEAR_M, _STRAYING_M_PER_S, _ROOM_M = 0.25, 0.4, 1.5
"""The standard deviation from that course: at once, more for each second, and at most."""
_MOST_RISE_M = 0.25
"""Up and down it grows no further: only those who sit or stand up change their height."""
_STRANGERS_PER_M3 = 0.1
"""How densely strangers turn up, for each known person who does."""
_TAIL = 4
"""The degrees of freedom of Student's distribution: people turn back, and ranges are misread."""


class Whereabouts(NamedTuple):
    """Of a head's centre, which stays put when its rotation is misread. In the world's frame."""

    stamp: float
    centre_m: Array
    covariance: Array
    velocity: Array
    up: Array
    """The axis of the world that is nearest to the head's own."""

    @classmethod
    def of(cls, track: Track) -> "Whereabouts":
        """Of a track that has just been `missed`."""
        up = np.eye(3)[np.abs(track.rotation.value[:, 2]).argmax()]
        velocity, covariance = track.position.velocity, track.position.estimate.covariance
        return cls(track.stamp, track.centre_m, covariance, velocity - velocity.dot(up) * up, up)

    def log_odds(self, track: Track) -> float:
        """That a head at a track's place and time is this person, and no stranger."""
        seconds = abs(track.stamp - self.stamp)
        moved_m = track.centre_m - self.centre_m
        noise = CHANGING_SHARE * (self.covariance + track.position.estimate.covariance)
        reach_m = _STEP_M + WALKING_M_PER_S * seconds + 2 * math.sqrt(noise.trace())
        if math.hypot(*moved_m) > reach_m:
            return -math.inf
        lasted_s = _COURSE_S * (1 - math.exp(-seconds / _COURSE_S))
        gap_m = moved_m - self.velocity * math.copysign(lasted_s, track.stamp - self.stamp)
        stray_m = min(_NEAR_M + _STRAYING_M_PER_S * seconds, _ROOM_M)
        vertical = np.outer(self.up, self.up)
        stray_m2 = stray_m**2 * (np.eye(3) - vertical) + min(stray_m, _MOST_RISE_M) ** 2 * vertical
        return math.log(density(gap_m, noise + stray_m2) / _STRANGERS_PER_M3)


def density(gap: Array, covariance: Array) -> float:
    """Of a gap (3,), under a distribution with heavy tails and the peak of a Gaussian."""
    chi2 = float(gap.dot(np.linalg.solve(covariance, gap)))
    volume = math.sqrt((2 * math.pi) ** 3 * np.linalg.det(covariance))
    return math.pow(1 + chi2 / _TAIL, -(_TAIL + 3) / 2) / volume
