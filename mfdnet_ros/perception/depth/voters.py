"""The points of the mean head at which depth is read, to find its range."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.mesh import evenly_spread
from mfdnet_ros.perception.depth.head_surface import HeadSurface
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M

_VOTER_SPACING_M = 0.02
"""This gives about 100 visible points."""
_FACE_SHAPE_M, _HAIR_SHAPE_M = 0.004, 0.015
HAIR_CENTRE_M = HEAD_CENTRE_M + np.array([-0.025, 0.0, 0.015])
HAIR_RADII_M = np.array([0.108, 0.085, 0.115])


class Voters(NamedTuple):
    """Points of the mean head, in the head frame."""

    points_m: Array
    normals: Array
    weights: Array
    least_cosine: float
    """Points that face the camera less squarely than this may read what is behind the head."""
    shape_m: float
    """The standard deviation of a person's surface about these points."""
    thickness_m: float
    """Votes this near each other come from one surface. A hand before it is further off."""


@cache
def face_voters() -> Voters:
    """Evenly spread points of the mean head's front. Those near the sellion say most about it."""
    surface = HeadSurface.load()
    kept = evenly_spread(surface.points_m, _VOTER_SPACING_M)
    points = surface.points_m[kept].astype(float)
    weights = 1 / (0.03**2 + np.sum(points**2, axis=1))
    return Voters(points, surface.normals[kept].astype(float), weights, 0.35, _FACE_SHAPE_M, 0.025)


@cache
def hair_voters() -> Voters:
    """Evenly spread points all round an ellipsoid, on a Fibonacci lattice."""
    count = 400
    heights, angles = np.linspace(-1, 1, count), np.pi * (3 - 5**0.5) * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    unit = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    normals = unit / HAIR_RADII_M
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    points_m = HAIR_CENTRE_M + unit * HAIR_RADII_M
    return Voters(points_m, normals, np.ones(count), 0.65, _HAIR_SHAPE_M, 0.04)
