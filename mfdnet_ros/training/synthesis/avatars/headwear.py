"""Hair, hats, hoods, masks, glasses and headsets, each made to fit a head."""

from dataclasses import dataclass

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.synthesis.avatars.mesh import Mesh, ramp, sheet

_CENTRE_M = np.array([-0.09, 0.0, 0.0])
_ROWS, _COLUMNS = 19, 36
_POLAR, _AZIMUTH = np.meshgrid(
    np.linspace(0.01, np.pi, _ROWS), np.linspace(-np.pi, np.pi, _COLUMNS + 1), indexing="ij"
)
_WAYS = np.dstack(
    [np.sin(_POLAR) * np.cos(_AZIMUTH), np.sin(_POLAR) * np.sin(_AZIMUTH), np.cos(_POLAR)]
)
_WIDEST_ROW = 10
_CIRCLE = np.linspace(-np.pi, np.pi, 17)
_HEM_M = 0.002
"""How ragged an edge of cloth is."""


@dataclass(frozen=True)
class Skull:
    """How far a head, with its hair, reaches from its middle in each direction of a grid."""

    radii_m: Array

    @classmethod
    def around(cls, points_m: Array) -> "Skull":
        """A smooth hull of points in the head frame."""
        x, y, z = (points_m - _CENTRE_M).T
        reach_m = np.sqrt(x * x + y * y + z * z)
        rows = np.rint(np.arccos(z / reach_m) / np.pi * (_ROWS - 1)).astype(int)
        columns = np.rint((np.arctan2(y, x) / np.pi + 1) * _COLUMNS / 2).astype(int) % _COLUMNS
        radii_m = np.full((_ROWS, _COLUMNS), 0.07)
        np.maximum.at(radii_m, (rows, columns), reach_m)
        radii_m[:2] = radii_m[:2].max()
        wrapped = cv2.morphologyEx(np.tile(radii_m, 3), cv2.MORPH_CLOSE, np.ones((3, 3)))
        smooth = np.maximum(cv2.blur(wrapped, (3, 3)), wrapped - 0.003)
        return cls(smooth[:, _COLUMNS : 2 * _COLUMNS + 1])

    def shell(self, lift_m: Array | float) -> Array:
        """A grid of points this far above the head."""
        return _CENTRE_M + _WAYS * (self.radii_m + lift_m)[..., None]

    def drape(self, lift_m: Array | float, length_m: float, taper: float) -> Array:
        """A shell that hangs free from the head's widest part, and narrows by a share."""
        points = self.shell(lift_m)
        fall = np.linspace(0, 1, _ROWS - _WIDEST_ROW)[:, None, None]
        rim = points[_WIDEST_ROW] - _CENTRE_M
        narrowed = 1 - taper * np.minimum(fall * length_m / 0.13, 1) ** 2 * np.array([0.5, 1, 0])
        points[_WIDEST_ROW:] = _CENTRE_M + rim * narrowed - fall * length_m * np.array([0.2, 0, 1])
        return points


def above_hairline_m(points_m: Array, brow_m: float, nape_m: float, ear_m: float = 0.0) -> Array:
    """The height over a line from the forehead, round the ears or `ear_m` lower, to the nape."""
    turn = np.abs(np.arctan2(points_m[..., 1], points_m[..., 0] - _CENTRE_M[0]))
    turns = (0.55, 1.0, 1.3, 1.55, 1.85, 2.4)
    heights_m = (brow_m, 0.025, -0.015 - ear_m / 2, 0.012 - ear_m, -0.01 - 1.5 * ear_m, nape_m)
    return points_m[..., 2] - np.interp(turn, turns, heights_m)


