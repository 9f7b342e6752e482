"""Where detected events went wrong: how far their edges are off, and which are missed or false."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiotk.data.clips import Event
from audiotk.metrics.events import EventResults
from audiotk.metrics.spans import Spans, matched_pairs, within_collars

_CONFUSED_OVERLAP = 0.25  # with less, an event of another class is only a bystander


class Mistake(NamedTuple):
    """A reference that no detection matches, or a detection that matches no reference."""

    file: int
    event: Event
    overlap: float
    """Intersection over union with the nearest of its class on the other side; 0 with none."""
    counterparts: list[Event]
    """On the other side: its class's events that overlap it, and any others that nearly fit it."""


class EdgeErrors(NamedTuple):
    """Detected less true times in seconds, each [pairs]. Late is positive."""

    label: np.ndarray
    onset: np.ndarray
    offset: np.ndarray

    def of_class(self, label: str) -> EdgeErrors:
        return EdgeErrors(*(field[self.label == label] for field in self))


class Spread(NamedTuple):
    """Of some timing errors, in seconds. NaN where there are none."""

    bias: float
    """Their median."""
    typical: float
    """The median of their sizes."""
    large: float
    """The 90th percentile of their sizes."""

    @classmethod
    def of(cls, errors: np.ndarray) -> Spread:
        if not len(errors):
            return cls(np.nan, np.nan, np.nan)
        typical, large = np.percentile(np.abs(errors), [50, 90]).tolist()
        return cls(float(np.median(errors)), typical, large)


class EventErrors:
    """A reference and a detection of one class are a pair if each overlaps the other most.

    Pairs need not lie within the collars, which would hide just the largest timing errors.

    Attributes:
        edges: The timing errors of the pairs.
        misses: From the worst: those with the least overlap, and of those the longest.
        false_alarms: Likewise, with the surest first.
    """

    def __init__(self, results: EventResults) -> None:
        self.misses: list[Mistake] = []
        self.false_alarms: list[Mistake] = []
        pairs = []
        for file in range(len(results)):
            pairs += self._compare(results, file)
        self.misses.sort(key=lambda miss: (miss.overlap, miss.event.onset - miss.event.offset))
        self.false_alarms.sort(key=lambda alarm: (alarm.overlap, -alarm.event.score))
        self.edges = EdgeErrors(
            label=np.array([true.label for true, _ in pairs], object),
            onset=np.array([found.onset - true.onset for true, found in pairs]),
            offset=np.array([found.offset - true.offset for true, found in pairs]),
        )

    def _compare(self, results: EventResults, file: int) -> list[tuple[Event, Event]]:
        """Note a file's mistakes, and return its pairs of a reference and a detection."""
        references = results.references[file]
        detections = results.predicted[file]
        true = Spans.of_events([references], results.labels)
        found = Spans.of_events([detections], results.labels)
        overlaps = _overlaps(true, found)
        class_overlaps = np.where(true.group[:, None] == found.group, overlaps, 0)
        rows, columns = _mutually_best(class_overlaps)

        # A collar may reach a short event's neighbours too, so pairs have the first claim.
        fits = within_collars(found.take(columns), true.take(rows), results.collar)
        missed = np.delete(np.arange(len(references)), rows[fits])
        false = np.delete(np.arange(len(detections)), columns[fits])
        hit, right = matched_pairs(found.take(false), true.take(missed), results.collar)
        for row in np.delete(missed, hit).tolist():
            self.misses.append(_mistake(file, references[row], overlaps[row], detections))
        for column in np.delete(false, right).tolist():
            alarm = _mistake(file, detections[column], overlaps[:, column], references)
            self.false_alarms.append(alarm)
        return [(references[i], detections[j]) for i, j in zip(rows, columns, strict=True)]


def _overlaps(rows: Spans, columns: Spans) -> np.ndarray:
    """[rows, columns]: intersection over union."""
    intersection = np.minimum.outer(rows.offset, columns.offset)
    intersection -= np.maximum.outer(rows.onset, columns.onset)
    union = np.maximum.outer(rows.offset, columns.offset)
    union -= np.minimum.outer(rows.onset, columns.onset)
    return np.divide(intersection, union, out=np.zeros_like(union), where=intersection > 0)


def _mutually_best(overlaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the values above 0 that are the largest in both."""
    rows = np.flatnonzero(overlaps.any(axis=1))
    if not len(rows):
        return rows, rows
    columns = overlaps[rows].argmax(axis=1)
    is_mutual = overlaps[:, columns].argmax(axis=0) == rows
    return rows[is_mutual], columns[is_mutual]


def _mistake(file: int, event: Event, overlaps: np.ndarray, others: Sequence[Event]) -> Mistake:
    """`overlaps` are the event's with each of `others`."""
    is_own_class = np.array([other.label == event.label for other in others], bool)
    own_overlaps = np.where(is_own_class, overlaps, 0)
    is_counterpart = (own_overlaps > 0) | (overlaps >= _CONFUSED_OVERLAP)
    counterparts = [others[index] for index in np.flatnonzero(is_counterpart).tolist()]
    return Mistake(file, event, float(own_overlaps.max(initial=0)), counterparts)


def varied(mistakes: Sequence[Mistake], count: int) -> list[Mistake]:
    """The first `count`, where a file or a class comes again only once the others are used up."""
    left = list(mistakes)
    chosen: list[Mistake] = []
    files: Counter[int] = Counter()
    labels: Counter[str] = Counter()
    while left and len(chosen) < count:
        mistake = min(left, key=lambda other: files[other.file] + labels[other.event.label])
        left.remove(mistake)
        chosen.append(mistake)
        files[mistake.file] += 1
        labels[mistake.event.label] += 1
    return chosen
