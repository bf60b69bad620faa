"""Whether a scene is as it was, for a small fraction of what the detector costs."""

import cv2

from mfdnet_ros.geometry.arrays import Array

_CELLS = (40, 30)
"""A cell is about as large as the smallest head that the detector finds."""
_SAMPLES_A_SIDE = 4
"""In a cell. Their mean has a quarter of a pixel's noise, or less."""
_LEAST_CHANGE, _CHANGE_SHARE = 2.0, 0.06
"""In levels, and as a share of the picture's mean, so that someone who enters a dim room counts."""


def thumbnail(rgb: Array) -> Array:
    """The mean colour of each cell."""
    samples = cv2.resize(rgb, [_SAMPLES_A_SIDE * side for side in _CELLS])
    return cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA)


def has_changed(before: Array, now: Array) -> bool:
    """Whether any cell of two thumbnails differs by more than a camera's noise."""
    level = sum(cv2.mean(before)) / 3
    return bool(cv2.norm(before, now, cv2.NORM_INF) > _LEAST_CHANGE + _CHANGE_SHARE * level)
