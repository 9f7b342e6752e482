"""Detected events beside their references."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from audiotk.data.clips import Event
from audiotk.metrics.counts import Counts
from audiotk.metrics.metric import Results
from audiotk.metrics.spans import COLLAR, Spans, event_counts, segment_counts

Detections = dict[str, np.ndarray]
"""By label, all that any threshold finds in one file.

Each row is an onset, an offset, and the thresholds (low, high] that give that detection.
"""


class EventResults(Results):
    """What a metric that compares `events` is given.

    A file with no references counts its false alarms.

    Args:
        predicted: Each file's detected events.
        references: Each file's true events.
        seconds: Each file's length, where that is known.
        sweep: Gives each file's `Detections`, where they can be had. It is called only if needed.
        collar: Seconds that an onset may be off in a matching event.
    """

    compared = "events"

    def __init__(
        self,
        predicted: Sequence[Sequence[Event]],
        references: Sequence[Sequence[Event]],
        *,
        seconds: Sequence[float] | None = None,
        sweep: Callable[[], list[Detections]] | None = None,
        collar: float = COLLAR,
    ) -> None:
        self.predicted = predicted
        self.references = references
        self.seconds = seconds
        self.collar = collar
        self.labels = sorted({event.label for file in (*predicted, *references) for event in file})
        self._sweep = sweep

    def __len__(self) -> int:
        return len(self.references)

    def of_class(self, label: str) -> EventResults:
        def only(files: Sequence[Sequence[Event]]) -> list[list[Event]]:
            return [[event for event in events if event.label == label] for events in files]

        return EventResults(
            only(self.predicted),
            only(self.references),
            seconds=self.seconds,
            sweep=self._sweep,
            collar=self.collar,
        )

    def classes_among(self, clips: np.ndarray) -> int:
        return int(self.by_event.references[clips].any(axis=0).sum())

    def class_scores(self) -> dict[str, np.ndarray]:
        """Each [classes], on all the files; NaN where it is undefined."""
        events = self.by_event.summed(axis=0)
        return {
            "event_f1": events.f1(),
            "event_precision": events.precision(),
            "event_recall": events.recall(),
            "segment_f1": self.by_segment.summed(axis=0).f1(),
            "count_error": np.abs(self.by_event.predicted - self.by_event.references).mean(axis=0),
        }

    def event_f1_at(self, collar: float) -> float:
        """The micro average, with another collar in seconds."""
        counts = event_counts(*self._spans, len(self) * len(self.labels), collar)
        return float(counts.summed(axis=0).f1())

    @cached_property
    def detections(self) -> list[Detections] | None:
        """For each file, what every threshold finds."""
        return None if self._sweep is None else self._sweep()

    @cached_property
    def by_event(self) -> Counts:
        """[files, classes], of events that match within the collars."""
        counts = event_counts(*self._spans, len(self) * len(self.labels), self.collar)
        return counts.reshaped(len(self), len(self.labels))

    @cached_property
    def by_segment(self) -> Counts:
        """[files, classes], of 1 s segments."""
        counts = segment_counts(*self._spans, len(self) * len(self.labels))
        return counts.reshaped(len(self), len(self.labels))

    @cached_property
    def _spans(self) -> tuple[Spans, Spans]:
        predicted = Spans.of_events(self.predicted, self.labels)
        return predicted, Spans.of_events(self.references, self.labels)
