"""A recording's frame scores and events, small enough to draw."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audiotk.data.clips import Event
from audiotk.detection.detector import Detector
from audiotk.detection.frames import FramePiece
from audiotk.inference.jobs import Detecting, Job
from audiotk.inference.recording import Recording

_MOST_COLUMNS = 3200


class Detection(NamedTuple):
    """What a detector was given in one recording, and what it found."""

    times: np.ndarray
    """[columns + 1]: their edges in seconds."""
    scores: np.ndarray
    """[columns, classes]. A column is a frame, or in a long recording the highest of several."""
    labels: Sequence[str]
    thresholds: np.ndarray
    """[classes]"""
    events: Sequence[Event]

    @classmethod
    def of(cls, detector: Detector, frames: FramePiece, events: Sequence[Event]) -> Detection:
        return cls(frames.times, frames.scores, detector.labels, detector.thresholds, events)


class ScorePeaks:
    """A timeline of any length in bounded memory: when it is full, its columns double in width."""

    def __init__(self, classes: int) -> None:
        self.starts = np.empty(0)
        self.end = 0.0
        self.scores = np.empty((0, classes), np.float32)
        self._frames = 0
        self._frames_per_column = 1

    def noting(self, pieces: Iterable[FramePiece]) -> Iterator[FramePiece]:
        """The same pieces."""
        for piece in pieces:
            self._add(piece)
            yield piece

    def _add(self, piece: FramePiece) -> None:
        # The first frame of each column so far, and then each new frame.
        old_frames = np.arange(len(self.starts)) * self._frames_per_column
        new_frames = self._frames + np.arange(len(piece.scores))
        self._frames += len(piece.scores)
        while self._frames > _MOST_COLUMNS * self._frames_per_column:
            self._frames_per_column *= 2
        frames = np.concatenate([old_frames, new_frames])
        firsts = np.flatnonzero(frames % self._frames_per_column == 0)
        self.starts = np.concatenate([self.starts, piece.times[:-1]])[firsts]
        self.scores = np.maximum.reduceat(np.concatenate([self.scores, piece.scores]), firsts)
        self.end = float(piece.times[-1])


class DetectingForPlots(Job[Detection]):
    """Keeps the scores that a detecting job sees, so that a plot needs no second pass."""

    def __init__(self, detecting: Job) -> None:
        assert isinstance(detecting, Detecting)
        self.detecting = detecting
        self.outputs = detecting.outputs
        self.windowing = detecting.windowing

    def result(self, recording: Recording) -> Detection:
        detector = self.detecting.detector
        peaks = ScorePeaks(len(detector.labels))
        events = self.detecting.events_in(peaks.noting(recording.timeline()))
        wanted = self.detecting.editor.classes or detector.labels
        columns = [index for index, label in enumerate(detector.labels) if label in wanted]
        return Detection(
            times=np.append(peaks.starts, peaks.end),
            scores=peaks.scores[:, columns],
            labels=[detector.labels[column] for column in columns],
            thresholds=detector.thresholds[columns],
            events=events,
        )
