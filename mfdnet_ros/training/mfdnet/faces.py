"""A faces folder: what `mfdnet train` learns from.

`portraits.npy` holds square RGB pictures (N, S, S, 3), and `labels.npz` holds `Labels`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.mean_face import MeanFace


@dataclass
class Labels:
    """One row for each portrait."""

    rotation: Array
    """Relative to the line of sight, in the portrait's axes."""
    mesh_px: Array
    """The face's vertices (V, 3): column, row, and depth on the same scale."""
    px_per_m: Array
    """The scale of the mean face that fits the mesh."""
    turnable: Array
    """Whether the mesh follows the face closely enough to draw it from another side."""
    weight: Array
    """How often the portrait is drawn. Zero for one without a trusted label."""
    held_out: Array
    """Whether the portrait is for validation."""

    def save(self, folder: Path) -> None:
        """Write labels.npz."""
        np.savez(folder / "labels.npz", **vars(self))


@dataclass(frozen=True)
class Faces:
    """The contents of a faces folder. The portraits stay on disk."""

    portraits: Array | Sequence[Array]
    labels: Labels
    mean_face: MeanFace

    @classmethod
    def load(cls, folder: Path) -> "Faces":
        """Open a faces folder."""
        try:
            with np.load(folder / "labels.npz") as arrays:
                labels = Labels(**arrays)
            portraits = np.asarray(np.load(folder / "portraits.npy", mmap_mode="r"))
            return cls(portraits, labels, MeanFace.load(folder / "mean_face.npz"))
        except FileNotFoundError as error:
            raise InputError(
                f"{error.filename} does not exist. Make the faces folder with `mfdnet prepare` "
                "or `mfdnet label`."
            ) from error

    def joined(self, others: "Faces", share: float) -> "Faces":
        """With other faces, which are drawn this share of the time."""
        ours, theirs = self.labels, others.labels
        if self.portraits[0].shape != others.portraits[0].shape:
            raise InputError(
                f"The faces have {len(self.portraits[0])} px a side, and the renders "
                f"{len(others.portraits[0])}. Give that as `--size` to `mfdnet prepare`."
            )
        own, other = ((each.weight * ~each.held_out).sum() for each in (ours, theirs))
        theirs = replace(theirs, weight=theirs.weight * share / (1 - share) * own / other)
        columns = zip(vars(ours).values(), vars(theirs).values(), strict=True)
        portraits = [*self.portraits[: len(ours.weight)], *others.portraits]
        return Faces(portraits, Labels(*map(np.concatenate, columns)), self.mean_face)


def create_portraits(folder: Path, count: int, size: int) -> Array:
    """Start a faces folder, and give its portraits to be filled in."""
    if (folder / "portraits.npy").exists():
        raise InputError(f"{folder} already holds portraits. Remove it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    shape = (count, size, size, 3)
    return np.lib.format.open_memmap(folder / "portraits.npy", "w+", np.uint8, shape)
