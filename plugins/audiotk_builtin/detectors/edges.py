"""Events that can be counted: parted at their onsets, and with edges of their own."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from audiotk import AudiotkError, Detector, Event, FramePiece, LabelledFrames, Spans
from audiotk.errors import unknown
from audiotk_builtin.detectors.edge_rules import (
    NO_PARTS,
    ROUNDING,
    Parts,
    Rules,
    context_frames,
    parts_in,
)

_USUAL_ONSET = 0.5
_LENIENT_THRESHOLD = 0.8  # so that faint sounds are measured too
_SHORT_TO_LONG = (0.5, 0.8)  # seconds of a class's usual unbroken sound
_TAIL_SHARE = 0.4  # of that sound
_LONGEST_TAIL = 0.5  # seconds
_LONG_GAP = 1.4  # seconds; any more would hold a live event back for over a window and a second
_LONG_EDGE_SHARE = 0.08  # of a short sound's


class Edges(Detector):
    """An event reaches the threshold, lasts while its score stays up, and ends at the next onset.

    On clips with times, fitting chooses all of each class's rules for event F1. With clip labels
    alone it chooses the thresholds, bridges pauses in the classes whose sounds are long, and
    leaves the edges to the sound's level.

    Args:
        threshold: The frame score that an event must reach, until the detector is fitted.
        sustain: The share of that threshold at which an event starts and ends.
        smoothing: Pauses and events of under half as many seconds are ignored.
        decibels: Frames that are so far below a nearby frame of the class are not part of the
            event. None keeps them.
        merge_gap: Pauses of up to so many seconds are bridged, whatever fitting finds.
        class_thresholds: By label, thresholds that fitting leaves as they are.
    """

    standard_errors = 2  # a few clips say little of the false alarms to come

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        sustain: float = 1,
        smoothing: float = 0,
        decibels: float | None = 30,
        merge_gap: float = 0,
        class_thresholds: dict[str, float] | None = None,
    ) -> None:
        is_positive = decibels is None or decibels > 0
        are_seconds = smoothing >= 0 and merge_gap >= 0
        if not (0 < threshold <= 1 and 0 < sustain <= 1 and are_seconds and is_positive):
            raise AudiotkError(
                "`threshold` and `sustain` must be above 0 and at most 1, "
                "`smoothing` and `merge_gap` cannot be negative, and `decibels` must be above 0."
            )
        self.class_thresholds = class_thresholds or {}
        if not all(0 < value <= 1 for value in self.class_thresholds.values()):
            raise AudiotkError("`class_thresholds` must be above 0 and at most 1.")
        self.threshold = threshold
        self.sustain = sustain
        self.smoothing = smoothing
        self.decibels = decibels
        self.merge_gap = merge_gap

    def build(self, labels: Sequence[str], frame_step: float) -> None:
        super().build(labels, frame_step)
        classes = len(labels)
        self.state = {
            "edge": [round(self.threshold * self.sustain, 6)] * classes,
            "onset": [_USUAL_ONSET] * classes,
            "gap": [self.smoothing / 2] * classes,
            "shortest": [self.smoothing / 2] * classes,
            "tail": [0.0] * classes,
            "decibels": self.decibels,
        }
        self._apply_options()

    def _apply_options(self) -> None:
        self.state["gap"] = [max(gap, self.merge_gap) for gap in self.state["gap"]]
        for label, threshold in self.class_thresholds.items():
            if label not in self.labels:
                raise unknown("class", label, self.labels)
            self.thresholds[self.labels.index(label)] = threshold

    def _rules(self, label: np.ndarray, threshold: np.ndarray) -> Rules:
        """For columns of these classes at these thresholds, in the scores' own precision."""
        threshold = threshold.astype(np.float32)
        return Rules(
            label=label,
            threshold=threshold,
            edge=np.minimum(np.array(self.state["edge"], np.float32)[label], threshold),
            onset=np.array(self.state["onset"], np.float32)[label],
            gap=np.array(self.state["gap"])[label],
            shortest=np.array(self.state["shortest"])[label],
            tail=np.array(self.state["tail"])[label],
        )

    def _own_rules(self) -> Rules:
        return self._rules(np.arange(len(self.labels)), self.thresholds)

    def events(self, pieces: Iterable[FramePiece]) -> Iterator[Event]:
        rules = self._own_rules()
        decibels = self.state["decibels"]
        patience = np.maximum(rules.gap, rules.tail) + ROUNDING
        under_way = NO_PARTS  # at most one for each class
        now = 0.0
        for piece, frames in _in_context(pieces, context_frames(self.frame_step, decibels)):
            now = piece.times[frames.stop]
            parts = parts_in(piece, rules, self.frame_step, decibels, frames)
            parts = under_way.then(parts).joined(rules.gap)
            may_go_on = parts.is_last() & (now - parts.offset <= patience[parts.column])
            under_way = parts.take(may_go_on)
            ended = parts.with_tails(rules.tail, now).take(~may_go_on)
            yield from self._events_of(ended.kept(rules))
        yield from self._events_of(under_way.with_tails(rules.tail, now).kept(rules))

    def _events_of(self, parts: Parts) -> Iterator[Event]:
        for column, onset, offset, score, _ in zip(*(x.tolist() for x in parts), strict=True):
            yield Event(onset, offset, self.labels[column], score)

    def sweep(self, clip: FramePiece, thresholds: np.ndarray) -> Spans:
        """Every pair of a threshold and a class that reaches it is a column of one array."""
        is_reached = thresholds.astype(np.float32)[:, None] <= clip.scores.max(axis=0)
        step_of, label_of = np.nonzero(is_reached)
        rules = self._rules(label_of, thresholds[step_of])
        frames = slice(0, len(clip.scores))
        parts = parts_in(clip, rules, self.frame_step, self.state["decibels"], frames)
        events = parts.joined(rules.gap).with_tails(rules.tail, clip.times[-1]).kept(rules)
        group = (step_of * len(self.labels) + label_of)[events.column]
        return Spans(group, events.onset, events.offset)

    def fit(self, clips: Sequence[LabelledFrames]) -> None:
        self.build(self.labels, self.frame_step)  # an earlier fit must not count twice
        timed = [clip for clip in clips if clip.events is not None]
        if any(clip.events for clip in timed):
            self._fit_to_times(timed)
        else:
            self._fit_to_lengths(clips)
            super().fit(clips)
        self._apply_options()

    def _fit_to_times(self, clips: Sequence[LabelledFrames]) -> None:
        from audiotk_builtin.detectors.edge_search import best_rules  # a scan needs no SciPy

        rules = best_rules(clips, self.labels, self.frame_step, self._own_rules())
        self.thresholds = rules.threshold
        fitted = ["edge", "onset"] if self.smoothing else ["edge", "onset", "gap", "shortest"]
        self.state |= {name: getattr(rules, name).tolist() for name in fitted}
        self.state["decibels"] = None

    def _fit_to_lengths(self, clips: Sequence[LabelledFrames]) -> None:
        """Short sounds are counted one by one. Long ones fade and pause, and still go on.

        Clip labels teach a model a sound's loud start, and not how it dies away; hence the tail.
        """
        lengths: dict[str, list[float]] = {label: [] for label in self.labels}
        lenient = self.at(min(self.threshold, _LENIENT_THRESHOLD))
        lenient.state = self.state | {"gap": [self.smoothing / 2] * len(self.labels)}
        for clip in clips:
            for event in lenient.events([clip.frames]):
                if event.label in clip.labels:
                    lengths[event.label].append(event.offset - event.onset)
        for column, seconds in enumerate(lengths.values()):
            if not seconds:
                continue
            usual = np.quantile(seconds, 0.5, weights=seconds, method="inverted_cdf")
            longness = np.interp(usual, _SHORT_TO_LONG, (0, 1))
            edge = self.state["edge"][column] * _LONG_EDGE_SHARE**longness
            self.state["edge"][column] = round(float(edge), 4)
            self.state["tail"][column] = round(float(min(_TAIL_SHARE * usual, _LONGEST_TAIL)), 3)
            if not self.smoothing:
                self.state["gap"][column] = round(float(_LONG_GAP * longness), 2)


def _in_context(pieces: Iterable[FramePiece], reach: int) -> Iterator[tuple[FramePiece, slice]]:
    """Every frame once, as a slice of a piece that has `reach` frames more on each side."""
    held: FramePiece | None = None
    done = 0  # of the held frames
    for piece in pieces:
        held = piece if held is None else FramePiece.joined([held, piece])
        ready = len(held.scores) - reach
        if ready > done:
            yield held, slice(done, ready)
            first = max(ready - reach, 0)
            outputs = {name: values[first:] for name, values in held.outputs.items()}
            held = FramePiece(held.times[first:], outputs)
            done = ready - first
    if held is not None and len(held.scores) > done:
        yield held, slice(done, len(held.scores))
