"""Change-point boxes (Ebbers, Germain, Wichern and Le Roux, "Sound Event Bounding Boxes", 2024).

A step filter is the mean of the h scores after a frame's edge, less that of the h before it. A
tentative event runs from one of its maxima to the next minimum, which is wherever it falls. Over
frame t it changes by `(s[t - h] - 2 s[t] + s[t + h]) / h`, so three scores tell if it falls there.

Unlike the paper's, these boxes never hold a score under `_FLOOR`, so that silence ends them.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audiotk import AudiotkError, Detector, Event, FramePiece, LabelledFrames, Spans
from audiotk.detection.calibration import THRESHOLDS
from audiotk.metrics.spans import COLLAR, event_counts

_FLOOR = 0.01
_USUAL_FILTER_SECONDS = 0.48
_USUAL_FILTER_FRAMES = 12  # where that is shorter: fine frames are there for short sounds
_FILTER_SECONDS = (0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56)
_SECONDS_BETWEEN_CLIPS = 10  # far more than a collar


class _Merging(NamedTuple):
    """How far a gap's lowest score may lie under a peak beside it. The defaults set no limit."""

    depth: float = 1
    ratio: float = 1 / _FLOOR

    def is_deep(self, lowest: np.ndarray, peak: np.ndarray) -> np.ndarray:
        return (lowest < _FLOOR) | (peak - lowest > self.depth) | (peak > self.ratio * lowest)


_USUAL_MERGING = _Merging(ratio=2)
_MERGINGS = [
    *(_Merging(depth=depth) for depth in (0.05, 0.1, 0.2, 0.3, 0.7)),
    *(_Merging(ratio=ratio) for ratio in (1.5, 2, 3, 10)),
]


class _Runs(NamedTuple):
    """Consecutive stretches of one class's timeline. Each field is [runs]."""

    is_event: np.ndarray
    """True for a tentative event, and False for a gap."""
    onset: np.ndarray
    offset: np.ndarray
    frames: np.ndarray
    total: np.ndarray
    """Of its scores. In float64, sums of float32 scores over the floor are exact in any order."""
    lowest: np.ndarray
    peak: np.ndarray

    @classmethod
    def of_frames(cls, times: np.ndarray, scores: np.ndarray, half: int) -> _Runs:
        """`scores` has `half` more frames than `times` [frames + 1] tells of, on each side."""
        scores = scores.astype(np.float64)
        before = scores[: -2 * half]
        own = scores[half:-half]
        after = scores[2 * half :]
        is_event = (2 * own > before + after) & (own >= _FLOOR)
        frames = np.ones(len(own), np.int64)
        return cls(is_event, times[:-1], times[1:], frames, own, own, own).alternating()

    def then(self, later: _Runs) -> _Runs:
        fields = (np.concatenate(pair) for pair in zip(self, later, strict=True))
        return _Runs(*fields).alternating()

    def take(self, index: np.ndarray | slice) -> _Runs:
        return _Runs(*(field[index] for field in self))

    def alternating(self) -> _Runs:
        """With neighbours of one kind joined."""
        changes = np.flatnonzero(self.is_event[1:] != self.is_event[:-1]) + 1
        return self.joined_from(np.append(0, changes))

    def joined_from(self, firsts: np.ndarray) -> _Runs:
        """One run from each of these indices up to the next."""
        lasts = np.append(firsts[1:], len(self.onset)) - 1
        return _Runs(
            is_event=self.is_event[firsts],
            onset=self.onset[firsts],
            offset=self.offset[lasts],
            frames=np.add.reduceat(self.frames, firsts),
            total=np.add.reduceat(self.total, firsts),
            lowest=np.minimum.reduceat(self.lowest, firsts),
            peak=np.maximum.reduceat(self.peak, firsts),
        )

    def confidence(self) -> np.ndarray:
        return self.total / self.frames


class _Setting(NamedTuple):
    """What fitting chooses for one class."""

    half: int
    """Frames on each side of the step filter."""
    merging: _Merging
    threshold: float


