"""The course of a head, from where its centre has lately been.

The last sightings before a head is hidden are of a half-hidden head, and mislead a filter. Medians
over a longer time tell better where it is going.
"""

import numpy as np

from mfdnet_ros.geometry.arrays import Array

Trail = tuple[tuple[float, Array], ...]
"""Stamps and points, the oldest first."""

_TRAIL_S = 0.6
_USUAL_SPEED_M_PER_S = 0.75


def extended(trail: Trail, stamp: float, point_m: Array) -> Trail:
    """With a new point, and without those that are too old to tell the course."""
    while trail and not 0 < stamp - trail[0][0] < _TRAIL_S:
        trail = trail[1:]
    return (*trail, (stamp, point_m))


def course(trail: Trail, noise_m2: Array) -> tuple[Array, Array]:
    """The point at the latest stamp, and the velocity. Noise (3, 3) is not taken for motion."""
    stamps, points_m = map(np.array, zip(*trail, strict=True))
    ages_s, half = stamps[-1] - stamps[:, None], len(trail) // 2
    velocity = np.zeros(3)
    if half and (spans_s := ages_s[:half] - ages_s[-half:]).all():
        measured = _median((points_m[-half:] - points_m[:half]) / spans_s)
        doubt = noise_m2 / (_USUAL_SPEED_M_PER_S * spans_s.mean()) ** 2
        velocity = np.linalg.solve(np.eye(3) + doubt, measured)
    return _median(points_m + ages_s * velocity), velocity


def _median(rows: Array) -> Array:
    """NumPy's takes ten times as long."""
    ordered = np.sort(rows, axis=0)
    return (ordered[len(rows) // 2] + ordered[(len(rows) - 1) // 2]) / 2
