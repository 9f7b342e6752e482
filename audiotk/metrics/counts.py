"""Hits, predictions and references: what precision, recall and F1 are made of."""

from dataclasses import dataclass

import numpy as np

from audiotk.metrics.intervals import ratio


@dataclass(eq=False)
class Counts:
    """Arrays of one shape, usually [clips, classes] or [draws, classes]."""

    hits: np.ndarray
    predicted: np.ndarray
    references: np.ndarray

    def __post_init__(self) -> None:
        self._last_weighted: tuple[np.ndarray, Counts] | None = None

    def weighted(self, weights: np.ndarray) -> Counts:
        """Counts for each clip to totals for each draw. Several metrics ask for the same ones."""
        if self._last_weighted is not None:
            last_weights, totals = self._last_weighted
            if last_weights is weights:
                return totals
        parts = (self.hits, self.predicted, self.references)
        totals = Counts(*(weights @ part.astype(np.float32) for part in parts))
        self._last_weighted = (weights, totals)
        return totals

    def summed(self, axis: int) -> Counts:
        return Counts(self.hits.sum(axis), self.predicted.sum(axis), self.references.sum(axis))

    def reshaped(self, *shape: int) -> Counts:
        parts = (self.hits, self.predicted, self.references)
        return Counts(*(part.reshape(shape) for part in parts))

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.hits + other.hits,
            self.predicted + other.predicted,
            self.references + other.references,
        )

    def f1(self) -> np.ndarray:
        """NaN where there is no reference."""
        total = np.where(self.references > 0, self.predicted + self.references, 0)
        return ratio(2 * self.hits, total)

    def precision(self) -> np.ndarray:
        return ratio(self.hits, self.predicted)

    def recall(self) -> np.ndarray:
        return ratio(self.hits, self.references)
