"""A small picture of one head, with the shape that it is painted on."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import ray_to_rotation
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.depth.voters import HAIR_CENTRE_M, HAIR_RADII_M
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.observation import Observation

SIZE = 56
HALF_WIDTH_M = 0.14
_FEWEST_PX_PER_M = 170.0
"""A head of under 40 pixels shows too little of its hair to be followed by it."""
_REACH_M = 0.16
"""Readings further than this from the head's centre are of something else."""
_BAND_PX = (0.8, 2.5)
_DARKEST = 12.0
"""Levels that are added before the logarithm, so that noise in black hair is no pattern."""


class Snapshot(NamedTuple):
    """Through a virtual camera that has the middle of the hair at (0, 0, `range_m`)."""

    layers: Array
    """(S, S, 6): detail of brightness and z, then their slopes across, then down. z may be NaN."""
    world_from_view: Array
    range_m: float
    view_from_head: Array
    """As the networks read it."""
    has_depth: bool
    """If not, z is that of an ellipsoid."""

    @classmethod
    def take(cls, frame: Frame, seen: Observation, with_depth: bool) -> "Snapshot | None":
        """None if the head is too small."""
        has_depth = with_depth and seen.has_depth and frame.calibrated
        sellion_m = (seen.position if has_depth else seen.position_by_size).value
        centre_m = sellion_m / frame.lens_to_camera + seen.rotation.value.dot(HAIR_CENTRE_M)
        range_m = math.hypot(*centre_m)
        if frame.lens.fx / range_m < _FEWEST_PX_PER_M:
            return None
        crop = Crop(ray_to_rotation(centre_m), HALF_WIDTH_M / range_m)
        view_from_head = crop.camera_from_crop.T.dot(seen.rotation.value)
        rays = rays_at(range_m)
        if has_depth:
            in_camera = rays @ crop.camera_from_crop.T
            span_m = centre_m[2] - _REACH_M, centre_m[2] + _REACH_M
            z_m = frame.depth_m(frame.camera.project(in_camera), span_m) / in_camera[:, 2]
            z_m[np.abs(z_m - range_m) > _REACH_M] = np.nan
        else:
            z_m = _ellipsoid_z(rays, view_from_head, range_m)
        grey = cv2.cvtColor(crop.cut(frame.rgb, frame.lens, SIZE), cv2.COLOR_RGB2GRAY)
        smooth_m = cv2.GaussianBlur(z_m.astype(np.float32).reshape(SIZE, SIZE), (3, 3), 0)
        values = cv2.merge([_detail(grey, np.isfinite(smooth_m)), smooth_m])
        slopes = (cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
        world_from_view = frame.world_from_camera.rotation.dot(crop.camera_from_crop)
        return cls(
            np.dstack([values, *slopes]), world_from_view, range_m, view_from_head, has_depth
        )

    @property
    def focal_px(self) -> float:
        """Of the virtual camera."""
        return SIZE / 2 * self.range_m / HALF_WIDTH_M


def rays_at(range_m: float) -> Array:
    """(S², 3), with z = 1, through the pixels of a snapshot at this range."""
    scale = HALF_WIDTH_M / range_m
    return _unit_rays() * (scale, scale, 1)


@cache
def _unit_rays() -> Array:
    rows, columns = (2 * np.indices((SIZE, SIZE)).reshape(2, -1) + 1) / SIZE - 1
    return np.column_stack([columns, rows, np.ones(SIZE**2)])


def _detail(grey: Array, on_head: Array) -> Array:
    """The fine pattern of the logarithm of brightness, from the head's own pixels alone.

    Shading and the outline stay where they are while the head turns, so they must not count.
    """
    weights = on_head + np.float32(1e-4)
    weighted = cv2.merge([weights * cv2.log(grey + np.float32(_DARKEST)), weights])
    fine, coarse = (cv2.GaussianBlur(weighted, (0, 0), sigma) for sigma in _BAND_PX)
    return fine[..., 0] / fine[..., 1] - coarse[..., 0] / coarse[..., 1]


def _ellipsoid_z(rays: Array, view_from_head: Array, range_m: float) -> Array:
    """Where rays meet the mean head of hair, or NaN."""
    to_sphere = view_from_head / HAIR_RADII_M
    ways, centre = rays @ to_sphere, range_m * to_sphere[2]
    squares, along = np.einsum("ij,ij->i", ways, ways), ways @ centre
    with np.errstate(invalid="ignore"):
        return (along - np.sqrt(along**2 - squares * (centre @ centre - 1))) / squares
