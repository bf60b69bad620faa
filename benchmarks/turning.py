"""Tracked rotation from every side, on rendered people who turn, nod and look about.

python benchmarks/turning.py AVATARS [--seed 100] [--films 24] [--cache FOLDER]

AVATARS is the folder that `mfdnet render-people` takes. Only its held-out people are filmed.
Seeds under 100 served to choose the handover and the constants of `perception/odometry`.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import typer
from joblib import Memory

from mfdnet_ros import Camera, HeadPoseEstimator
from mfdnet_ros.evaluation.metrics import coverage
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import FACING, angles_to_rotation, geodesic_deg, rotation_error
from mfdnet_ros.perception.handover import turned_away_deg
from mfdnet_ros.training.augment import clutter
from mfdnet_ros.training.synthesis.avatars.avatar import Avatar, held_out_identities, identity
from mfdnet_ros.training.synthesis.avatars.looks import random_look
from mfdnet_ros.training.synthesis.avatars.postures import placed, posture
from mfdnet_ros.training.synthesis.avatars.studio import Figure, Light, Studio
from mfdnet_ros.training.synthesis.avatars.truth import HeadTruth, head_truth
from mfdnet_ros.training.synthesis.sensors import SENSORS

CAMERA = Camera(525, 525, 143.5, 143.5, 288, 288)
RATE_HZ, FRAMES = 15, 75
RANGES_M = (0.85, 2.8)
EDGES_DEG = (0, 60, 85, 110, 145, 180)

Film = list[tuple[Array, Array, HeadTruth]]


def film(avatars: Path, seed: int) -> Film:
    """One person turns about once, from a random start. With blur, grain and a depth camera."""
    rng, paths = np.random.default_rng(seed), sorted(avatars.rglob("*.glb"))
    held_out = held_out_identities(paths)
    cast = [path for path in paths if identity(path) in held_out]
    avatar = Avatar.load(cast[rng.integers(len(cast))])
    studio, look = Studio(), random_look(avatar, [], clutter(64, rng), rng)
    light, room = Light.random(FACING[:, 2], rng), clutter(CAMERA.width, rng) // 2 + 64
    range_m, sensor = np.exp(rng.uniform(*np.log(RANGES_M))), rng.choice(list(SENSORS))
    tilt = angles_to_rotation(np.array([0, rng.normal(0, 10), 0])) @ FACING.T
    start_deg = rng.uniform(-180, 180) if seed % 3 == 0 else 0.0
    phases, step_deg = rng.uniform(0, 2 * np.pi, 5), rng.choice([-1, 1]) * rng.uniform(3, 6)
    frames = []
    for index in range(FRAMES):
        waves = np.sin(np.array([1.3, 2.0, 1.1, 0.9, 0.7]) * index / RATE_HZ + phases)
        bones = posture(avatar, np.zeros(3), (25, 14, 6) * waves[:3], np.random.default_rng(seed))
        turn = tilt @ angles_to_rotation(np.array([start_deg + step_deg * index, 0, 0]))
        place_m = np.array([0.06 * waves[3], -0.04, range_m + 0.1 * waves[4]])
        figure = Figure(look, placed(bones, turn, place_m))
        drawn = studio.draw([figure], CAMERA, light)
        rgb = cv2.GaussianBlur(np.where(drawn.ids[..., None] > 0, drawn.rgb, room), (0, 0), 1)
        rgb = (rgb + 3 * rng.standard_normal(rgb.shape, np.float32)).clip(0, 255).astype(np.uint8)
        exact_m = np.where(drawn.ids > 0, drawn.depth_m, range_m + 1.5).astype(np.float32)
        read_m = SENSORS[str(sensor)].read(exact_m, np.zeros_like(exact_m), CAMERA.fx, rng)
        truth = head_truth(avatar, figure, CAMERA, exact_m)
        frames.append((rgb, np.rint(1000 * read_m).astype(np.uint16), truth))
    return frames


def score(estimator: HeadPoseEstimator, films: Sequence[Film], with_depth: bool) -> str:
    """For each range of turn: the share found, the mean and median error, and the coverage."""
    all_deg, rows = [], []
    for frames in films:
        estimator.reset()
        for index, (rgb, depth, truth) in enumerate(frames):
            heads = estimator.track(
                rgb, depth if with_depth else None, CAMERA, stamp=index / RATE_HZ
            )
            all_deg.append(turned_away_deg(truth.camera_from_head, truth.sellion_m))
            for head in sorted(heads, key=lambda head: -head.box[3])[:1]:
                rows.append(
                    (all_deg[-1], head.rotation, truth.camera_from_head, head.covariance[3:, 3:])
                )
    away_deg, rotations, truths, covariances = map(np.array, zip(*rows, strict=True))
    errors_deg, errors = geodesic_deg(rotations, truths), rotation_error(rotations, truths)
    cells = []
    for low, high in pairwise(EDGES_DEG):
        chosen = (away_deg >= low) & (away_deg < high)
        found = chosen.sum() / np.histogram(all_deg, (low, high))[0][0]
        (held,) = coverage(errors[chosen], covariances[chosen], np.array([0.9]))
        mean, median = errors_deg[chosen].mean(), np.median(errors_deg[chosen])
        cells.append(f"{found:4.0%} {mean:4.1f}° {median:4.1f}° {held:4.0%}")
    return " | ".join(cells)


def main(avatars: Path, seed: int = 100, films: int = 24, cache: Path | None = None) -> None:
    """Print the figures."""
    takes = [Memory(cache, verbose=0).cache(film)(avatars, seed + i) for i in range(films)]
    print("Found, mean and median error, and the share in the 90% region, when turned away by")
    print(" " * 7, " | ".join(f"{low}° to {high}°".center(21) for low, high in pairwise(EDGES_DEG)))
    for name, with_depth in {"colour": False, "fused": True}.items():
        print(f"{name:7}", score(HeadPoseEstimator(), takes, with_depth))


if __name__ == "__main__":
    typer.run(main)
