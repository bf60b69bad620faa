"""One rotation from MFDNet and the whole-head network, as a face turns into profile and away.

MFDNet has seen no face that is turned by over 112°, and reads every such head as less. So its
result is widened along the turn as it nears that, and the whole-head network takes over.
"""

import math

import numpy as np

from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate

# Angles between the head's forward axis and the direction to the camera.
_FACE_ALONE_DEG, _FACE_SATURATED_DEG = 90.0, 105.0
"""As MFDNet reads them."""
_FACE_FADES_DEG = (100.0, 120.0)
"""As the whole-head network reads them. Past these, MFDNet sees only a cheek and guesses."""
_SATURATION_SIGMA_RAD = math.radians(6)
"""Heads that MFDNet reads as saturated are turned by anything from 100° to 120°."""
_HAIR_ALONE_DEG = (90.0, 150.0)
"""Between these, the cheek and then the ear go out of sight."""
_HAIR_SIGMAS_RAD = np.radians([5.0, 15.0, 5.0])
"""About the head's x, y and z. A haircut moves the line of the nape, and so the pitch that is read.
The renders have too few haircuts to show by how much, so these are assumed."""


def turned_away_deg(rotation: Array, ray: Array) -> float:
    """The angle between a head's forward axis and the way back along a ray (3,) to the camera."""
    cosine = -float(rotation[:, 0].dot(ray)) / math.hypot(*ray.tolist())
    return math.degrees(math.acos(min(max(cosine, -1.0), 1.0)))


def face_suffices(rotation: Array, ray: Array) -> bool:
    """Whether MFDNet's result needs no second network."""
    return turned_away_deg(rotation, ray) < _FACE_ALONE_DEG


def is_past_profile(rotation: Array, ray: Array) -> bool:
    """Whether the whole-head network's rotation counts. Short of that, MFDNet alone does better."""
    return turned_away_deg(rotation, ray) > _FACE_FADES_DEG[0]


def allowing_for_hair(head: Estimate, ray: Array) -> Estimate:
    """The whole-head network's rotation, widened as only hair is left to see."""
    sigmas = _ramp(turned_away_deg(head.value, ray), *_HAIR_ALONE_DEG) * _HAIR_SIGMAS_RAD
    return Estimate(head.value, head.covariance + (head.value * sigmas**2).dot(head.value.T))


def hand_over(face: Estimate, head: Estimate | None, ray: Array) -> Estimate | None:
    """The rotation of a head on a ray (3,). None if it is turned so far that only `head` counts."""
    saturation = _ramp(turned_away_deg(face.value, ray), _FACE_ALONE_DEG, _FACE_SATURATED_DEG)
    if not saturation:
        return face
    axis = np.cross(face.value[:, 0], ray)
    axis *= saturation * _SATURATION_SIGMA_RAD / np.linalg.norm(axis)
    widened = Estimate(face.value, face.covariance + np.outer(axis, axis))
    if head is None or not is_past_profile(head.value, ray):
        return widened
    share = 1 - saturation * _ramp(turned_away_deg(head.value, ray), *_FACE_FADES_DEG)
    if not share:
        return None
    beliefs = share * fisher.from_gaussian(*widened), (1 - share) * fisher.from_gaussian(*head)
    return Estimate(*fisher.mode_and_covariance(fisher.product(*beliefs)))


def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)
