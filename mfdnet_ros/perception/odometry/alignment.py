"""How far a head has turned between two snapshots: direct alignment of brightness and depth."""

from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.perception.depth.offsets import RANGE_BIAS_PER_M2
from mfdnet_ros.perception.odometry.snapshot import SIZE, Snapshot, rays_at

_MOST_STEPS, _SETTLED_RAD = 8, 0.002
_FEWEST_POINTS = 80
_MOST_SLOPE_M = 0.008
"""In a pixel. A steeper surface is at the outline, which does not turn with the head."""
_LOWEST_M = -0.1
"""Below the middle of the hair. Lower down is the neck."""
_DETAIL_SIGMA, _DEPTH_SIGMA_M = 0.03, 0.001
_POINTS_PER_INDEPENDENT = 12.0
"""Neighbouring pixels share their errors."""
_GUESS_SIGMA_RAD, _CENTRE_SIGMA_M, _SIZE_SIGMA = 0.15, 0.004, 0.04
_LEAST_INLIERS = 0.5


class Marks(NamedTuple):
    """The points of a snapshot that move with the head."""

    points_m: Array
    """(N, 3), from the middle of the hair, along the view's axes."""
    detail: Array

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Marks":
        """Every second pixel that is on the skull."""
        layers = snapshot.layers[::2].reshape(-1, 6)
        rays = rays_at(snapshot.range_m).reshape(SIZE, SIZE, 3)[::2].reshape(-1, 3)
        points_m = rays * layers[:, 1:2] - (0, 0, snapshot.range_m)
        kept = np.hypot(layers[:, 3], layers[:, 5]) < _MOST_SLOPE_M
        kept &= points_m @ snapshot.view_from_head[:, 2] > _LOWEST_M
        return cls(points_m[kept], layers[kept, 0])


def align(before: Snapshot, now: Snapshot, guess: Array) -> Estimate | None:
    """The turn (3, 3) in the world's frame, from a guess of it. None if the two do not match.

    Gauss-Newton on a turn about the middle of the hair and a shift, with Cauchy's weights.
    """
    marks = Marks.of(before)
    if len(marks.detail) < _FEWEST_POINTS:
        return None
    has_depth = before.has_depth and now.has_depth
    depth_sigma_m = _DEPTH_SIGMA_M + RANGE_BIAS_PER_M2 / 3 * now.range_m**2
    range_sigma_m = 2 * _CENTRE_SIGMA_M + _SIZE_SIGMA * now.range_m * (not has_depth)
    prior = np.array([*[_GUESS_SIGMA_RAD] * 3, *[_CENTRE_SIGMA_M] * 2, range_sigma_m]) ** -2
    turn, moved = now.world_from_view.T @ guess @ before.world_from_view, np.zeros(6)
    for _ in range(_MOST_STEPS):
        arms_m = marks.points_m @ turn.T
        gaps, slopes = _compare(now, arms_m + moved[3:], marks.detail)
        gaps[1] /= depth_sigma_m
        slopes[1] /= depth_sigma_m
        terms = 1 + has_depth
        jacobian = np.concatenate([np.cross(arms_m, slopes[:terms]), slopes[:terms]], 2)
        jacobian, gaps = jacobian.reshape(-1, 6), gaps[:terms].ravel()
        known = np.isfinite(gaps + jacobian[:, 0] + jacobian[:, 1])
        jacobian, gaps = jacobian[known], gaps[known]
        weights = 1 / (1 + gaps**2 / 4)
        weighted = jacobian.T * (weights / _POINTS_PER_INDEPENDENT)
        covariance = cv2.invert(weighted @ jacobian + np.diag(prior))[1]
        step = -covariance @ (weighted @ gaps + prior * moved)
        turn, moved = cv2.Rodrigues(step[:3])[0] @ turn, moved + step
        if step[:3] @ step[:3] < _SETTLED_RAD**2:
            break
    if weights.sum() < _LEAST_INLIERS * terms * len(arms_m):
        return None
    axes = now.world_from_view
    return Estimate(axes @ turn @ before.world_from_view.T, axes @ covariance[:3, :3] @ axes.T)


def _compare(now: Snapshot, points_m: Array, detail: Array) -> tuple[Array, Array]:
    """The gaps (2, N) in detail and in z where points fall, and their slopes (2, N, 3) by place."""
    x, y, z = points_m.T
    z = z + now.range_m
    px_per_m = now.focal_px / z
    pixels = (np.stack([x * px_per_m, y * px_per_m], 1) + (SIZE - 1) / 2).astype(np.float32)
    found = cv2.remap(now.layers, pixels[None], None, cv2.INTER_LINEAR, borderValue=(np.nan,) * 4)[
        0
    ].T
    across, down = found[2:4] * px_per_m, found[4:] * px_per_m
    slopes = np.stack([across, down, -(across * x + down * y) / z], 2)
    slopes[1, :, 2] -= 1
    gaps = np.stack([(found[0] - detail) / _DETAIL_SIGMA, found[1] - z])
    slopes[0] /= _DETAIL_SIGMA
    return gaps, slopes
