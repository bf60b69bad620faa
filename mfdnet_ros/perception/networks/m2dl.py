"""Running M²DL's tasks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.inference.backend import Backend
from mfdnet_ros.inference.model import Model, model_metadata
from mfdnet_ros.inference.probes import probe_pictures
from mfdnet_ros.inference.weights_file import read_weights
from mfdnet_ros.perception.networks.calibration import Calibration
from mfdnet_ros.perception.networks.outputs import by_name, finite_rows

OUTPUTS = ["fisher", "sellion", "head"]
SIZE = 48
ANY_SIDE = "any_side"
"""The task that reads the depth of a head whose face is turned away."""


class TaskResult(NamedTuple):
    """What one task made of one picture."""

    rotation: Estimate
    """`camera_from_head`, with its calibrated covariance."""
    sellion: Array
    """(3,), from the picture's centre, along its axes, in half widths."""
    probability: float
    """That this is a head of the kind that the task reads."""


class Task:
    """One task's network and regression, from the file `m2dl.NAME.onnx` in a folder."""

    def __init__(self, folder: Path, name: str, backend: Backend) -> None:
        path = task_file(folder, name)
        model = read_weights(path)
        metadata = model_metadata(model)
        if metadata.get("task") != name:
            raise InputError(
                f"{path} is not M²DL's {name} task. Name the output of `mfdnet train`."
            )
        self.name = name
        self._calibration = Calibration.from_json(metadata["calibration"])
        self.model = Model(str(path), model, OUTPUTS, partial(_probe, name))
        self._session = backend.open(self.model)

    def infer(
        self, pictures: Sequence[Array], cameras_from_pictures: Sequence[Array]
    ) -> list[TaskResult | None]:
        """One batch over uint8 pictures (48, 48), each with the rotation (3, 3) of its view.

        A result is None if its outputs are not finite.
        """
        results: list[TaskResult | None] = [None] * len(pictures)
        if not pictures:
            return results
        outputs = by_name(OUTPUTS, self._session(np.array(pictures)))
        for row in finite_rows(outputs):
            belief = fisher.change_frame(outputs["fisher"][row], cameras_from_pictures[row])
            rotation, covariance = fisher.mode_and_covariance(belief)
            calibrated = Estimate(rotation, self._calibration.apply(rotation, covariance))
            results[row] = TaskResult(
                calibrated, outputs["sellion"][row], outputs["head"].item(row)
            )
        return results


def _probe(name: str) -> Array:
    if name == "color":
        return np.array([grey_picture(rgb) for rgb in probe_pictures("color", SIZE)])
    return probe_pictures("depth", SIZE)


def task_file(folder: Path, name: str) -> Path:
    """Where a task is stored."""
    return folder / f"m2dl.{name}.onnx"


def grey_picture(rgb: Array) -> Array:
    """The colour task's input, from a crop that is framed as MFDNet's are."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return cv2.normalize(small, None, 0, 255, cv2.NORM_MINMAX)
