from collections import Counter
from pathlib import Path

import pytest

pytest.importorskip("timm")

import torch

from mfdnet_ros.training.config import RunConfig
from mfdnet_ros.training.feeding import feed


def fed(steps, rank=0, **keys):
    config = RunConfig(output=Path(), epochs=1, learning_rate=1, **keys)
    batches = feed(lambda rng: [rng.random(1)], config, steps, rank, torch.device("cpu"))
    return [batch[0].item() for batch in batches]


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_steps_batch_is_the_same_after_a_resume_and_from_any_worker(repeats):
    whole = fed(range(400), repeats=repeats, workers=0)
    assert fed(range(250, 400), repeats=repeats, workers=2) == whole[250:]
    assert not set(whole) & set(fed(range(400), rank=1, repeats=repeats, workers=0))


def test_a_repeated_batch_comes_back_much_later():
    batches = fed(range(600), repeats=3, workers=0)
    assert Counter(Counter(batches).values()).most_common(1)[0][0] == 3
    assert all(batch not in batches[at + 1 : at + 100] for at, batch in enumerate(batches))
