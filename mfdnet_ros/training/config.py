"""The one file that describes a training run."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from mfdnet_ros.errors import InputError
from mfdnet_ros.training.m2dl.solvers import Solver

PRESETS_FOLDER = Path(__file__).parent / "presets"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NetworkConfig(_Section):
    """What is needed to build the network again. An exported model carries it."""

    backbone: str = "compact"
    size: int = Field(default=112, ge=32, le=512)
    scaled_fisher: bool = True
    multi_task: bool = True


class RunConfig(_Section):
    """The keys of every model. docs/training.md describes each."""

    output: Path
    seed: NonNegativeInt = 0
    epochs: PositiveFloat
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.03
    schedule: Literal["linear", "thirds"] = "linear"
    average_weights: bool = True
    repeats: PositiveInt = 1
    workers: NonNegativeInt = 1
    threads: PositiveInt = 1
    checkpoint_steps: PositiveInt = 1000


class TrainingConfig(RunConfig):
    """MFDNet's keys."""

    preset: Literal["shipped", "fine-tune", "paper"] = "fine-tune"
    faces: Path
    renders: Path | None = None
    rendered_share: float = Field(default=0.2, gt=0, lt=1)
    start_from: Literal["shipped", "imagenet", "scratch"] | Path = Field(union_mode="left_to_right")
    network: NetworkConfig = NetworkConfig()
    triplets: PositiveInt = 32
    augment: bool = True
    turned_share: float = Field(default=0.55, ge=0, le=1)
    triplet_weight: NonNegativeFloat = 2.0
    triplet_margin: NonNegativeFloat = 0.2
    rotation_weight: PositiveFloat = 3.0
    fisher_loss: bool = True


class M2dlConfig(RunConfig):
    """M²DL's keys."""

    preset: Literal["m2dl"] = "m2dl"
    tasks: Path
    batch: int = Field(default=128, ge=2)
    activation: Literal["relu", "sigmoid", "tanh"] = "relu"
    manifold: bool = True
    multi_task: bool = True
    solver: Solver = "least-sparse-trace"
    solver_strength: PositiveFloat = 1e-4
    trace_bound: PositiveFloat = 1.0


class DetectorConfig(RunConfig):
    """The head detector's keys."""

    preset: Literal["detector"] = "detector"
    photographs: Path
    renders: Path | None = None
    start_from: Literal["shipped", "scratch"] | Path = Field("shipped", union_mode="left_to_right")
    batch_pixels: int = Field(default=800_000, ge=4096)


class HeadConfig(RunConfig):
    """The whole-head network's keys."""

    preset: Literal["head"] = "head"
    renders: Path
    tiles: Path
    start_from: Literal["shipped", "mfdnet", "scratch"] | Path = Field(
        "shipped", union_mode="left_to_right"
    )
    size: int = Field(default=64, ge=32, le=128)
    batch: int = Field(default=192, ge=2)
    validation_crops: int = Field(default=600, ge=8)


_KINDS: dict[str, type[RunConfig]] = {
    "fine-tune": TrainingConfig,
    "shipped": TrainingConfig,
    "paper": TrainingConfig,
    "m2dl": M2dlConfig,
    "detector": DetectorConfig,
    "head": HeadConfig,
}
"""The keys of each preset. Its defaults are in presets/, and its recipe is listed in loop.py."""


def load_config(path: Path) -> RunConfig:
    """Read a config over its preset. Relative paths start at the file's folder."""
    try:
        given = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(given, dict):
        raise InputError(f"{path} must hold `key: value` lines, at least `faces` and `output`.")
    preset = str(given.get("preset", "fine-tune"))
    if preset not in _KINDS:
        raise InputError(f"{path}: preset: {preset!r} is none of {', '.join(_KINDS)}.")
    settings = yaml.safe_load((PRESETS_FOLDER / f"{preset}.yaml").read_bytes())
    if isinstance(given.get("network"), dict):
        given["network"] = settings.get("network", {}) | given["network"]
    try:
        config = _KINDS[preset].model_validate(settings | given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}. See docs/training.md.") from error
    paths = {key: value for key, value in config if isinstance(value, Path)}
    return config.model_copy(
        update={key: (path.parent / value.expanduser()).resolve() for key, value in paths.items()}
    )
