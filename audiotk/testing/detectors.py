"""Checks on a detector."""

from collections.abc import Iterator

import numpy as np

from audiotk import registry
from audiotk.data.clips import Event
from audiotk.detection.detector import Detector
from audiotk.detection.frames import FramePiece, LabelledFrames
from audiotk.detection.stored import StoredDetector, new_detector
from audiotk.metrics.spans import Spans
from audiotk.testing.hosts import LABELS, expect

_STEP = 0.05
_FRAMES = 1200
_LOUD = ((40, 70, 0), (60, 110, 1), (200, 230, 0), (300, 340, 2))  # first frame, end, class


def _clip(seed: int) -> LabelledFrames:
    """A minute of low, noisy scores, with a few clear events in its first third."""
    random = np.random.default_rng(seed)
    scores = random.uniform(0, 0.04, (_FRAMES, len(LABELS))).astype(np.float32)
    events = []
    for first, end, label in _LOUD:
        scores[first:end, label] = random.uniform(0.88, 1, end - first)
        events.append(Event(first * _STEP, end * _STEP, LABELS[label]))
    frames = FramePiece.at(0, {"frame_scores": scores}, _STEP, end=_FRAMES * _STEP)
    return LabelledFrames(frames, tuple(LABELS), tuple(events))


def _pieces(frames: FramePiece, size: int) -> Iterator[FramePiece]:
    for start in range(0, _FRAMES, size):
        scores = frames.scores[start : start + size]
        yield FramePiece(frames.times[start : start + size + 1], {"frame_scores": scores})


def _fitted(spec: registry.Spec) -> Detector:
    detector = new_detector(spec, LABELS, _STEP)
    detector.fit([_clip(1), _clip(2)])
    return detector


def finds_events(kind: str, spec: registry.Spec) -> None:
    """Before and after fitting, clear events are found, as valid events of their own class."""
    clip = _clip(0)
    for detector in (new_detector(spec, LABELS, _STEP), _fitted(spec)):
        found = list(detector.events([clip.frames]))
        for event in found:
            expect(isinstance(event, Event), f"{event!r} is not an audiotk.Event")
            expect(0 <= event.onset < event.offset <= clip.seconds, f"{event} is not in the clip")
            expect(event.label in LABELS, f"{event} is not of one of the model's classes")
        for true in clip.events or ():
            overlapping = [e for e in found if e.onset < true.offset and e.offset > true.onset]
            expect(true.label in [e.label for e in overlapping], f"it does not find {true}")


def streams(kind: str, spec: registry.Spec) -> None:
    """Where the timeline is cut changes nothing, and events come before it has ended."""
    detector = _fitted(spec)
    frames = _clip(0).frames
    whole = sorted(detector.events([frames]))
    for size in (1, 7, 64):
        in_pieces = sorted(detector.events(_pieces(frames, size)))
        expect(in_pieces == whole, f"pieces of {size} frames give other events than one piece")
    pieces = _pieces(frames, 10)
    next(iter(detector.events(pieces)), None)
    expect(next(pieces, None) is not None, "it gives no event until the recording has ended")


def sweeps(kind: str, spec: registry.Spec) -> None:
    """`sweep` finds what `events` does at each threshold."""
    detector = _fitted(spec)
    frames = _clip(0).frames
    thresholds = np.array([0.02, 0.5, 0.95])
    swept = detector.sweep(frames, thresholds).ordered()
    found = [list(detector.at(threshold).events([frames])) for threshold in thresholds]
    expected = Spans.of_events(found, LABELS).ordered()
    is_same = all(map(np.array_equal, swept, expected, strict=True))
    expect(is_same, "`sweep` differs from `events`")


def restores(kind: str, spec: registry.Spec) -> None:
    """What a model file stores, `thresholds` and `state`, is all that fitting chose."""
    detector = _fitted(spec)
    restored = StoredDetector.of(detector).restore(LABELS, _STEP)
    frames = _clip(0).frames
    is_same = sorted(restored.events([frames])) == sorted(detector.events([frames]))
    expect(is_same, "saving and loading changes its events")
