"""Which batch each step of training learns from, and getting it to the device."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.config import RunConfig

MakeBatch = Callable[[np.random.Generator], list[Array]]

_BATCHES_BETWEEN_REPEATS = 40
"""A network that has just seen a batch learns little from it."""


def feed(
    make_batch: MakeBatch, config: RunConfig, steps: range, rank: int, device: torch.device
) -> Iterator[list[torch.Tensor]]:
    """A batch for each step. It follows from the seed, the rank and the step alone.

    A batch that `repeats` waits on the device for its later steps.
    """
    repeats = config.repeats
    numbers = [step // repeats + step % repeats * _BATCHES_BETWEEN_REPEATS for step in steps]
    uses_left = Counter(numbers)
    loader = DataLoader(
        _Batches(make_batch, config.seed, rank),
        batch_size=None,
        sampler=list(uses_left),
        num_workers=config.workers,
        prefetch_factor=4 if config.workers else None,
        pin_memory=device.type == "cuda",
        # Forked workers share the pictures. Python 3.14's default would copy them for each.
        multiprocessing_context="fork" if config.workers else None,
    )
    fresh, kept = iter(loader), {}
    for number in numbers:
        if number not in kept:
            kept[number] = [tensor.to(device, non_blocking=True) for tensor in next(fresh)]
        uses_left[number] -= 1
        yield kept[number] if uses_left[number] else kept.pop(number)


class _Batches(Dataset[list[Array]]):
    def __init__(self, make_batch: MakeBatch, seed: int, rank: int) -> None:
        self._make_batch, self._seed = make_batch, (seed, rank)

    def __getitem__(self, number: int) -> list[Array]:
        return self._make_batch(np.random.default_rng([*self._seed, number]))
