"""Constant-velocity Kalman filters, for a point and for a rotation.

Most of an estimate's error stays the same from frame to frame, because it comes from the person's
shape and the view. A filter must not average that away. So it weighs each estimate by the small
share of its covariance that is noise, and adds the rest, the bias, back to what it reports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate

SURFACE_NOISE_SHARE = 0.1
"""Of a pose that the surface fit has sharpened, more of what is left is the sensor's noise."""

_MANOEUVRE_CHI2 = 9.0
"""Noise gives an innovation with a larger squared Mahalanobis distance in 3% of frames."""
_MOST_INFLATION = 30.0
"""After a manoeuvre the covariance grows by this factor at most, which all but restarts it."""

_POSE = np.diag([1.0, 1, 1, 0, 0, 0])
RATE = np.eye(6) - _POSE
_COUPLING = np.eye(6, k=3)
_CROSS = _COUPLING + _COUPLING.T
_EYE = np.eye(6)
_AT_REST = np.zeros(3)


class State(NamedTuple):
    """What a filter knows at one time."""

    value: Array
    """A point (3,) or a rotation (3, 3)."""
    velocity: Array
    """(3,), in metres or radians a second, along the parent frame's axes."""
    covariance: Array
    """(6, 6), of the value's noise and of the velocity."""
    bias_covariance: Array
    """(3, 3), of the error that stays from frame to frame."""

    @property
    def noise_covariance(self) -> Array:
        """(3, 3): how far the next estimate may be from `value`, apart from its own noise."""
        return self.covariance[:3, :3]

    @property
    def estimate(self) -> Estimate:
        """The filtered value, with all of its uncertainty."""
        return Estimate(self.value, self.noise_covariance + self.bias_covariance)


@dataclass(frozen=True)
class Filter:
    """A motion model. Its methods return new states. Units are metres or radians, and seconds."""

    plus: Callable[[Array, Array], Array]
    """A value moved by a step (3,)."""
    minus: Callable[[Array, Array], Array]
    """The step that takes the second value to the first."""
    noise_share: float
    """Of an estimate's covariance, the part that is new in each frame."""
    first_speed: float
    """The standard deviation of a newcomer's velocity."""
    calm_acceleration: float
    """The spectral density of acceleration while the subject keeps still."""
    agility_per_s: float
    """How much of the squared speed is added to it: what moves, changes its speed."""

    def start(
        self, estimate: Estimate, velocity: Array = _AT_REST, extra_noise: Array | None = None
    ) -> State:
        """The state after a first estimate, or after one with a new bias, which is no motion."""
        covariance = self.first_speed**2 * RATE
        covariance[:3, :3] = self.noise_share * estimate.covariance
        if extra_noise is not None:
            covariance[:3, :3] += extra_noise
        bias = (1 - self.noise_share) * estimate.covariance
        return State(estimate.value, velocity, covariance, bias)

    def predict(self, state: State, seconds: float) -> State:
        """The state this much later, or earlier."""
        value, velocity, covariance, bias = state
        density = self.calm_acceleration + self.agility_per_s * float(velocity.dot(velocity))
        transition, drift = _motion_over(round(seconds, 4))
        covariance = transition.dot(covariance).dot(transition.T) + density * drift
        return State(self.plus(value, velocity * seconds), velocity, covariance, bias)

    def update(
        self,
        state: State,
        estimate: Estimate,
        noise_share: float | None = None,
        extra_noise: Array | None = None,
    ) -> State:
        """The state after an estimate for its own time.

        `noise_share` replaces the usual one, and `extra_noise` (3, 3) is added to the noise.
        """
        value, velocity, covariance, _ = state
        noise = (noise_share or self.noise_share) * estimate.covariance
        bias = estimate.covariance - noise
        if extra_noise is not None:
            noise = noise + extra_noise
        innovation = self.minus(estimate.value, value)
        information = cv2.invert(covariance[:3, :3] + noise)[1]
        excess = float(innovation.dot(information).dot(innovation)) / _MANOEUVRE_CHI2
        if excess > 1:
            # Trust the prediction less, by enough to have expected this.
            covariance = covariance * min(excess**2, _MOST_INFLATION)
            covariance[:3, :3] += (1 - 1 / excess) * innovation * innovation[:, None]
            information = cv2.invert(covariance[:3, :3] + noise)[1]
        gain = covariance[:, :3].dot(information)
        step = gain.dot(innovation)
        covariance = covariance - gain.dot(covariance[:3])
        symmetric = (covariance + covariance.T) / 2
        return State(self.plus(value, step[:3]), velocity + step[3:], symmetric, bias)


@lru_cache(maxsize=64)
def _motion_over(seconds: float) -> tuple[Array, Array]:
    """The transition, and the covariance that an acceleration of unit density adds."""
    drift = abs(seconds) * (seconds**2 / 3 * _POSE + seconds / 2 * _CROSS + RATE)
    return _EYE + seconds * _COUPLING, drift


POSITION = Filter(
    np.add,
    np.subtract,
    noise_share=0.04,
    first_speed=0.7,
    calm_acceleration=1e-3,
    agility_per_s=0.5,
)
ROTATION = Filter(
    lambda rotation, step: cv2.Rodrigues(step)[0].dot(rotation),
    lambda rotation, origin: cv2.Rodrigues(rotation.dot(origin.T))[0][:, 0],
    noise_share=0.02,
    first_speed=1.0,
    calm_acceleration=1e-3,
    agility_per_s=2.0,
)
