"""Clip scores beside clip labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from audiotk.metrics.counts import Counts
from audiotk.metrics.intervals import ratio
from audiotk.metrics.metric import Results


def average_precision(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For one class, [draws]. Equal scores share a threshold."""
    from scipy.sparse import csr_array

    # Precision matters only at the positives' scores, so each clip is summed into the first of
    # those levels that it reaches.
    levels = np.unique(-scores[truth])
    level_of = np.searchsorted(levels, -scores)

    def totals(chosen: np.ndarray) -> np.ndarray:
        """[levels, draws]"""
        clips = np.flatnonzero(chosen & (level_of < len(levels)))
        ones = np.ones(len(clips), np.float32)
        membership = csr_array((ones, (level_of[clips], clips)), (len(levels), len(scores)))
        return membership @ weights.T

    positives = totals(truth)
    negatives = totals(~truth)
    precision = ratio(positives.cumsum(axis=0), (positives + negatives).cumsum(axis=0), 0)
    return ratio((precision * positives).sum(axis=0), positives.sum(axis=0))


class TagResults(Results):
    """What a metric that compares `tags` is given.

    Args:
        scores: [clips, classes], between 0 and 1.
        truth: Boolean [clips, classes].
        threshold: The score that counts as present.
        labels: The classes' names.
    """

    compared = "tags"

    def __init__(
        self,
        scores: np.ndarray,
        truth: np.ndarray,
        threshold: float = 0.5,
        labels: Sequence[str] = (),
    ) -> None:
        self.scores = scores
        self.truth = truth
        self.threshold = threshold
        self.labels = list(labels)

    def __len__(self) -> int:
        return len(self.truth)

    def of_class(self, label: str) -> TagResults:
        columns = [index for index, name in enumerate(self.labels) if name == label]
        return TagResults(self.scores[:, columns], self.truth[:, columns], self.threshold, [label])

    def classes_among(self, clips: np.ndarray) -> int:
        return int(self.truth[clips].any(axis=0).sum())

    @property
    def single_label(self) -> bool:
        """Whether each clip has exactly one of several classes."""
        return self.truth.shape[1] > 1 and bool((self.truth.sum(axis=1) == 1).all())

    @property
    def multi_label(self) -> bool:
        """Whether any clip has several classes."""
        return bool((self.truth.sum(axis=1) > 1).any())

    @cached_property
    def counts(self) -> Counts:
        """[clips, classes]"""
        present = self.scores >= self.threshold
        return Counts(present & self.truth, present, self.truth)

    def average_precisions(self, weights: np.ndarray) -> np.ndarray:
        """[draws, classes]"""
        weights = np.asfortranarray(weights)
        precisions = np.empty((len(weights), self.truth.shape[1]))
        for column, (scores, truth) in enumerate(zip(self.scores.T, self.truth.T, strict=True)):
            precisions[:, column] = average_precision(scores, truth, weights)
        return precisions

    def class_scores(self) -> dict[str, np.ndarray]:
        """Each [classes], on all the clips."""
        totals = self.counts.summed(axis=0)
        return {
            "references": totals.references,
            "precision": totals.precision(),
            "recall": totals.recall(),
            "f1": totals.f1(),
            "average_precision": self.average_precisions(np.ones((1, len(self)), np.float32))[0],
        }

    def confusion(self) -> np.ndarray:
        """[true class, top class]. A clip with a wrong top class counts under each label it has."""
        top = np.eye(self.truth.shape[1], dtype=bool)[self.scores.argmax(axis=1)]
        is_right = (top & self.truth).any(axis=1, keepdims=True)
        counted = np.where(is_right, top, self.truth)
        return counted.T.astype(np.float32) @ top.astype(np.float32)
