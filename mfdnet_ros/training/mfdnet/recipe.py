"""Training MFDNet."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mfdnet_ros.evaluation.calibrating import fit_calibration
from mfdnet_ros.evaluation.metrics import Trials
from mfdnet_ros.files import staged
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import geodesic_deg
from mfdnet_ros.inference.model import model_metadata
from mfdnet_ros.inference.weights_file import SHIPPED_TRAINABLE, read_weights
from mfdnet_ros.perception.networks.calibration import Calibration
from mfdnet_ros.training.config import TrainingConfig
from mfdnet_ros.training.export import export, import_network
from mfdnet_ros.training.mfdnet.faces import Faces
from mfdnet_ros.training.mfdnet.losses import total_loss
from mfdnet_ros.training.mfdnet.network import MFDNet, Prediction
from mfdnet_ros.training.mfdnet.samples import Sampler
from mfdnet_ros.training.quantising import quantise

_VALIDATION_FACES = 1000
_LEAST_TO_CALIBRATE = 5
"""Even so few faces show a model that is far too sure."""
_QUANTISING_BATCHES = 3


class MfdnetRecipe:
    """A `loop.Recipe`."""

    def __init__(self, config: TrainingConfig) -> None:
        faces = Faces.load(config.faces)
        anchors = np.count_nonzero(faces.labels.weight * ~faces.labels.held_out)
        if config.renders:
            faces = faces.joined(Faces.load(config.renders / "faces"), config.rendered_share)
        self.network = _initial_network(config)
        self.config = config = config.model_copy(update={"network": self.network.config})
        self.plain_convolutions = config.network.backbone == "compact"
        self.result = config.output / "mfdnet.onnx"
        self._labels = faces.labels
        self._sampler = Sampler(faces, config.network.size, config.augment, config.turned_share)
        self.batches_in_epoch = float(anchors) / config.triplets

    def batch(self, rng: np.random.Generator) -> list[Array]:
        """The fields of a `samples.Batch`."""
        return list(self._sampler.training_batch(self.config.triplets, rng))

    def inputs(self, batch: list[Tensor]) -> Tensor:
        """What the network takes."""
        return batch[0]

    def loss(self, prediction: Prediction, batch: list[Tensor]) -> Tensor:
        """Eq. 16, and what tracking needs."""
        return total_loss(prediction, batch[1:], self.config)

    def validate(self, network: MFDNet) -> dict[str, float]:
        """The error and NLL on held-out faces."""
        if not (trials := self._held_out_trials(network)):
            return {}
        errors_deg = geodesic_deg(trials.rotation, trials.truth)
        return {"validation_error_deg": float(errors_deg.mean()), "validation_nll": trials.nll()}

    def export(self, network: MFDNet) -> None:
        """Write the float model and its INT8 copy, calibrated on the held-out faces.

        Their labels may share the model's own errors, so it is never surer than the shipped one.
        """
        metadata = model_metadata(read_weights(SHIPPED_TRAINABLE))
        calibration = Calibration.from_json(metadata["calibration"])
        if (trials := self._held_out_trials(network)) and len(trials.truth) >= _LEAST_TO_CALIBRATE:
            calibration = calibration.widened_to(fit_calibration(trials))
        network.calibration = calibration.to_json()
        rng = np.random.default_rng(self.config.seed)
        crops = [self.batch(rng)[0] for _ in range(_QUANTISING_BATCHES)]
        with staged(self.result) as scratch:
            export(network, crops[0], scratch)
            quantise(scratch, crops, self.result.with_suffix(".int8.onnx"))

    @torch.no_grad()
    def _held_out_trials(self, network: MFDNet) -> Trials | None:
        rows = np.flatnonzero(self._labels.held_out & (self._labels.weight > 0))
        if not len(rows):
            return None
        rows = rows[:: math.ceil(len(rows) / _VALIDATION_FACES)]
        crops, truth = map(np.array, zip(*map(self._sampler.clean, rows.tolist()), strict=True))
        chunks = torch.from_numpy(crops).to(network.facing.device).split(64)
        beliefs = torch.cat([network(chunk).fisher for chunk in chunks]).cpu().double().numpy()
        return Trials.of_beliefs(truth, beliefs)


def _initial_network(config: TrainingConfig) -> MFDNet:
    if config.start_from == "shipped":
        return import_network(SHIPPED_TRAINABLE)
    if isinstance(config.start_from, Path):
        return import_network(config.start_from)
    return MFDNet(config.network, pretrained=config.start_from == "imagenet")
