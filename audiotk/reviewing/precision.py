"""What the verdicts so far say of the scores."""

import math
from typing import NamedTuple

import numpy as np

_Z = 1.959964  # of a 95% interval
_THRESHOLDS = 10
_HIGHEST_PROBABILITY = 0.999  # a table's scores are rounded, so above it `detect` would find fewer


class PrecisionRow(NamedTuple):
    """The detections at or above one threshold.

    Attributes:
        threshold: A score.
        detections: How many there are.
        drawn: How many of them are in the random sample.
        correct: How many of those were accepted.
        low: The lower end of a 95% Wilson interval of the precision, `correct / drawn`.
        high: Its upper end.
    """

    threshold: float
    detections: int
    drawn: int
    correct: int
    low: float
    high: float


def precision_rows(
    scores: np.ndarray, sample_scores: np.ndarray, is_correct: np.ndarray
) -> list[PrecisionRow]:
    """A row for each tenth of the detections, the highest threshold first.

    Args:
        scores: Those of all the detections.
        sample_scores: Those of a random sample of them.
        is_correct: The sample's verdicts.
    """
    tenths = np.quantile(scores, np.arange(_THRESHOLDS) / _THRESHOLDS, method="lower")
    if scores.max() <= 1:
        tenths = tenths.clip(max=_HIGHEST_PROBABILITY)
    thresholds = _rounded_down(tenths, decimals=2)
    if len(thresholds) < len(np.unique(tenths)):  # as where scores crowd near 1
        thresholds = _rounded_down(tenths, decimals=4)
    rows = []
    for threshold in thresholds[::-1].tolist():
        verdicts = is_correct[sample_scores >= threshold]
        correct = int(verdicts.sum())
        low, high = wilson_interval(correct, len(verdicts))
        detections = int((scores >= threshold).sum())
        rows.append(PrecisionRow(threshold, detections, len(verdicts), correct, low, high))
    return rows


def _rounded_down(scores: np.ndarray, decimals: int) -> np.ndarray:
    """Sorted, and each once."""
    steps = np.round(scores * 10**decimals, 6)  # or 0.29 would be 28.999... hundredths
    return np.unique(np.floor(steps)) / 10**decimals


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    if not trials:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    radius = _Z * spread / (trials + _Z**2)
    return max(centre - radius, 0.0), min(centre + radius, 1.0)
