"""A tasks folder: what M²DL learns from. Each task has a file `NAME.npz` of `Examples`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.files import staged
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.depth.patch import Patch
from mfdnet_ros.perception.networks.m2dl import grey_picture

Row = tuple[object, ...]

_UNKNOWN = np.full(3, np.nan)


@dataclass(frozen=True)
class Examples:
    """One row for each picture. Poses are in that picture's frame."""

    pictures: Array
    """uint8 (N, S, S)."""
    rotation: Array
    sellion: Array
    """From the picture's centre, in half widths. NaN where it is not known."""
    is_head: Array
    held_out: Array

    @classmethod
    def stacked(cls, rows: list[Row]) -> "Examples":
        """From a tuple of the fields for each picture."""
        columns = zip(zip(*rows, strict=True), ("u1", "f4", "f4", "?", "?"), strict=True)
        return cls(*(np.array(column, dtype) for column, dtype in columns))

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(*(array[rows] for array in vars(self).values()))

    def save(self, folder: Path, task: str) -> None:
        """Write one task's file, unless it exists."""
        with staged(folder / f"{task}.npz", overwrite=False) as scratch:
            np.savez(scratch, **vars(self))


def depth_row(patch: Patch, pose: Transform, held_out: bool) -> Row:
    """An example of the depth task."""
    seen = patch.camera_from_patch.inverse().after(pose)
    sellion = (seen.translation_m - [0, 0, patch.range_m]) / patch.half_width_m
    return patch.picture(), seen.rotation, sellion, True, held_out


def colour_row(rgb: Array, rotation: Array, held_out: bool) -> Row:
    """An example of the colour task, from a crop as MFDNet's are framed."""
    return grey_picture(rgb), rotation, _UNKNOWN, True, held_out


def headless_row(picture: Array, held_out: bool) -> Row:
    """An example, for any task, of what is no head."""
    return picture, np.eye(3), _UNKNOWN, False, held_out


def load_tasks(folder: Path) -> dict[str, Examples]:
    """Every task in a folder, by name."""
    remedy = "Make the tasks folder with `mfdnet render` or `mfdnet prepare --model m2dl`."
    tasks = {}
    for path in sorted(folder.glob("*.npz")):
        try:
            with np.load(path) as arrays:
                tasks[path.stem] = Examples(**arrays)
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is not a task's examples. {remedy}") from error
    if not tasks:
        raise InputError(f"{folder} holds no tasks. {remedy}")
    return tasks


def check_unused(folder: Path) -> None:
    """Before the work of filling a tasks folder."""
    if any(folder.glob("*.npz")):
        raise InputError(f"{folder} already holds tasks. Remove it, or name another folder.")
