"""Three rendered people before two cameras: ids and errors, together and from each alone.

pip install motmetrics trackers && python benchmarks/two_cameras.py AVATARS [--seed 10]

Each camera sees a part of the floor. The second one's frames come 0.2 s late.
"""

from pathlib import Path
from typing import Any

import crowds
import motmetrics
import numpy as np
import typer
from joblib import Memory
from scipy.spatial.transform import Rotation

from mfdnet_ros import HeadPoseEstimator
from mfdnet_ros.evaluation.metrics import coverage
from mfdnet_ros.geometry.rotations import geodesic_deg
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.training.synthesis.avatars.crowd import CAMERA, RATE_HZ

PEOPLE, LATE_FRAMES, SAME_PERSON_M = 3, 3, 0.5


def _pose(turn_deg: tuple[float, ...], shift_m: tuple[float, ...]) -> Transform:
    return Transform(Rotation.from_rotvec(turn_deg, degrees=True).as_matrix(), np.array(shift_m))


POSES = {"front": _pose((0, -15, 0), (0, 0, 0)), "side": _pose((0, -80, 0), (3.5, 0, 3))}
MISMEASURED = POSES | {"side": POSES["side"].after(_pose((1, -2.5, 1), (0.04, -0.03, 0.03)))}


def run(
    estimator: HeadPoseEstimator,
    films: dict[str, crowds.Film],
    poses: dict[str, Transform],
    with_depth: bool,
) -> list[list[Any]]:
    """The heads in the world after each frame of the first camera."""
    estimator.reset()
    found = []
    for index in range(len(films["front"])):
        for order, (name, pose) in enumerate(poses.items()):
            if (row := index - order * LATE_FRAMES) >= 0:
                rgb, depth, _ = films[name][row]
                images = rgb, depth if with_depth else None, CAMERA
                heads = estimator.track(
                    *images, stamp=row / RATE_HZ, world_from_camera=pose, camera_name=name
                )
                found += [[head.transformed(pose) for head in heads]] * (order == 0)
    return found


def scored(films: dict[str, crowds.Film], found: list[list[Any]]) -> tuple[Any, dict[Any, Any]]:
    """The events of the ids, and by frame and person the errors of the heads that were found."""
    events, errors = motmetrics.MOTAccumulator(auto_id=True), {}
    for index, heads in enumerate(found):
        views = [film[index][2] for film in films.values()]
        shares = np.max([[each.visible_share for each in view] for view in views], axis=0)
        truths = [POSES["front"].after(Transform(*each.truth[:2])) for each in views[0]]
        places = np.reshape([head.position for head in heads], (-1, 3))
        gaps = np.array([truth.translation_m - places for truth in truths])
        gaps_m = np.linalg.norm(gaps, axis=2)
        counted = shares >= crowds.LEAST_VISIBLE
        judged = counted[gaps_m.argmin(0)] | (gaps_m.min(0) > SAME_PERSON_M)
        near_m = np.where(gaps_m < SAME_PERSON_M, gaps_m, np.nan)[counted][:, judged]
        events.update(np.flatnonzero(counted), np.array([h.id for h in heads])[judged], near_m)
        for person in np.flatnonzero(gaps_m.min(1, initial=1) < SAME_PERSON_M):
            head = heads[column := gaps_m[person].argmin()]
            turn_deg = geodesic_deg(head.rotation, truths[person].rotation)
            errors[index, person] = gaps[person, column], head.covariance[:3, :3], turn_deg
    return events, errors


def main(avatars: Path, seed: int = 10, scenes: int = 2, cache: Path | None = None) -> None:
    """Errors are of the heads that every set-up found, so that they can be compared."""
    estimator, film = HeadPoseEstimator(), Memory(cache, verbose=0).cache(crowds.film)
    setups = {name: {name: pose} for name, pose in POSES.items()}
    setups |= {"both": POSES, "both, one 3° and 6 cm off": MISMEASURED}
    events, errors = dict[str, list[Any]](), dict[str, list[Any]]()
    for each in range(seed, seed + scenes):
        films = {name: film(avatars, each, PEOPLE, pose) for name, pose in POSES.items()}
        for mode, with_depth in (("colour", False), ("fused", True)):
            runs = {
                f"{mode}, {name}": scored(films, run(estimator, films, poses, with_depth))
                for name, poses in setups.items()
            }
            common = set.intersection(*(set(found) for _, found in runs.values()))
            for name, (own, found) in runs.items():
                events.setdefault(name, []).append(own)
                errors.setdefault(name, []).extend(found[key] for key in common)
    for name, rows in errors.items():
        gaps, covariances, turns_deg = map(np.array, zip(*rows, strict=True))
        (held,) = coverage(gaps, covariances, np.array([0.9]))
        print(
            f"{name}: {1000 * np.linalg.norm(gaps, axis=1).mean():.0f} mm, {held:.0%} in the 90% "
            f"region, {turns_deg.mean():.1f}°; {crowds.summary(events[name])}"
        )


if __name__ == "__main__":
    typer.run(main)
