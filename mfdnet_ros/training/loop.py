"""The training loop, for one process or for many under torchrun."""

import copy
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress
from timm.optim import muon
from torch import distributed, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.checkpoint import RunState
from mfdnet_ros.training.config import (
    DetectorConfig,
    HeadConfig,
    M2dlConfig,
    RunConfig,
    TrainingConfig,
)
from mfdnet_ros.training.curves import write_curves
from mfdnet_ros.training.detector.recipe import DetectorRecipe
from mfdnet_ros.training.feeding import feed
from mfdnet_ros.training.head.recipe import HeadRecipe
from mfdnet_ros.training.m2dl.recipe import M2dlRecipe
from mfdnet_ros.training.mfdnet.recipe import MfdnetRecipe
from mfdnet_ros.training.precision import fastest_dtype

_CHECKPOINT = "checkpoint.safetensors"
_MAX_GRADIENT_NORM = 100.0


class Recipe(Protocol):
    """What differs between the models."""

    config: Any
    network: Any
    batches_in_epoch: float
    plain_convolutions: bool
    result: Path
    """The file that `export` writes last."""

    def batch(self, rng: np.random.Generator) -> list[Array]: ...
    def inputs(self, batch: list[torch.Tensor]) -> Any: ...
    def loss(self, prediction: Any, batch: list[torch.Tensor], /) -> torch.Tensor: ...
    def validate(self, network: Any, /) -> dict[str, float]: ...
    def export(self, network: Any, /) -> None: ...


_RECIPES: dict[type[RunConfig], Callable[[Any], Recipe]] = {
    TrainingConfig: MfdnetRecipe,
    M2dlConfig: M2dlRecipe,
    DetectorConfig: DetectorRecipe,
    HeadConfig: HeadRecipe,
}


def train(config: RunConfig) -> Path:
    """Train, or resume, and return the path of the exported model."""
    torch.manual_seed(config.seed)
    recipe = _RECIPES[type(config)](config)
    if recipe.result.exists() and not (config.output / _CHECKPOINT).exists():
        raise InputError(f"{recipe.result} is from another run. Name another output folder.")
    average = run(recipe)
    # Exporting a finished run again would undo `mfdnet calibrate`.
    if int(os.environ.get("RANK", 0)) == 0 and not recipe.result.exists():
        recipe.export(average)
    return recipe.result


def run(recipe: Recipe) -> Any:
    """Take the steps that the checkpoint lacks, and return the averaged network."""
    device, config = _join_processes(), recipe.config
    rank = distributed.get_rank() if distributed.is_initialized() else 0
    processes = distributed.get_world_size() if distributed.is_initialized() else 1
    torch.set_num_threads(config.threads)
    cv2.setNumThreads(0)

    network = recipe.network.to(device, memory_format=torch.channels_last)
    average = copy.deepcopy(network).eval()
    networks = nn.ModuleDict({"network": network, "average": average})
    state = RunState(config, networks, _optimizer(network, config, device))
    if (checkpoint := config.output / _CHECKPOINT).exists():
        state.load(checkpoint)

    steps = math.ceil(config.epochs * recipe.batches_in_epoch / processes)
    batches = feed(recipe.batch, config, range(state.step, steps), rank, device)
    trainee = nn.parallel.DistributedDataParallel(network) if processes > 1 else network
    losses = []
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, refresh_per_second=1, disable=rank > 0) as bar:
        task = bar.add_task("Training", total=steps, completed=state.step)
        for batch in batches:
            losses.append(_step(trainee, recipe, state, batch, steps))
            _update_average(average, network, state)
            bar.advance(task)
            if rank == 0 and (state.step % config.checkpoint_steps == 0 or state.step == steps):
                scores = {"loss": float(np.mean(losses))} | recipe.validate(average)
                losses.clear()
                state.history.append({"step": state.step} | scores)
                state.save(checkpoint)
                write_curves(state.history, config.output)

    if distributed.is_initialized():
        distributed.destroy_process_group()
    return average


def learning_rate(config: RunConfig, step: int, steps: int) -> float:
    """The paper's tenfold drop at each third, or a warm-up, a plateau and a linear fall to zero."""
    if config.schedule == "thirds":
        return config.learning_rate * 0.1 ** (3 * step // steps)
    warm_up = (step + 1) / min(200, steps / 10)
    return config.learning_rate * min(warm_up, 1, (1 - step / steps) / 0.8)


def _join_processes() -> torch.device:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device


def _optimizer(
    network: nn.Module, config: RunConfig, device: torch.device
) -> torch.optim.Optimizer:
    if config.optimizer == "adam":
        return torch.optim.AdamW(network.parameters(), weight_decay=config.weight_decay)
    # timm has no option for it, and its bfloat16 takes most of a step where that is emulated.
    dtype = fastest_dtype(device)
    muon.zeropower_via_newtonschulz = partial(muon.zeropower_via_newtonschulz, dtype=dtype)
    matrices = [p for name, p in network.named_parameters() if "backbone." in name and p.ndim > 1]
    rest = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    groups = [{"params": matrices, "weight_decay": config.weight_decay}]
    return muon.Muon(
        [*groups, {"params": rest, "use_fallback": True, "fallback_lr_scale": 0.3}], nesterov=True
    )


def _step(
    trainee: nn.Module, recipe: Recipe, state: RunState, batch: list[torch.Tensor], steps: int
) -> float:
    for group in state.optimizer.param_groups:
        group["lr"] = learning_rate(state.config, state.step, steps)
    device = batch[0].device
    # On a CPU, bfloat16 slows depthwise convolutions.
    suits = device.type == "cuda" or recipe.plain_convolutions
    helps = suits and fastest_dtype(device) == torch.bfloat16
    with torch.autocast(device.type, torch.bfloat16, helps):
        prediction = trainee(recipe.inputs(batch))
    loss = recipe.loss(prediction, batch)
    state.optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(trainee.parameters(), _MAX_GRADIENT_NORM, error_if_nonfinite=True)
    state.optimizer.step()
    state.step += 1
    return loss.item()


def _update_average(average: nn.Module, network: nn.Module, state: RunState) -> None:
    decay = min(state.step / (state.step + 30), 0.999) if state.config.average_weights else 0.0
    old, new = (
        [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
        for module in (average, network)
    )
    get_ema_multi_avg_fn(decay)(old, new, None)
