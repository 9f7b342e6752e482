"""Two thresholds and a median filter."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audiotk import AudiotkError, Detector, Event, FramePiece, LabelledFrames, Spans
from audiotk.detection.calibration import THRESHOLDS, best_settings, tally

_SMOOTHING_SECONDS = (0, 0.3, 0.7)
_USUAL_SMOOTHING = 0.3  # seconds


class _Runs(NamedTuple):
    """Runs of True in an array [frames, columns]. Each field is [runs]."""

    columns: np.ndarray
    starts: np.ndarray
    """Each one's first frame."""
    ends: np.ndarray
    """The frame after its last."""


class _Stretch(NamedTuple):
    """Consecutive frames of one class."""

    times: np.ndarray
    """[frames + 1]"""
    scores: np.ndarray
    """[frames]"""

    def then(self, later: _Stretch) -> _Stretch:
        times = np.concatenate([self.times[:-1], later.times])
        return _Stretch(times, np.concatenate([self.scores, later.scores]))

    def between(self, first: int, end: int) -> _Stretch:
        return _Stretch(self.times[first : end + 1], self.scores[first:end])


class Hysteresis(Detector):
    """An event reaches the threshold, and lasts while it stays above a share of that.

    Args:
        threshold: The frame score that an event must reach, until the detector is fitted.
        sustain: The share of the threshold that keeps an event going, in both directions.
        smoothing: Seconds of median filter on those decisions. With 0, fitting chooses it.
    """

    def __init__(self, *, threshold: float = 0.5, sustain: float = 1, smoothing: float = 0) -> None:
        if not (0 < threshold <= 1 and 0 < sustain <= 1 and smoothing >= 0):
            raise AudiotkError(
                "`threshold` and `sustain` must be above 0 and at most 1, "
                "and `smoothing` cannot be negative."
            )
        self.threshold = threshold
        self.sustain = sustain
        self.smoothing = smoothing

    def build(self, labels: Sequence[str], frame_step: float) -> None:
        super().build(labels, frame_step)
        widths = [self._width_of(self.smoothing)] * len(labels)
        self.state = {"sustain": self.sustain, "smoothing": widths}

    def _width_of(self, seconds: float) -> int:
        """In frames, made odd."""
        frames = int(seconds / self.frame_step + 1e-6)  # 0.3 / 0.1 falls just short of 3
        return frames if frames % 2 == 1 else frames + 1

    def events(self, pieces: Iterable[FramePiece]) -> Iterator[Event]:
        """Each class's timeline is cut where it is quiet for so long that no event can cross."""
        under_way: dict[int, _Stretch] = {}  # by class's column, from its last quiet gap on
        sustaining = _sustaining(self.thresholds, self.state["sustain"])  # [classes]
        context_frames = max(self.state["smoothing"])
        no_scores = np.empty((0, len(sustaining)), np.float32)
        earlier = FramePiece(times=np.zeros(1), outputs={"frame_scores": no_scores})
        for piece in pieces:
            is_audible = (piece.scores >= sustaining).any(axis=0)
            audible = np.flatnonzero(is_audible).tolist()
            for column in sorted(under_way.keys() | audible):
                if column in under_way:
                    before = under_way.pop(column)
                else:
                    before = self._quiet_end(earlier, column)
                stretch = before.then(_Stretch(piece.times, piece.scores[:, column]))
                ended, rest = self._split_at_last_gap(stretch, column, sustaining[column])
                yield from self._events_in(ended, column)
                if (rest.scores >= sustaining[column]).any():
                    under_way[column] = self._shortened(rest, column, sustaining[column])
            earlier = _last_frames(earlier, piece, context_frames)
        for column, stretch in under_way.items():
            yield from self._events_in(stretch, column)

    def _gap(self, column: int) -> int:
        """So many quiet frames in a row are off whatever the median filter sees beside them."""
        return self.state["smoothing"][column] // 2 + 1

    def _quiet_end(self, earlier: FramePiece, column: int) -> _Stretch:
        """The last frames of a class with no event under way."""
        frames = len(earlier.scores)
        stretch = _Stretch(earlier.times, earlier.scores[:, column])
        return stretch.between(max(frames - self._gap(column), 0), frames)

    def _split_at_last_gap(
        self, stretch: _Stretch, column: int, sustaining: float
    ) -> tuple[_Stretch, _Stretch]:
        """The part whose events have all ended, and the rest. Both include the gap."""
        gap = self._gap(column)
        is_quiet = stretch.scores < sustaining
        quiet = _runs(is_quiet[:, None])
        gap_ends = quiet.ends[quiet.ends - quiet.starts >= gap]
        if not len(gap_ends):
            return stretch.between(0, 0), stretch
        last_gap_end = gap_ends[-1]
        ended = stretch.between(0, last_gap_end)
        rest = stretch.between(last_gap_end - gap, len(stretch.scores))
        return ended, rest

    def _shortened(self, stretch: _Stretch, column: int, sustaining: float) -> _Stretch:
        """The middle of a long sound becomes one frame with its peak, so that memory stays flat."""
        margin = 2 * self._gap(column)  # frames kept at each end: more than the filter's width
        is_audible = stretch.scores >= sustaining
        sounds = _runs(is_audible[:, None])
        is_kept = np.ones(len(stretch.scores), bool)
        for start, end in zip(sounds.starts, sounds.ends, strict=True):
            middle_start = start + margin  # this frame stays, and stands for the whole middle
            middle_end = max(end - margin, 0)
            is_kept[middle_start + 1 : middle_end] = False
        kept = np.flatnonzero(is_kept)
        times = np.append(stretch.times[kept], stretch.times[-1])
        peaks = np.maximum.reduceat(stretch.scores, kept)  # from each kept frame up to the next
        return _Stretch(times, peaks)

    def _events_in(self, stretch: _Stretch, column: int) -> Iterator[Event]:
        threshold = np.float32(self.thresholds[column])
        if not (stretch.scores >= threshold).any():
            return
        width = self.state["smoothing"][column]
        active = _active(stretch.scores[:, None], threshold, self.state["sustain"], width)
        runs = _runs(active)
        for start, end in zip(runs.starts.tolist(), runs.ends.tolist(), strict=True):
            onset = float(stretch.times[start])
            offset = float(stretch.times[end])
            # Smoothing can leave an event without the frame that reached the threshold.
            score = float(max(stretch.scores[start:end].max(), threshold))
            if onset < offset:  # frames past the recording's end have no length
                yield Event(onset, offset, self.labels[column], score)

    def sweep(self, clip: FramePiece, thresholds: np.ndarray) -> Spans:
        """Every pair of a threshold and a class that reaches it is a column of one array."""
        thresholds = thresholds.astype(np.float32)
        step_of, label_of = np.nonzero(thresholds[:, None] <= clip.scores.max(axis=0))
        widths = np.array(self.state["smoothing"])[label_of]
        active = np.empty((len(clip.scores), len(widths)), bool)
        for width in np.unique(widths).tolist():
            columns = widths == width
            scores = clip.scores[:, label_of[columns]]
            to_reach = thresholds[step_of[columns]]
            active[:, columns] = _active(scores, to_reach, self.state["sustain"], width)
        column, starts, ends = _runs(active)
        group = step_of[column] * len(self.labels) + label_of[column]
        spans = Spans(group, clip.times[starts], clip.times[ends])
        return spans.take(spans.onset < spans.offset)

    def fit(self, clips: Sequence[LabelledFrames]) -> None:
        """Each class's threshold, and its smoothing unless that was given."""
        if self.smoothing:
            super().fit(clips)
            return
        widths = np.unique([self._width_of(seconds) for seconds in _SMOOTHING_SECONDS])
        groups_of_a_width = len(THRESHOLDS) * len(self.labels)

        def sweep_widths(clip: FramePiece) -> Spans:
            parts = []
            for index, width in enumerate(widths):
                smoothed = copy.copy(self)
                smoothed.state = self.state | {"smoothing": [width] * len(self.labels)}
                spans = smoothed.sweep_usual(clip)
                parts.append(spans._replace(group=spans.group + index * groups_of_a_width))
            return Spans.joined(parts)

        # A setting is a width and a threshold.
        width_of = np.repeat(widths, len(THRESHOLDS))
        threshold_of = np.tile(THRESHOLDS, len(widths))
        counts = tally(clips, self.labels, len(width_of), sweep_widths).counts
        distance = np.abs(threshold_of[:, None] - self.thresholds)
        distance += np.abs(width_of * self.frame_step - _USUAL_SMOOTHING)[:, None]
        best = best_settings(counts, distance, clips, self.labels)
        self.thresholds = threshold_of[best]
        self.state["smoothing"] = width_of[best].tolist()


