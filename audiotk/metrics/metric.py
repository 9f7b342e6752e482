"""The interface of a `metric` plugin, and of the predictions that it scores."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Literal

import numpy as np

from audiotk import registry
from audiotk.errors import AudiotkError, unknown
from audiotk.metrics.intervals import Method, interval, with_resamples
from audiotk.registry import Component

log = logging.getLogger("audiotk")
Compared = Literal["tags", "events", "captions"]


class Metric(Component, ABC):
    """Scores stored predictions under bootstrap weights. It is made with no arguments."""

    compares: Compared
    """Whether it is given `TagResults`, `EventResults` or `CaptionResults`."""
    title: str = ""
    """For reports; by default its name."""
    higher_is_better: bool = True
    is_share: bool = True
    """Whether it lies between 0 and 1, and is shown in percent."""
    unit: str = ""
    """Shown beside a score that is not a share."""
    needs_java: bool = False
    """Whether it runs a Java program, which the user may turn off."""

    @abstractmethod
    def __call__(self, results: Any, weights: np.ndarray) -> np.ndarray:
        """The score of each draw [draws], or NaN where it is undefined.

        Args:
            results: The predictions and references of some clips.
            weights: [draws, clips]: how many times each clip counts in each draw.
        """

    def obstacle(self, clips: int) -> str | None:
        """Why it cannot be computed here for so many clips, if it cannot."""
        return None


def metric_named(name: str) -> Metric:
    metric_class = registry.find("metric", name).load()
    return metric_class()


def metrics_for(*compared: str) -> dict[str, Metric]:
    """Every installed metric of these kinds of prediction, by name."""
    installed = registry.usable("metric")
    return {name: metric for name, metric in installed.items() if metric.compares in compared}


def require_metrics(names: Iterable[str], *compared: str, also: Collection[str] = ()) -> None:
    """Each name must be that of a metric of these kinds of prediction, or be among `also`."""
    installed = registry.names("metric")
    for name in names:
        is_suitable = name in installed and metric_named(name).compares in compared
        if not is_suitable and name not in also:
            raise unknown("metric", name, [*metrics_for(*compared), *also])


def report_obstacles(compared: Compared, clips: int, *, use_java: bool) -> list[str]:
    """Log and return a note for each metric that is wanted but cannot be computed."""
    notes = []
    for name, metric in metrics_for(compared).items():
        if metric.needs_java and not use_java:
            continue
        if obstacle := metric.obstacle(clips):
            notes.append(f"{name} is missing: {obstacle}.")
            log.warning("%s", notes[-1])
    return notes


class Results(ABC):
    """Predictions for some clips, beside their references."""

    compared: ClassVar[Compared]

    @abstractmethod
    def __len__(self) -> int:
        """The number of clips."""

    @abstractmethod
    def of_class(self, label: str) -> Results:
        """The same clips, as if there were no other class."""

    @abstractmethod
    def classes_among(self, clips: np.ndarray) -> int:
        """How many classes have references among the clips of this boolean mask."""

    def point_values(self, names: Iterable[str] | None = None) -> dict[str, float]:
        """The metrics that are defined, on all the clips. By default, all that need no Java."""
        weights = np.ones((1, len(self)), np.float32)
        scores = self._scores(weights, names, use_java=False)
        return {name: float(values[0]) for name, values in scores.items()}

    def with_intervals(
        self,
        method: Method = "bootstrap",
        names: Iterable[str] | None = None,
        *,
        use_java: bool = False,
    ) -> dict[str, float]:
        """`name`, `name_low` and `name_high` for each metric that is defined.

        Clips are resampled, so one clip alone has no interval.
        """
        flat = {}
        scores = self._scores(with_resamples(len(self), method), names, use_java=use_java)
        for name, values in scores.items():
            flat[name] = float(values[0])  # on all the clips
            draws = values[1:]
            if len(self) > 1 and np.isfinite(draws).any():
                estimate = interval(flat[name], draws, method)
                flat[name] = estimate.value
                flat[f"{name}_low"] = estimate.low
                flat[f"{name}_high"] = estimate.high
        return flat

    def _scores(
        self, weights: np.ndarray, names: Iterable[str] | None, *, use_java: bool
    ) -> dict[str, np.ndarray]:
        """A plugin's metric that fails stops no other, unless it was asked for by name."""
        metrics = metrics_for(self.compared)
        scores = {}
        asked_by_name = names is not None
        if names is None:
            names = list(metrics)
        for name in names:
            metric = metrics[name]
            if metric.needs_java and not use_java and not asked_by_name:
                continue
            try:
                values = self.score(metric, weights)
            except Exception as error:
                if asked_by_name or registry.find("metric", name).built_in:
                    raise
                log.warning("The metric %s failed, and is left out: %r", name, error)
                continue
            if np.isfinite(values[0]):
                scores[name] = values
        return scores

    def score(self, metric: Metric, weights: np.ndarray) -> np.ndarray:
        """[draws]. NaN where the metric is undefined or cannot be computed."""
        if metric.obstacle(len(self)):
            return np.full(len(weights), np.nan)
        values = np.asarray(metric(self, weights), np.float64)
        if values.shape != (len(weights),):
            raise AudiotkError(f"{type(metric).__name__} should give one score for each draw.")
        return values
