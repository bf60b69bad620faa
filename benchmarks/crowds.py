"""How well ids last in rendered crowds of eight, beside ByteTrack on the same detections.

pip install motmetrics trackers && python benchmarks/crowds.py AVATARS [--seed 10] [--scenes 4]

AVATARS is the folder that `mfdnet render-people` takes. Only its held-out people are filmed.
Seeds under 10 served to choose the tracker's thresholds.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import motmetrics
import numpy as np
import supervision
import typer
from joblib import Memory
from trackers import ByteTrackTracker

from mfdnet_ros import HeadPoseEstimator
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.training.synthesis.avatars.avatar import Avatar, held_out_identities, identity
from mfdnet_ros.training.synthesis.avatars.crowd import CAMERA, RATE_HZ, Shown, film_crowd
from mfdnet_ros.training.synthesis.sensors import SENSORS

PEOPLE, SECONDS = 8, 16
LEAST_VISIBLE = 0.7
"""A head that shows less than this is neither missed nor false, as in the MOT benchmarks."""

Film = list[tuple[Array, Array, list[Shown]]]
Reported = tuple[Array, Array]
"""Ids (N,), and boxes (N, 4) of left, top, right and bottom."""


def film(
    avatars: Path, seed: int, people: int = PEOPLE, world_from_camera: Transform = IDENTITY
) -> Film:
    """With a camera's grain, and a Kinect's depth."""
    rng, paths = np.random.default_rng(seed), sorted(avatars.rglob("*.glb"))
    held_out = held_out_identities(paths)
    cast = rng.permutation([i for i, path in enumerate(paths) if identity(path) in held_out])
    frames = []
    loaded = [Avatar.load(paths[i]) for i in cast[:people]]
    scene_rng, rng = rng, np.random.default_rng([seed, 1])
    for rgb, depth_m, shown in film_crowd(loaded, SECONDS, scene_rng, world_from_camera.inverse()):
        grainy = (rgb + 3 * rng.standard_normal(rgb.shape, np.float32)).clip(0, 255)
        read_m = SENSORS["kinect"].read(depth_m, np.zeros_like(depth_m), CAMERA.fx, rng)
        frames.append((grainy.astype(np.uint8), np.rint(1000 * read_m).astype(np.uint16), shown))
    return frames


def ours(estimator: HeadPoseEstimator, frames: Film, with_depth: bool) -> Iterator[Reported]:
    """The boxes are of whole heads, so that they do not jump when a face turns away."""
    estimator.reset()
    for index, (rgb, depth, _) in enumerate(frames):
        estimator.track(rgb, depth if with_depth else None, CAMERA, stamp=index / RATE_HZ)
        tracks = [track for track in estimator.tracks if track.is_visible]
        boxes = np.reshape([track.last.outline.head_box for track in tracks], (-1, 4))
        boxes[:, 2:] += boxes[:, :2]
        yield np.array([track.id for track in tracks], int), boxes


def byte_track(detections: list[Reported], lifetime_s: float) -> Iterator[Reported]:
    """It keeps a lost id for as long as we do. Its buffer counts frames at 30 Hz."""
    tracker = ByteTrackTracker(lost_track_buffer=round(30 * lifetime_s), frame_rate=RATE_HZ)
    for ids, boxes in detections:
        given = supervision.Detections(boxes, confidence=np.ones(len(ids)))
        found = tracker.update(given)
        has_id = found.tracker_id >= 0
        yield found.tracker_id[has_id], found.xyxy[has_id]


def scored(frames: Film, reported: list[Reported]) -> Any:
    """A head counts for a person if its middle is within half their box's size of theirs."""
    events = motmetrics.MOTAccumulator(auto_id=True)
    for (_, _, shown), (ids, boxes) in zip(frames, reported, strict=True):
        true = np.array([each.truth.box_px for each in shown])
        gaps = ((true[:, None] - boxes).reshape(len(true), -1, 2, 2)).mean(2)
        distances = np.linalg.norm(gaps, axis=2) / (true[:, 2:] - true[:, :2]).max(1)[:, None]
        counted = np.array([each.visible_share >= LEAST_VISIBLE for each in shown])
        judged = counted[distances.argmin(0)] | (distances.min(0) > 0.5)
        distances[distances > 0.5] = np.nan
        events.update(np.flatnonzero(counted), ids[judged], distances[counted][:, judged])
    return events


def summary(events: list[Any]) -> dict[str, float]:
    """Over all the scenes."""
    names = ["idf1", "num_switches", "num_transfer", "recall", "precision"]
    table = motmetrics.metrics.create().compute_many(events, metrics=names, generate_overall=True)
    return table.loc["OVERALL", names].round(3).to_dict()


def main(avatars: Path, seed: int = 10, scenes: int = 4, cache: Path | None = None) -> None:
    """Print the figures over all the scenes. `cache` keeps the films between runs."""
    estimator, runs = HeadPoseEstimator(), dict[str, list[Any]]()
    for each in range(seed, seed + scenes):
        frames = Memory(cache, verbose=0).cache(film)(avatars, each)
        for mode, with_depth in (("colour", False), ("fused", True)):
            own = list(ours(estimator, frames, with_depth))
            theirs = list(byte_track(own, estimator.settings.id_lifetime_s))
            runs.setdefault(f"ours, {mode}", []).append(scored(frames, own))
            runs.setdefault(f"ByteTrack, {mode}", []).append(scored(frames, theirs))
    for name, events in runs.items():
        print(f"{name}: {summary(events)}")


if __name__ == "__main__":
    typer.run(main)