class Boxes(Detector):
    """An event's edges are where its score changes most; its mean score must reach the threshold.

    So a threshold keeps or drops whole events, and never moves their edges. Fitting chooses, for
    each class with times, whichever of the last three options is not given.

    Args:
        threshold: The mean score that an event must reach, until the detector is fitted.
        filter_length: Seconds of the step filter. By default 0.48, or 12 frames if that is less.
        merge_depth: Neighbours merge if the score between them falls at most so far from each peak.
        merge_ratio: Likewise, if it falls by at most this factor. It is 2 if neither is given.
    """

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        filter_length: float | None = None,
        merge_depth: float | None = None,
        merge_ratio: float | None = None,
    ) -> None:
        if not 0 < threshold <= 1:
            raise AudiotkError(f"`threshold` must be above 0 and at most 1, not {threshold}.")
        if filter_length is not None and not 0 < filter_length <= 60:
            raise AudiotkError(
                f"`filter_length` must be above 0 and at most 60 seconds, not {filter_length}."
            )
        if merge_depth is not None and not 0 <= merge_depth <= 1:
            raise AudiotkError(f"`merge_depth` must be from 0 to 1, not {merge_depth}.")
        if merge_ratio is not None and not 1 <= merge_ratio <= 1 / _FLOOR:
            raise AudiotkError(f"`merge_ratio` must be from 1 to 100, not {merge_ratio}.")
        self.threshold = threshold
        self.filter_length = filter_length
        limits = {"depth": merge_depth, "ratio": merge_ratio}
        given = {name: limit for name, limit in limits.items() if limit is not None}
        self._given_merging = _Merging(**given) if given else None

    def build(self, labels: Sequence[str], frame_step: float) -> None:
        super().build(labels, frame_step)
        usual = self._usual()
        self.state = {
            "half_filter_frames": [usual.half] * len(labels),
            "merge_depth": [usual.merging.depth] * len(labels),
            "merge_ratio": [usual.merging.ratio] * len(labels),
        }

    def _usual(self) -> _Setting:
        seconds = min(_USUAL_FILTER_SECONDS, _USUAL_FILTER_FRAMES * self.frame_step)
        half = self._half_of(self.filter_length or seconds)
        return _Setting(half, self._given_merging or _USUAL_MERGING, self.threshold)

    def _half_of(self, filter_seconds: float) -> int:
        return max(round(filter_seconds / 2 / self.frame_step), 1)

    def events(self, pieces: Iterable[FramePiece]) -> Iterator[Event]:
        for column, boxes in self._boxes(pieces):
            kept = boxes.take(boxes.confidence() >= self.thresholds[column])
            rows = np.column_stack([kept.onset, kept.offset, kept.confidence()])
            for onset, offset, confidence in rows.tolist():
                yield Event(onset, offset, self.labels[column], confidence)

    def _boxes(self, pieces: Iterable[FramePiece]) -> Iterator[tuple[int, _Runs]]:
        """A class's column and some of its boxes, whatever their confidence, as they end."""
        halves = self.state["half_filter_frames"]
        context = max(halves)
        under_way: dict[int, _Runs] = {}
        for times, scores in _with_context(pieces, context, len(self.labels)):
            audible = np.flatnonzero(scores[context:-context].max(axis=0) >= _FLOOR).tolist()
            for column in sorted(under_way.keys() | audible):
                unused = context - halves[column]
                own_scores = scores[unused : len(scores) - unused, column]
                runs = _Runs.of_frames(times, own_scores, halves[column])
                if column in under_way:
                    runs = under_way.pop(column).then(runs)
                depth = self.state["merge_depth"][column]
                ratio = self.state["merge_ratio"][column]
                boxes, rest = _ended_boxes(runs, _Merging(depth, ratio))
                if len(rest.onset):
                    under_way[column] = _shortened(rest)
                yield column, boxes

    def sweep(self, clip: FramePiece, thresholds: np.ndarray) -> Spans:
        """The boxes are the same at every threshold."""
        parts = [Spans.of_events([], self.labels)]
        for column, boxes in self._boxes([clip]):
            spans = _at_each_threshold(boxes, thresholds)
            parts.append(spans._replace(group=spans.group * len(self.labels) + column))
        return Spans.joined(parts)

    def fit(self, clips: Sequence[LabelledFrames]) -> None:
        """On event F1 for each class that has times. Any other gets only a threshold."""
        timed = {event.label for clip in clips for event in clip.events or ()}
        if not timed.issuperset(self.labels):
            super().fit(clips)
        for column, label in enumerate(self.labels):
            if label not in timed:
                continue
            best = self._best_setting(column, clips)
            self.thresholds[column] = best.threshold
            self.state["half_filter_frames"][column] = best.half
            self.state["merge_depth"][column] = best.merging.depth
            self.state["merge_ratio"][column] = best.merging.ratio

    def _best_setting(self, column: int, clips: Sequence[LabelledFrames]) -> _Setting:
        usual = self._usual()
        halves = {usual.half}
        if self.filter_length is None:
            halves.update(map(self._half_of, _FILTER_SECONDS))
        mergings = _MERGINGS if self._given_merging is None else [usual.merging]
        times, scores, references = _end_to_end(clips, column, self.labels[column], max(halves))
        # The usual collar is blind to the edges of short sounds, so a tighter one counts too.
        length = float(np.median(references.offset - references.onset))
        collars = {COLLAR, min(max(length / 4, self.frame_step), COLLAR)}
        one_event = 1 / (len(references.onset) + 1)  # about what it adds to F1

        merits = {}
        for half in sorted(halves):
            runs = _Runs.of_frames(times, np.pad(scores, half), half)
            for merging in mergings:
                boxes, _ = _ended_boxes(runs, merging)
                f1s = _event_f1s(boxes, references, collars)
                for threshold, f1 in zip(THRESHOLDS.tolist(), f1s, strict=True):
                    setting = _Setting(half, merging, threshold)
                    merits[setting] = f1 - one_event * _distance(setting, usual)
        return max(merits, key=merits.__getitem__)


