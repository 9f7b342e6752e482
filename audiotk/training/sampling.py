"""Which clips go into which batch."""

import numpy as np

from audiotk.training.examples import Examples
from audiotk.training.settings import TrainSettings


def epoch_batches(examples: Examples, settings: TrainSettings, random: np.random.Generator) -> list[list[int]]:
    """Batches of nearly equal size, so that none is left with a clip or two."""
    order = _balanced(examples.targets, random) if settings.balance else random.permutation(len(examples))
    batches = np.array_split(order, -(-len(order) // settings.batch_size))
    for start in range(0, len(batches), settings.length_pool):
        pool = np.concatenate(batches[start : start + settings.length_pool])
        # Lengths within about 10% count as equal; otherwise the same clips would always meet.
        rank = np.log(examples.lengths[pool]) + random.uniform(0, 0.1, len(pool))
        count = len(batches[start : start + settings.length_pool])
        batches[start : start + count] = np.array_split(pool[rank.argsort()], count)
    return [batches[index].tolist() for index in random.permutation(len(batches))]


def _balanced(targets: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An epoch in which a class's share goes with the square root of its size. "No class" is a class too."""
    members = np.column_stack([targets, ~targets.any(axis=1)])
    weights = (members / np.sqrt(members.sum(axis=0).clip(1))).max(axis=1)
    # Systematic sampling: with equal weights, this is every clip exactly once.
    edges = np.cumsum(weights) * len(weights) / weights.sum()
    drawn = np.searchsorted(edges, np.arange(len(weights)) + random.uniform(1e-6, 1 - 1e-6))
    return random.permutation(drawn)
