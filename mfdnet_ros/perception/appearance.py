"""What tells one person from another for a few seconds: the colours of their hair and clothes.

Nothing of the face is used. The histograms stay in memory, and end with the id.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import ndtr

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import image_roll_rad
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.outline import HEAD_WIDTH_M

# The crown, collar, chest, belly and legs: each is a half width, and a top and a bottom below the
# head's centre. They are narrow enough to stay on a body that is seen from the side.
_PARTS_M = (
    (0.05, -0.105, -0.06),
    (0.09, 0.13, 0.23),
    (0.09, 0.24, 0.40),
    (0.09, 0.41, 0.62),
    (0.10, 0.70, 1.20),
)
_SAMPLES_M = np.array(
    [
        (x, y)
        for half, top, bottom in _PARTS_M
        for x in np.linspace(-half, half, 6)
        for y in np.linspace(top, bottom, 6)
    ]
)
_NECK_ROLL_RAD = math.radians(30)
"""A head that is this near to upright, sideways or upside down is tilted on a body that is so."""
_BODY_HALF_WIDTHS_M = (0.19, 0.33)
"""Beside its head's centre, a body covers all up to the first, and nothing past the second."""
_BODY_DEPTHS_M = (-0.33, 0.25)
"""The side of a body that shows lies this far before or behind its head's centre."""
_RANGE_RATIO_SIGMA = 0.12
"""Of the log of the ratio of two ranges that are read from sizes. It blurs who is in front."""

_DARK_LEVEL = 12.0
"""Added to each channel, so that noise in the shadows gives no colour."""
_PALE_LOG_RATIO = 0.2
"""Most clothes are nearly grey, so hues get finer bins up to this ratio of two channels."""
_FROM_LOG_RGB = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32).T
"""To brightness, red against green, and blue against green."""
_BRIGHTNESSES = np.linspace(2.7, 5.5, 10, dtype=np.float32)
_HUES = np.linspace(-2.7, 2.7, 11, dtype=np.float32)
_BLUR_BINS = 0.7
"""Each sample is spread over its neighbouring bins, since light differs from place to place."""


def describe(frame: Frame, observations: Sequence[Observation]) -> list[Observation]:
    """The observations with their `appearance`, as `histograms` gives it."""
    if not observations:
        return []
    boxes = np.array([seen.outline.head_box for seen in observations])
    sizes = np.array([seen.head_size for seen in observations])
    centres, px_per_m = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2] / HEAD_WIDTH_M / sizes
    axes = np.array([_body_axes(seen) for seen in observations])
    pixels = centres[:, None] + px_per_m[:, None, None] * (_SAMPLES_M @ axes)

    size = (frame.camera.width, frame.camera.height)
    shown = np.all((pixels >= 0) & (pixels <= np.subtract(size, 1)), axis=2).astype(np.float32)
    ranges_m = np.array([seen.pose.apply(HEAD_CENTRE_M)[2] for seen in observations])
    for row, (seen, range_m) in enumerate(zip(observations, ranges_m, strict=True)):
        if seen.has_depth:
            gaps_m = frame.depth_m(pixels[row], (range_m / 2, 2 * range_m)) - range_m
            shown[row] *= ~((gaps_m < _BODY_DEPTHS_M[0]) | (gaps_m > _BODY_DEPTHS_M[1]))
        elif len(observations) > 1:
            on_others_m = (pixels[row] - centres[:, None]) @ axes.swapaxes(1, 2)
            in_front = ndtr((range_m - ranges_m) / (range_m + ranges_m) * 2 / _RANGE_RATIO_SIGMA)
            in_front[row] = 0
            covered = _covered(on_others_m / px_per_m[:, None, None]) * in_front[:, None]
            shown[row] *= np.prod(1 - covered, axis=0)

    rgb = cv2.remap(frame.rgb, pixels.astype(np.float32), None, cv2.INTER_LINEAR)
    shape = len(observations), len(_PARTS_M), -1
    looks = histograms(rgb.reshape(*shape, 3), shown.reshape(shape))
    return [seen._replace(appearance=look) for seen, look in zip(observations, looks, strict=True)]


def histograms(rgb: Array, shown: Array) -> Array:
    """(..., parts, bins), from samples (..., parts, N, 3) and how surely each is of the person.

    Each part's histogram sums to the share of the part that shows.
    """
    colours = np.log(rgb + np.float32(_DARK_LEVEL), dtype=np.float32) @ _FROM_LOG_RGB
    brightness = _spread(colours[..., 0], _BRIGHTNESSES) * shown[..., None] / shown.shape[-1]
    hues = _spread(np.arcsinh(colours[..., 1:] / _PALE_LOG_RATIO), _HUES)
    both = (hues[..., 0, :, None] * hues[..., 1, None, :]).reshape(*shown.shape, -1)
    return (brightness.swapaxes(-1, -2) @ both).reshape(*shown.shape[:-1], -1)


def _spread(values: Array, bins: Array) -> Array:
    """Each value's shares (..., bins). The far bins keep a trace: tiny floats are slow."""
    steps = (values.clip(bins[0], bins[-1])[..., None] - bins) / (bins[1] - bins[0])
    shares = np.exp(-np.minimum(np.square(steps / _BLUR_BINS) / 2, 10))
    return shares / shares.sum(-1, keepdims=True)


def _body_axes(seen: Observation) -> list[tuple[float, float]]:
    """The directions in the image of across and down."""
    roll = image_roll_rad(seen.rotation.value)
    if abs(tilt := math.remainder(roll, math.pi / 2)) < _NECK_ROLL_RAD:
        roll -= tilt
    return [(math.cos(roll), math.sin(roll)), (-math.sin(roll), math.cos(roll))]


def _covered(points_m: Array) -> Array:
    """How surely a person covers points (..., 2), given across and down from their head."""
    across_m, down_m, radius_m = np.abs(points_m[..., 0]), points_m[..., 1], HEAD_WIDTH_M / 2
    by_head = (across_m < radius_m) & (down_m > -radius_m)
    return np.where(down_m > radius_m, np.interp(across_m, _BODY_HALF_WIDTHS_M, (1, 0)), by_head)