def short_hair(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """Cropped, tousled or an afro, and often tied up behind."""
    volume_m = rng.choice([0.002, 0.01, 0.02, 0.045], p=[0.35, 0.35, 0.2, 0.1])
    height_m = above_hairline_m(skull.shell(0), rng.uniform(0.025, 0.07), rng.uniform(-0.1, -0.02))
    lift_m = volume_m * ramp(height_m, -0.01, rng.uniform(0.02, 0.1)) * _lumps(0.25, rng)
    parts = [sheet(skull.shell(lift_m + 0.001), coat, 0.5 - height_m / rng.uniform(0.015, 0.06))]
    if volume_m < 0.015 and rng.random() < 0.55:
        knot_m = skull.shell(0.015)[rng.integers(2, 13), 0]
        if rng.random() < 0.4:
            return [*parts, _ball(knot_m, rng.uniform(0.028, 0.05, 3), coat)]
        along = np.linspace(0, 1, 9)[:, None]
        tip_m = np.array([-0.255, rng.normal(0, 0.03), knot_m[2] - rng.uniform(0.1, 0.3)])
        path_m = knot_m + (tip_m - knot_m) * along ** np.array([0.3, 1, 1.3])
        parts.append(_tube(path_m, rng.uniform(0.018, 0.035) * np.sin(0.6 + 2.3 * along), coat))
    return parts


def medium_hair(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """A mop that tapers into the neck, over none, some or all of the ears."""
    lift_m = rng.uniform(0.003, 0.025) * _lumps(0.3, rng)
    lift_m *= ramp(skull.shell(0)[..., 2], -0.1, rng.uniform(-0.05, 0.08))
    points = skull.drape(lift_m + 0.001, 0.15, rng.uniform(0.15, 0.55))
    brow_m, nape_m, ear_m = rng.uniform((0.01, -0.15, 0), (0.07, -0.06, 0.055))
    height_m = above_hairline_m(points, brow_m, nape_m, ear_m)
    return [sheet(points, coat, 0.5 - height_m / rng.uniform(0.015, 0.07))]


def long_hair(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """From a bob to below the shoulders, with a parting or a fringe."""
    length_m = rng.uniform(0.07, 0.32)
    lift_m = rng.uniform(0.003, 0.022) * _lumps(0.3, rng) * ramp(np.abs(_AZIMUTH) + 2, 1, 3)
    points = skull.drape(lift_m, length_m, rng.uniform(-0.2, 0.35))
    opening = rng.uniform(0.75, 1.5) + rng.normal(0, 0.12) * np.sign(_AZIMUTH)
    across_m = 0.09 * (opening - np.abs(_AZIMUTH))
    below_m = (
        rng.uniform(0.02, 0.09) - rng.uniform(0, 0.6) * np.abs(points[..., 1]) - points[..., 2]
    )
    tips = 0.8 * ramp(-points[..., 2], 0.6 * length_m, length_m + 0.02)
    return [sheet(points, coat, np.maximum(0.5 + np.minimum(across_m, below_m) / 0.03, tips))]


def hat(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """A woolly hat or a helmet, a cap with its peak to the front or the back, or a brimmed hat."""
    kind = rng.choice(["woolly", "cap", "brimmed"], p=[0.35, 0.42, 0.23])
    front, back = rng.uniform(0.36, 0.45), rng.uniform(0.48, 0.66 if kind == "woolly" else 0.55)
    edge = (_ROWS - 1) * (front + (back - front) * (1 - np.cos(_AZIMUTH[0])) / 2)
    rows = (np.linspace(0, 1, 9)[:, None] * edge).astype(np.float32)
    columns = np.broadcast_to(np.arange(_COLUMNS + 1, dtype=np.float32), rows.shape).copy()
    lift_m = rng.uniform(0.004, 0.012 if kind == "cap" else 0.025)
    crown = cv2.remap(skull.shell(lift_m), columns, rows, cv2.INTER_LINEAR)
    crown[..., 2] += rng.exponential(0.012) * np.linspace(1, 0, 9)[:, None] ** 0.5
    if kind == "woolly":
        return [sheet(crown, coat)]
    outward = _WAYS[_ROWS // 2] - (0, 0, rng.uniform(-0.2, 0.4))
    if kind == "cap":
        facing = 1 if rng.random() < 0.85 else -1
        peak_m = rng.uniform(0.05, 0.085) * np.clip(facing * outward[:, :1] - 0.4, 0, 1) ** 0.5
        brim_m = 1.3 * peak_m * (outward * (0, 0.2, 1) + (facing, 0, 0))
    else:
        brim_m = rng.uniform(0.025, 0.08) * outward
    return [sheet(crown, coat), sheet(np.array([crown[-1], crown[-1] + brim_m]), coat)]


def hood(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """A loose hood, or a close headscarf."""
    loose = rng.random() < 0.5
    lift_m = (rng.uniform(0.015, 0.03) if loose else 0.006) * _lumps(0.25, rng)
    points = skull.drape(lift_m, 0.22, rng.uniform(0.05, 0.25))
    width_m, height_m = rng.uniform((0.062, 0.085), (0.072, 0.1)) + 0.015 * loose
    oval = np.hypot(points[..., 1] / width_m, (points[..., 2] + 0.035) / height_m)
    inside_m = np.minimum(0.07 * (1 - oval), points[..., 0] + 0.085)
    return [sheet(points, coat, 0.5 + inside_m / _HEM_M)]


def scarf(coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """A scarf, a high collar, or a hood that is down."""
    ring = np.column_stack([np.cos(_CIRCLE), np.sin(_CIRCLE), -0.4 * np.cos(_CIRCLE)])
    path_m = (-0.1, 0, rng.uniform(-0.16, -0.13)) + rng.uniform(0.06, 0.08) * ring
    behind = rng.uniform(0, 0.03) * ramp(-ring[:, :1], 0, 1)
    return [_tube(path_m, rng.uniform(0.015, 0.035) + behind, coat)]


def mask(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """Over the mouth and most often the nose, with loops to the ears."""
    points = skull.shell(0.006)
    top_m = rng.choice([-0.018, -0.045], p=[0.85, 0.15]) - 0.2 * np.abs(points[..., 1])
    outside_m = np.maximum(points[..., 2] - top_m, rng.uniform(-0.07, -0.045) - points[..., 0])
    loop_m = np.array([[-0.04, 0.07, -0.035], [-0.1, 0.083, 0], [-0.105, 0.078, -0.05]])
    loops = [_tube(loop_m * (1, side, 1), 0.002, coat) for side in (1, -1)]
    return [sheet(points, coat, 0.5 + outside_m / _HEM_M), *loops]


def glasses(coat: Array, dark: Array | None, rng: np.random.Generator) -> list[Mesh]:
    """Frames, and if `dark` is a paint, lenses."""
    wire_m, squareness = rng.uniform(0.001, 0.0035), rng.uniform(0.5, 1)
    outline = np.column_stack([0 * _CIRCLE, np.cos(_CIRCLE), np.sin(_CIRCLE)])
    outline = (
        np.sign(outline) * np.abs(outline) ** squareness * (0, 0.027, rng.uniform(0.014, 0.024))
    )
    outline[:, 0] = -0.2 * outline[:, 1]
    middle_m = np.array([0.002, 0.035, -0.008])
    arm_m = np.array([[-0.004, 0.064, 0], [-0.03, 0.076, 0.001], [-0.11, 0.084, -0.002]])
    parts = [_tube(np.array([[0.007, -0.01, 0], [0.007, 0.01, 0]]), wire_m, coat)]
    for side in np.array([[1, 1, 1], [1, -1, 1]]):
        rim_m = (middle_m + outline) * side
        parts += [_tube(rim_m, wire_m, coat), _tube(arm_m * side, wire_m, coat)]
        if dark is not None:
            parts.append(sheet(np.array([rim_m, (middle_m + outline / 100) * side]), dark))
    return parts


def headset(skull: Skull, coat: Array, rng: np.random.Generator) -> list[Mesh]:
    """Headphones, or one time in four a visor for virtual reality."""
    shell = skull.shell(0.005)
    if rng.random() < 0.25:
        visor = _ball(np.array([0.015, 0, 0]), np.array([0.045, 0.085, 0.042]), coat, 0.4)
        return [visor, _tube(shell[8], 0.009, coat)]
    right, left = shell[:11, _COLUMNS // 4], shell[:11, 3 * _COLUMNS // 4]
    radii_m = rng.uniform((0.028, 0.015, 0.035), (0.045, 0.028, 0.05))
    cups = [_ball(side[-1] * (1, 0.97, 1), radii_m, coat, 0.7) for side in (left, right)]
    return [_tube(np.vstack([right[::-1], left]), rng.uniform(0.005, 0.012), coat), *cups]


def _lumps(spread: float, rng: np.random.Generator) -> Array:
    lumps = np.exp(rng.normal(0, spread, _POLAR.shape))
    lumps[:, -1], lumps[0] = lumps[:, 0], 1
    return lumps


def _ball(centre_m: Array, radii_m: Array, coat: Array, roundness: float = 1.0) -> Mesh:
    ways = _WAYS[::2, ::3]
    return sheet(centre_m + np.sign(ways) * np.abs(ways) ** roundness * radii_m, coat)


def _tube(path_m: Array, radius_m: Array | float, coat: Array) -> Mesh:
    along = np.gradient(path_m, axis=0)
    flat_way = np.linalg.svd(path_m - path_m.mean(0))[2][-1]
    across = np.cross(along, flat_way)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    turn = _CIRCLE[::2, None, None]
    return sheet(path_m + radius_m * (np.cos(turn) * across + np.sin(turn) * flat_way), coat)
