"""What a track has learnt of one person's head.

Each direction of view keeps a running mean of what its frames say of the shape. The population's
prior is always added afresh, and it defines the head frame, so the pose cannot drift however long
someone keeps still.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.perception.depth.offsets import Offsets
from mfdnet_ros.perception.depth.surface_fit import InformationForm, SurfaceFit, population_prior
from mfdnet_ros.perception.odometry.reckoning import Keyframe

_VIEW_RAD = 0.35
"""Views this far apart show enough new surface to count as separate evidence."""
_FITS_PER_UPDATE = 4
"""Successive frames say much the same of the shape, so only one in this many is learnt from."""
_LEAST_GAIN = 0.1
"""A view's mean spans about ten updates, so that it follows a change such as glasses put on."""
_MOST_VIEWS = 3
"""More count as no more than this. Views overlap, and the model's errors do not average out."""


class _View(NamedTuple):
    updates: int
    direction_rad: tuple[float, float]
    """The camera's azimuth and elevation in the head frame."""
    evidence: InformationForm


class HeadShape(NamedTuple):
    """A value: learning gives a new one, so a fit that is refused leaves no trace."""

    belief: InformationForm
    """Over the surface model's modes of shape."""
    last_fit: SurfaceFit | None = None
    """The fit of the head's latest observation, if it had one."""
    head_from_fit: Transform = IDENTITY
    """Where that fit lay from the fused pose. The next fit starts at the same offset."""
    fits: int = 0
    views: Mapping[tuple[int, int], _View] = {}
    offsets: Offsets = Offsets()
    """Of the depth in which the head was seen."""
    keyframe: Keyframe | None = None
    """What the head is followed by, while its face is turned away."""

    @classmethod
    def of_stranger(cls) -> "HeadShape":
        """Nothing has been learnt yet."""
        return cls(population_prior())

    def without_fit(self) -> "HeadShape":
        """After a frame that had no fit."""
        return self._replace(last_fit=None) if self.last_fit else self

    def with_fit(self, fit: SurfaceFit, camera_from_head: Transform) -> "HeadShape":
        """After a frame that had this fit, and this fused pose."""
        belief, views = self.belief, self.views
        if self.fits % _FITS_PER_UPDATE == 0:
            belief, views = _learnt(views, fit)
        head_from_fit = camera_from_head.inverse().after(fit.pose)
        return HeadShape(belief, fit, head_from_fit, self.fits + 1, views, self.offsets)


def _learnt(
    views: Mapping[tuple[int, int], _View], fit: SurfaceFit
) -> tuple[InformationForm, Mapping[tuple[int, int], _View]]:
    """The belief and the views, once a fit has joined the view that it was seen from."""
    x, y, z = (-fit.pose.translation_m @ fit.pose.rotation).tolist()
    direction = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    key = round(direction[0] / _VIEW_RAD), round(direction[1] / _VIEW_RAD)

    # The pose is eliminated, so that no error of it is learnt as shape.
    matrix, vector = (np.asarray(part, float) for part in fit.normal_equations)
    through_pose = matrix[6:, :6] @ cv2.invert(matrix[:6, :6] + np.eye(6))[1]
    evidence = InformationForm(
        matrix[6:, 6:] - through_pose @ matrix[:6, 6:], vector[6:] - through_pose @ vector[:6]
    )
    updates, _, known = views.get(key, _View(0, direction, evidence))
    gain = max(1 / (updates + 1), _LEAST_GAIN)
    mean = (old + gain * (new - old) for old, new in zip(known, evidence, strict=True))
    views = {**views, key: _View(updates + 1, direction, InformationForm(*mean))}

    # The next frame shows this view again, so a view counts by how far it is from this one.
    _, directions, evidences = zip(*views.values(), strict=True)
    weights = np.minimum(np.linalg.norm(np.subtract(directions, direction), axis=1) / _VIEW_RAD, 1)
    weights *= _MOST_VIEWS / max(weights.sum(), _MOST_VIEWS)
    parts = zip(population_prior(), zip(*evidences, strict=True), strict=True)
    return InformationForm(*(prior + np.array(part).T @ weights for prior, part in parts)), views
