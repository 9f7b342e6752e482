"""Spans of time, counted in periods."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from audiotk.scanning.summary.rows import Period, SummaryRow

_TICKS = 1000  # in a second. Whole milliseconds keep an event at 06:00 out of the hour before.


class Parts(NamedTuple):
    """Spans, cut where one period meets the next. Each array is [parts]."""

    span: np.ndarray
    """The index of the span that it was cut from."""
    period: np.ndarray
    """The number of its period."""
    seconds: np.ndarray
    is_first: np.ndarray
    """Whether its span starts with it."""

    @classmethod
    def whole(cls, period: np.ndarray, seconds: np.ndarray) -> Parts:
        """Spans that each lie in one period."""
        return cls(np.arange(len(period)), period, seconds, np.ones(len(period), bool))

    @classmethod
    def cut(cls, starts: np.ndarray, ends: np.ndarray, period_seconds: int) -> Parts:
        """Period 0 starts at time 0. `starts` and `ends` are in seconds, [spans]."""
        length = period_seconds * _TICKS
        starts = np.round(starts * _TICKS).astype(np.int64)
        ends = np.round(ends * _TICKS).astype(np.int64)
        first = starts // length
        last = np.maximum((ends - 1) // length, first)
        counts = last - first + 1
        span = np.repeat(np.arange(len(starts)), counts)
        place_in_span = np.arange(len(span)) - (counts.cumsum() - counts)[span]
        period = first[span] + place_in_span
        part_starts = np.maximum(starts[span], period * length)
        part_ends = np.minimum(ends[span], (period + 1) * length)
        return cls(span, period, (part_ends - part_starts) / _TICKS, place_in_span == 0)

    def repeating(self, periods: int) -> Parts:
        """In a cycle of so many periods, such as the hours of a day."""
        return self._replace(period=self.period % periods)


def count_rows(
    events: Parts,
    label_of_event: np.ndarray,
    labels: Sequence[str],
    listened: Parts | None,
    *,
    knows_seconds: bool,
    name_period: Callable[[int], Period],
) -> list[SummaryRow]:
    """A row for each class in each period that it is heard in, or that was listened to.

    Args:
        events: Their parts.
        label_of_event: An index of `labels`, [events].
        labels: The classes.
        listened: The parts of the recordings, if those are known.
        knows_seconds: Whether their lengths are too.
        name_period: What a period's number stands for.
    """
    labels = labels or [""]
    # A cell is one class in one period.
    cell_of_part = events.period * len(labels) + label_of_event[events.span]
    cells = np.unique(cell_of_part)
    recorded: dict[int, float] = {}
    if listened is not None:
        periods, period_of_part = np.unique(listened.period, return_inverse=True)
        totals = np.bincount(period_of_part, listened.seconds).round(3)
        recorded = dict(zip(periods.tolist(), totals.tolist(), strict=True))
        cells = np.union1d(cells, periods[:, None] * len(labels) + np.arange(len(labels)))
    row_of_part = np.searchsorted(cells, cell_of_part)
    counts = np.bincount(row_of_part[events.is_first], minlength=len(cells))
    seconds = np.bincount(row_of_part, events.seconds, minlength=len(cells)).astype(float).round(3)

    names = {period: name_period(period) for period in np.unique(cells // len(labels)).tolist()}
    rows = []
    for cell, count, heard in zip(cells.tolist(), counts.tolist(), seconds.tolist(), strict=True):
        period, label = divmod(cell, len(labels))
        recorded_seconds = recorded.get(period, 0.0) if knows_seconds else None
        rows.append(SummaryRow(names[period], labels[label], count, heard, recorded_seconds))
    return rows