def _sustaining(thresholds: np.ndarray | np.float32, sustain: float) -> np.ndarray:
    """The lower thresholds, in the scores' own precision."""
    return np.asarray(thresholds, np.float32) * np.float32(sustain)


def _last_frames(earlier: FramePiece, piece: FramePiece, count: int) -> FramePiece:
    """The last `count` frames of the two together, or all if they have fewer."""
    scores = np.concatenate([earlier.scores, piece.scores[-count:]])
    scores = scores[-count:]
    edges = len(scores) + 1
    times = np.concatenate([earlier.times[:-1], piece.times[-edges:]])
    times = times[-edges:]
    return FramePiece(times, {"frame_scores": scores})


def _active(
    scores: np.ndarray, thresholds: np.ndarray | np.float32, sustain: float, width: int
) -> np.ndarray:
    """Boolean [frames, columns]: where each column's events are."""
    is_high = scores >= thresholds
    is_sustaining = scores >= _sustaining(thresholds, sustain)
    after_a_high = _sustained_since_high(is_high, is_sustaining)
    before_a_high = _sustained_since_high(is_high[::-1], is_sustaining[::-1])[::-1]
    return _median_filter(after_a_high | before_a_high, width)


def _sustained_since_high(is_high: np.ndarray, is_sustaining: np.ndarray) -> np.ndarray:
    """[frames, columns]: whether a high frame has come, with no lapse since. -1 means never."""
    frame = np.arange(len(is_high), dtype=np.int32)[:, None]
    last_high = np.maximum.accumulate(np.where(is_high, frame, -1))
    last_lapse = np.maximum.accumulate(np.where(is_sustaining, -1, frame))
    return last_high > last_lapse


def _median_filter(active: np.ndarray, width: int) -> np.ndarray:
    """The majority of `width` decisions along the frames, which are mirrored at the ends."""
    if width <= 1:
        return active
    half = width // 2
    # One more frame in front, so that each window's sum is a difference of two running totals.
    padded = np.pad(active, [(half + 1, half), (0, 0)], mode="symmetric")
    running_total = padded.cumsum(axis=0, dtype=np.int32)
    votes = running_total[width:] - running_total[:-width]
    return votes > half


def _runs(active: np.ndarray) -> _Runs:
    """Each run of True in [frames, columns], by column and then in order of time."""
    is_change = np.diff(active.T, prepend=False, append=False)
    columns, frames = np.nonzero(is_change)
    # With False on both sides, a column's changes alternate between a start and an end.
    return _Runs(columns[::2], starts=frames[::2], ends=frames[1::2])
