"""Choosing which portraits a batch shows, from where, and in which triplets.

A view is the direction to the camera in the head frame: azimuth to the person's left, elevation up.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.mfdnet.faces import Labels

_BIN_EDGES_DEG = np.arange(-75, 76, 15)
_MOST_TURNED_DEG = 88
FACELESS_DEG = 130
"""From a greater azimuth, a head shows no face."""


class Views(NamedTuple):
    """One entry for each planned crop. The angles are those before the flip."""

    row: Array
    azimuth_deg: Array
    elevation_deg: Array
    turned: Array
    flipped: Array

    def pose_bins(self) -> Array:
        """The paper's twelve bins of 15° of yaw."""
        return np.digitize(np.where(self.flipped, -1, 1) * self.azimuth_deg, _BIN_EDGES_DEG)


def rotation_to_view(camera_from_head: Array) -> tuple[Array, Array]:
    """(..., 3, 3) to azimuth and elevation in degrees."""
    x, y, z = np.moveaxis(-camera_from_head[..., 2, :], -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def view_to_rotation(azimuth_deg: float, elevation_deg: float) -> Array:
    """The rotation of a head that stands upright in the image, seen from this direction."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    ca, sa, ce, se = math.cos(azimuth), math.sin(azimuth), math.cos(elevation), math.sin(elevation)
    return np.array([[-sa, ca, 0], [ca * se, sa * se, -ce], [-ca * ce, -sa * ce, -se]])


def turned_further(camera_from_head: Array, degrees: Array) -> Array:
    """Heads (N, 3, 3), each turned about its own up axis the way that it already faces."""
    azimuth, _ = rotation_to_view(camera_from_head)
    turns = np.outer(-np.sign(azimuth) * np.radians(degrees), [0, 0, 1])
    return camera_from_head @ Rotation.from_rotvec(turns).as_matrix()


def draw_views(labels: Labels, count: int, turned_share: float, rng: np.random.Generator) -> Views:
    """A head is only turned further the way it already faces, so its hidden side stays hidden."""
    weights = labels.weight * ~labels.held_out
    rows = rng.choice(len(weights), count, p=weights / weights.sum())
    azimuth, elevation = rotation_to_view(labels.rotation[rows])
    turned = labels.turnable[rows] & (rng.random(count) < turned_share)
    start = np.minimum(np.abs(azimuth), _MOST_TURNED_DEG)
    end = np.minimum(45 + 1.8 * start, _MOST_TURNED_DEG)
    further = np.sign(azimuth) * rng.uniform(start - 6, end)
    raised = np.clip(elevation + rng.normal(0, 19 - np.abs(further) / 15), -55, 60)
    return Views(
        rows,
        np.where(turned, further, azimuth),
        np.where(turned, raised, elevation),
        turned,
        rng.random(count) < 0.5,
    )


def draw_triplets(pool: Views, count: int, rng: np.random.Generator) -> Array:
    """Indices into the pool: anchors, then positives from their bins, then negatives."""
    bins = pool.pose_bins()
    same = bins[:count, None] == bins
    # The anchor itself is the last resort, for a bin that the pool has only once.
    preference = rng.random(same.shape) * (1 - np.eye(*same.shape))
    positives = np.argmax(preference + same * 2, axis=1)
    negatives = np.argmax(preference + ~same * 2, axis=1)
    return np.concatenate([np.arange(count), positives, negatives])
