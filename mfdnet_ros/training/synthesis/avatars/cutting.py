"""Filling a renders folder with avatars, seen from every side.

Each shot gives a cut-out for the detector and the whole-head network, a close-up in `faces/` for
MFDNet, and depth in `tasks/` for M²DL.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import FACING, angles_to_rotation
from mfdnet_ros.perception.mean_face import MeanFace
from mfdnet_ros.perception.networks.m2dl import ANY_SIDE
from mfdnet_ros.training.augment import clutter
from mfdnet_ros.training.m2dl.tasks import Examples, Row
from mfdnet_ros.training.mfdnet.faces import Labels, create_portraits
from mfdnet_ros.training.synthesis.avatars import close_ups
from mfdnet_ros.training.synthesis.avatars.avatar import Avatar, held_out_identities, identity
from mfdnet_ros.training.synthesis.avatars.depth_examples import depth_rows
from mfdnet_ros.training.synthesis.avatars.looks import random_look
from mfdnet_ros.training.synthesis.avatars.mesh import Mesh
from mfdnet_ros.training.synthesis.avatars.postures import placed, random_posture
from mfdnet_ros.training.synthesis.avatars.studio import Figure, Light, Look, Studio
from mfdnet_ros.training.synthesis.avatars.truth import head_truth
from mfdnet_ros.training.synthesis.cutouts import HEIGHT, WIDTH, CutoutLabels, cutout_camera

_VIEWS_OF_A_LOOK = 3
_OVERSAMPLING = 1.5
_FINE_PX = int(WIDTH * _OVERSAMPLING), int(HEIGHT * _OVERSAMPLING)
_DISTANCES_M = (0.55, 4.0)


def render_cutouts(avatars: Path, folder: Path, count: int, seed: int = 0) -> None:
    """Draw `count` cut-outs of the .glb files under `avatars`, each about equally often."""
    paths = sorted(avatars.rglob("*.glb"))
    if not paths:
        raise InputError(f"{avatars} holds no .glb files. See docs/training.md.")
    if (folder / "labels.npz").exists():
        raise InputError(f"{folder} already holds renders. Remove it, or name another folder.")
    studio, rng = Studio(), np.random.default_rng(seed)
    portraits = create_portraits(folder / "faces", count, close_ups.SIZE)
    rgba = np.lib.format.open_memmap(
        folder / "cutouts.npy", "w+", np.uint8, (count, HEIGHT, WIDTH, 4)
    )
    cutouts: list[Row] = []
    faces: list[Row] = []
    depths: list[Row] = []
    for row, (avatar, look, held_out) in enumerate(_cast(paths, count, rng)):
        distance_m = float(np.exp(rng.uniform(*np.log(_DISTANCES_M))))
        figure, light = _staged(avatar, look, distance_m, rng)
        camera = cutout_camera(distance_m).part(0, 0, *_FINE_PX, 1 / _OVERSAMPLING)
        picture = studio.draw([figure], camera, light)
        truth = head_truth(avatar, figure, camera, picture.depth_m)
        fine = np.dstack([picture.rgb, 255 * picture.ids])
        rgba[row] = cv2.resize(fine, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        box_px = (truth.box_px + 0.5) / _OVERSAMPLING - 0.5
        cutouts.append((*truth._replace(box_px=box_px), distance_m, held_out))
        depths += depth_rows(picture, camera, truth, held_out, rng)
        if close_up := close_ups.close_up(studio, figure, light, truth, held_out, rng):
            portraits[len(faces)] = close_up[0]
            faces.append(close_up[1])
    rgba.flush()
    Examples.stacked(depths).save(folder / "tasks", ANY_SIDE)
    Labels(*_columns(faces)).save(folder / "faces")
    MeanFace.load().save(folder / "faces" / "mean_face.npz")
    np.savez(folder / "labels.npz", **vars(CutoutLabels(*_columns(cutouts))))


def _cast(
    paths: list[Path], count: int, rng: np.random.Generator
) -> Iterator[tuple[Avatar, Look, bool]]:
    """For each shot, who is in it, how they look, and whether they are held out."""
    apart = held_out_identities(paths)
    wigs: dict[bool, list[Mesh]] = {False: [], True: []}
    shares = np.array_split(np.arange(count), min(len(paths), count))
    for index, share in zip(rng.permutation(len(paths)), track(shares, "Rendering"), strict=False):
        avatar, held_out = Avatar.load(paths[index]), identity(paths[index]) in apart
        wigs[held_out] += [avatar.wig] if avatar.wig else []
        for view in range(len(share)):
            if view % _VIEWS_OF_A_LOOK == 0:
                look = random_look(avatar, wigs[held_out], _pattern(rng), rng)
            yield avatar, look, held_out


def _staged(
    avatar: Avatar, look: Look, distance_m: float, rng: np.random.Generator
) -> tuple[Figure, Light]:
    above_deg = rng.uniform(-55, 85) if rng.random() < 0.2 else rng.normal(8, 15)
    tilt = angles_to_rotation(np.array([0, above_deg, 0]))
    camera_from_room = (
        tilt @ FACING.T @ angles_to_rotation(np.array([rng.uniform(-180, 180), 0, 0]))
    )
    bones = placed(random_posture(avatar, rng), camera_from_room, np.array([0, 0, distance_m]))
    return Figure(look, bones), Light.random(camera_from_room[:, 2], rng)


def _columns(rows: list[Row]) -> Iterator[Array]:
    return map(np.array, zip(*rows, strict=True))


def _pattern(rng: np.random.Generator) -> Array:
    """Stripes, checks, or part of a photograph."""
    if rng.random() < 0.6:
        return clutter(64, rng)
    stripes = np.tile(rng.integers(40, 220, (2, 4, 3)) // 2, (1, 4, 1)).repeat(4, 1)
    checks = stripes[0, :, None] + stripes[rng.integers(2), None, :] * rng.integers(2)
    return (checks * (128 / checks.mean())).clip(0, 255).astype(np.uint8)
