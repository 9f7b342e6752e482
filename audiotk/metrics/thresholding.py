"""What every threshold finds in a timeline of scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiotk.data.clips import Event


class Timeline(NamedTuple):
    """One class in one file: `scores[i]` holds from `times[i]` to `times[i + 1]`."""

    times: np.ndarray
    scores: np.ndarray

    @classmethod
    def of_events(cls, events: Sequence[Event], seconds: float) -> Timeline:
        """Each event's score while it lasts, and 0 elsewhere."""
        edges = [time for event in events for time in (event.onset, event.offset)]
        times = np.unique([0, seconds, *edges])
        scores = np.zeros(len(times) - 1)
        for event in events:
            first, end = np.searchsorted(times, [event.onset, event.offset])
            scores[first:end] = np.maximum(scores[first:end], event.score)
        return cls(times, scores)

    def detections(self) -> np.ndarray:
        """Rows of onset, offset, and the thresholds (low, high] that give that detection."""
        rows = []
        # The detections under way, from the lowest threshold up.
        onsets: list[float] = []
        levels: list[float] = []
        for time, score in zip(self.times.tolist(), [*self.scores.tolist(), -np.inf], strict=True):
            onset = time
            while levels and levels[-1] > score:
                onset = onsets.pop()
                high = levels.pop()
                low = max(score, levels[-1]) if levels else score
                rows.append((onset, time, low, high))
            if not levels or levels[-1] < score:
                onsets.append(onset)
                levels.append(score)
        return np.array(rows).reshape(-1, 4)
