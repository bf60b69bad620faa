"""The depth about one head, through a virtual camera that looks straight at its centre.

It is cut from the depth camera's own image, so depth that is not aligned needs no registration.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import ray_to_rotation
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.depth.readings import UnalignedDepth, to_metres

HALF_WIDTH_M = 0.14
"""Of a patch, at the head's centre. It holds a large head with its hair."""
WITH_SHOULDERS_M = 0.2
"""The half width where no face shows. The neck and shoulders then say more than the hair."""

# M²DL's pictures spend their 255 levels on the 30 cm that end this far behind the head's centre.
_BEHIND_M, _LEVELS_PER_M = 0.12, 850


class Patch(NamedTuple):
    """The head's centre is taken to be at (0, 0, `range_m`) of the patch's frame."""

    depth_m: Array
    """Square, float32, and NaN for no reading."""
    range_m: float
    camera_from_patch: Transform
    """Into the colour camera's frame."""
    half_width_m: float = HALF_WIDTH_M

    @classmethod
    def cut(
        cls,
        depth: UnalignedDepth,
        centre_m: Array,
        size: int,
        rotation: Array | None = None,
        half_width_m: float = HALF_WIDTH_M,
    ) -> "Patch":
        """About a point in the colour camera's frame, and upright if the rotation is known."""
        image, camera, colour_from_depth = depth
        centre_m = colour_from_depth.inverse().apply(centre_m)
        range_m = math.hypot(*centre_m)
        crop = Crop(ray_to_rotation(centre_m), half_width_m / range_m)
        if rotation is not None:
            crop = crop.upright(colour_from_depth.rotation.T @ rotation)
        turn = crop.camera_from_crop
        readings = camera.resample(image, crop.camera(size), turn, interpolation=cv2.INTER_NEAREST)
        # The readings run along the real camera's axis, and not along the patch's.
        across, down, ahead = turn[2].tolist()
        steps = _steps(size) * crop.half_width
        metres = to_metres(readings) / (across * steps + (down * steps + ahead)[:, None])
        camera_from_patch = Transform(
            colour_from_depth.rotation @ turn, colour_from_depth.translation_m
        )
        return cls(metres, range_m, camera_from_patch, half_width_m)

    def picture(self) -> Array:
        """As M²DL sees it: uint8, brighter where nearer, and black for the background and holes."""
        nearness = (self.range_m + _BEHIND_M - self.depth_m) * _LEVELS_PER_M
        return cv2.convertScaleAbs(np.fmax(nearness, 0))


@cache
def _steps(size: int) -> Array:
    return ((2 * np.arange(size) + 1) / size - 1).astype(np.float32)
