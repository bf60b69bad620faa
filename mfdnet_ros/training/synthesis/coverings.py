"""What hides part of a face from a depth camera: masks, a headset and a hand, in the head frame."""

from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.mesh import vertex_normals, wound_outward
from mfdnet_ros.training.synthesis.people import Mesh
from mfdnet_ros.training.synthesis.props import SPHERE, hand

COVERINGS = ("cup mask", "thin mask", "headset", "hand")

_CLOTH_COLOURS = ((235, 235, 235), (150, 190, 225), (30, 30, 35))
"""White, pale blue and black. One covering in four has any other colour, which may be skin's."""
_CLOTH_M = 0.002


def covering(kind: str, head_m: Array, skin: Array, rng: np.random.Generator) -> Mesh:
    """One of `COVERINGS`, of a random cut, for a head with these points (N, 3) and RGB skin."""
    if kind == "hand":
        return _hand(skin, rng)
    is_usual = rng.random() < 0.75
    colour = np.asarray(rng.choice(_CLOTH_COLOURS) if is_usual else rng.uniform(30, 230, 3))
    if kind == "headset":
        ahead, *radii = rng.uniform((0.005, 0.04, 0.078, 0.036), (0.025, 0.05, 0.092, 0.048))
        return _solid(np.sign(SPHERE) * np.abs(SPHERE) ** 0.4 * radii + (ahead, 0, -0.003), colour)
    x, y, z = head_m.T
    below_eyes = z < rng.uniform(-0.025, -0.012) - 0.25 * np.abs(y)
    under_m = head_m[below_eyes & (x > -0.06) & (x < 0.04) & (z > -0.125) & (np.abs(y) < 0.075)]
    cloth_m = np.vstack([under_m, under_m * (1, -1, 1)]) * (1, 1.03, 1) + (_CLOTH_M, 0, 0)
    if kind == "thin mask":
        return _solid(cloth_m, colour)
    front_m = under_m[:, 0].max() + rng.uniform(0.008, 0.025)
    radii_m = rng.uniform((0.05, 0.055, 0.052), (0.065, 0.068, 0.062))
    return _solid(SPHERE * radii_m + (front_m - radii_m[0], 0, -0.068), colour)


def _hand(skin: Array, rng: np.random.Generator) -> Mesh:
    """Over the mouth, a cheek or an eye: from touching the face to 10 cm before it."""
    palette = {"skin": np.append(skin, 0), "cloth": np.append(rng.uniform(30, 230, 3), 0)}
    mesh = Mesh.joined(Mesh.of_blob(blob, palette) for blob in hand(rng))
    aside_m, height_m = rng.uniform((-0.07, -0.13), (0.07, -0.06))
    ahead_m = 0.025 - 0.4 * abs(aside_m) + 0.1 * rng.random() ** 2
    turn = Rotation.from_rotvec(rng.normal((0, 0, 8 * aside_m), (0.5, 0.1, 0.15)))
    vertices_m = turn.apply(mesh.vertices_m) + np.array([ahead_m, aside_m, height_m])
    return replace(mesh, vertices_m=vertices_m, normals=turn.apply(mesh.normals))


def _solid(points_m: Array, colour: Array) -> Mesh:
    """The convex hull of points, as cloth spans the hollows of a face."""
    corners, triangles = np.unique(ConvexHull(points_m).simplices, return_inverse=True)
    vertices_m, nothing = points_m[corners], np.zeros(len(corners))
    triangles = wound_outward(vertices_m, triangles.reshape(-1, 3), vertices_m.mean(0))
    normals, colours = vertex_normals(vertices_m, triangles), nothing[:, None] + colour
    return Mesh(vertices_m, normals, colours, 0 * normals, nothing, nothing, triangles)