def _with_context(
    pieces: Iterable[FramePiece], context: int, classes: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Times [frames + 1] and scores [context + frames + context, classes], all along a recording.

    Silence lies on both sides of it, and one frame of that ends whatever is under way.
    """
    scores = np.zeros((context, classes), np.float32)
    times = np.zeros(1)
    for piece in itertools.chain(pieces, [None]):
        if piece is None:
            scores = np.pad(scores, [(0, context + 1), (0, 0)])
            times = np.pad(times, (0, context + 1), mode="edge")
        else:
            scores = np.concatenate([scores, piece.scores], dtype=np.float32)
            times = np.concatenate([times[:-1], piece.times])
        ready = len(scores) - 2 * context
        if ready > 0:
            yield times[: ready + 1], scores
            scores = scores[ready:]
            times = times[ready:]


def _ended_boxes(runs: _Runs, merging: _Merging) -> tuple[_Runs, _Runs]:
    """The boxes that a deep gap has ended, and the runs after the last such gap.

    More frames can only deepen a gap, so one that is deep stays so.
    """
    if not runs.is_event[0]:
        runs = runs.take(slice(1, None))
    gaps = np.flatnonzero(~runs.is_event)
    peaks = np.append(runs.peak, 0)  # the last gap may have nothing after it yet
    higher_peak = np.maximum(peaks[gaps - 1], peaks[gaps + 1])
    deep_gaps = gaps[merging.is_deep(runs.lowest[gaps], higher_peak)]
    if not len(deep_gaps):
        return runs.take(slice(0)), runs
    end = deep_gaps[-1] + 1
    firsts = np.sort(np.concatenate([[0], deep_gaps, deep_gaps[:-1] + 1]))
    boxes_and_gaps = runs.take(slice(end)).joined_from(firsts)
    has_length = boxes_and_gaps.onset < boxes_and_gaps.offset  # frames past the end have none
    return boxes_and_gaps.take(boxes_and_gaps.is_event & has_length), runs.take(slice(end, None))


def _shortened(runs: _Runs) -> _Runs:
    """All that lies before the last gap has merged for good, and becomes one run."""
    gaps = np.flatnonzero(~runs.is_event)
    if not len(gaps):
        return runs
    last_gap = gaps[-1]
    shortened = runs.joined_from(np.append(0, np.arange(last_gap, len(runs.onset))))
    shortened.peak[0] = runs.peak[last_gap - 1]  # the gap is judged by its own neighbour
    return shortened


def _at_each_threshold(boxes: _Runs, thresholds: np.ndarray) -> Spans:
    """The group is the threshold's index."""
    group, kept = np.nonzero(thresholds[:, None] <= boxes.confidence())
    return Spans(group, boxes.onset[kept], boxes.offset[kept])


def _end_to_end(
    clips: Sequence[LabelledFrames], column: int, label: str, silent_frames: int
) -> tuple[np.ndarray, np.ndarray, Spans]:
    """One class's times [frames + 1], scores [frames] and references, with silence after each clip.

    A clip that has the class but no times is left out.
    """
    times = []
    scores = []
    references = []
    start = 0.0
    for clip in clips:
        if clip.events is None and label in clip.labels:
            continue
        times.append(start + np.pad(clip.frames.times, (0, silent_frames - 1), mode="edge"))
        scores.append(np.pad(clip.frames.scores[:, column], (0, silent_frames)))
        own = Spans.of_events([clip.events or ()], [label])
        references.append(Spans(own.group, start + own.onset, start + own.offset))
        start += clip.seconds + _SECONDS_BETWEEN_CLIPS
    return np.concatenate([*times, [start]]), np.concatenate(scores), Spans.joined(references)


def _event_f1s(boxes: _Runs, references: Spans, collars: Iterable[float]) -> np.ndarray:
    """[thresholds]: the mean over the collars."""
    found = _at_each_threshold(boxes, THRESHOLDS)
    wanted = references.repeated(len(THRESHOLDS), groups=1)
    f1s = [event_counts(found, wanted, len(THRESHOLDS), collar).f1() for collar in collars]
    return np.mean(f1s, axis=0)


def _distance(setting: _Setting, usual: _Setting) -> float:
    """How many more events a setting must get right than the usual one, to be preferred."""
    octaves = abs(np.log2(setting.half / usual.half))
    is_other_merging = setting.merging != usual.merging
    return abs(setting.threshold - usual.threshold) + 0.1 * octaves + 0.2 * is_other_merging
