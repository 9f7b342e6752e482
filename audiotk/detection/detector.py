"""The interface of a `detector` plugin."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from audiotk.data.clips import Event
from audiotk.detection.calibration import THRESHOLDS, best_settings, tally
from audiotk.detection.frames import FramePiece, LabelledFrames
from audiotk.metrics.spans import Spans
from audiotk.registry import Component


class Detector(Component, ABC):
    """Turns a model's frame outputs into events, with NumPy alone.

    A model file stores its name, its options, `thresholds` and `state`. Changing or refitting a
    detector never retrains the model.
    """

    threshold: float = 0.5
    """Every class's threshold until the detector is fitted."""
    standard_errors: float = 1
    """By how many of them another threshold must beat that one, for `fit` to move it."""

    labels: list[str]
    """The classes, in the order of the scores' columns."""
    frame_step: float
    """Seconds from one frame to the next."""
    thresholds: np.ndarray
    """[classes], between 0 and 1: how sure it must be. Users move them, and PSDS sweeps them."""
    state: dict[str, Any]
    """Whatever else `fit` chooses, as values that JSON can hold."""

    def build(self, labels: Sequence[str], frame_step: float) -> None:
        """Take on a model's classes and timing, unfitted. Extend it to give `state` its start."""
        self.labels = list(labels)
        self.frame_step = frame_step
        self.thresholds = np.full(len(labels), self.threshold)
        self.state = {}

    @abstractmethod
    def events(self, pieces: Iterable[FramePiece]) -> Iterator[Event]:
        """One recording's events, each as soon as it is known to have ended.

        They must not depend on where the timeline is cut into pieces. Keep what is under way in
        local variables, since several recordings may be read at once.
        """

    def fit(self, clips: Sequence[LabelledFrames]) -> None:
        """Choose `thresholds` and `state` on held-out clips.

        This one maximises each class's F1 on 1 s segments, or on whole clips that have no times.
        """
        counts = tally(clips, self.labels, len(THRESHOLDS), self.sweep_usual).counts
        distance = np.abs(THRESHOLDS[:, None] - self.thresholds)
        best = best_settings(counts, distance, clips, self.labels, self.standard_errors)
        self.thresholds = THRESHOLDS[best]

    def sweep(self, clip: FramePiece, thresholds: np.ndarray) -> Spans:
        """What each of `thresholds` finds in a whole clip. Override it only to be faster.

        The group of class c at threshold i is `i * classes + c`.
        """
        found = [list(self.at(threshold).events([clip])) for threshold in thresholds]
        return Spans.of_events(found, self.labels)

    def sweep_usual(self, clip: FramePiece) -> Spans:
        """`sweep` at the thresholds that calibration chooses among."""
        return self.sweep(clip, THRESHOLDS)

    def at(self, thresholds: float | Sequence[float] | np.ndarray) -> Detector:
        """A copy with other thresholds: one for all the classes, or one for each."""
        moved = copy.copy(self)
        moved.thresholds = np.broadcast_to(thresholds, len(self.labels)).astype(float)
        return moved
