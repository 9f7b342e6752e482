"""Learning rates as functions of progress, so that a resumed training needs no scheduler."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from torch import nn

from audiotk.recipes.training import TrainSettings

_WARM_UP = 0.15
_AUTO_HOURS = 100
_AUTO_HOURS_WHEN_FROZEN = 28  # with more, a head comes to mark only the surest part of a sound
_LEAST_COUNTED_SECONDS = 4  # a shorter clip still costs its share of a step
_LEAST_AUTO_EPOCHS = 12
_MOST_AUTO_EPOCHS = 250


def epoch_count(settings: TrainSettings, drawn_seconds: np.ndarray, *, frozen: bool) -> int:
    """`drawn_seconds` [clips] are what an epoch hears of each, after any cropping."""
    if settings.epochs != "auto":
        return settings.epochs
    hours = _AUTO_HOURS_WHEN_FROZEN if frozen else _AUTO_HOURS
    epochs = round(hours * 3600 / drawn_seconds.clip(min=_LEAST_COUNTED_SECONDS).sum())
    return min(max(epochs, _LEAST_AUTO_EPOCHS), _MOST_AUTO_EPOCHS)


def ramp(epochs_done: float, ramp_epochs: float) -> float:
    """The mean teacher's rise from almost 0 to 1."""
    return math.exp(-5 * (1 - min(epochs_done / ramp_epochs, 1)) ** 2)


def learning_rate(settings: TrainSettings, epochs_done: float, epochs: int) -> float:
    """`epochs_done` is fractional within an epoch."""
    progress = epochs_done / epochs
    if settings.schedule == "cosine":  # eq. 1 of the captioning paper, which steps once an epoch
        return settings.lr * (1 + math.cos(math.pi * int(epochs_done) / epochs)) / 2
    if settings.schedule == "ramp":
        return settings.lr * ramp(epochs_done, settings.ramp_epochs)
    if settings.schedule == "one_cycle" and progress < _WARM_UP:
        return settings.lr * (0.04 + 0.96 * progress / _WARM_UP)
    if settings.schedule == "one_cycle":
        return settings.lr * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
    return settings.lr


def parameter_groups(network: nn.Module) -> list[dict[str, Any]]:
    """For an optimiser. A module with an `lr_factor` learns at that multiple of the rate."""
    factors: dict[nn.Parameter, Any] = {}
    for module in network.modules():  # outer ones first, so that an inner factor prevails
        if hasattr(module, "lr_factor"):
            factors |= dict.fromkeys(module.parameters(), module.lr_factor)
    by_factor = defaultdict(list)
    for weights in network.parameters():
        if weights.requires_grad:
            by_factor[factors.get(weights, 1.0)].append(weights)
    return [{"params": group, "lr_factor": factor} for factor, group in by_factor.items()]
