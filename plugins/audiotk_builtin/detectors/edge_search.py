"""Choosing each class's rules for the highest event F1 on clips with times."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d

from audiotk import FramePiece, LabelledFrames, Spans
from audiotk.detection.calibration import THRESHOLDS
from audiotk.metrics.spans import COLLAR, matched_pairs
from audiotk_builtin.detectors import edge_rules
from audiotk_builtin.detectors.edge_rules import NEVER, ROUNDING, Parts, Rules

_EDGES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8)
_ONSETS = (0.1, 0.2, 0.3, 0.4, 0.55, NEVER)
_GAPS = (0, 0.1, 0.25, 0.6, 1.5)  # of the class's usual event, as are the shortest lengths
_SHORTEST = (0, 0.1, 0.25, 0.4, 0.6)
# Seconds. Clips are too short to show what longer gaps would join in a recording.
_LONGEST_USUAL = 1.0
_BETWEEN_CLIPS = 1000  # seconds, so that no gap reaches across
_NEIGHBOURS = (0.2, 0.6, 0.2)
_USUAL = (_EDGES.index(0.35), _ONSETS.index(0.4), _GAPS.index(0.1), _SHORTEST.index(0.25))
_STEP_COST = 0.003  # the F1 that each step away from those must gain
_THRESHOLD_COST = 0.01  # likewise, for each unit away from the starting threshold


def best_rules(
    clips: Sequence[LabelledFrames], labels: Sequence[str], frame_step: float, start: Rules
) -> Rules:
    """The classes share the setting that is best for all, unless one clearly gains by its own.

    Args:
        clips: All with times, and some with events.
        labels: The classes.
        frame_step: In seconds.
        start: The rules before fitting.
    """
    timeline, references = _end_to_end(clips, labels, frame_step)
    usual_seconds = _usual_seconds(references, len(labels))
    wanted = references.per_group(len(labels))
    hits, found = _counts(timeline, references, frame_step, start, usual_seconds)

    own_f1 = _smoothed(2 * hits / (found + wanted).clip(1))
    shared_f1 = _smoothed(2 * hits.sum(-1) / (found + wanted).sum(-1))
    costs = _costs(shared_f1.shape, start.threshold.mean())
    own_f1 = (own_f1 - costs[..., None]).reshape(-1, len(labels))
    shared = (shared_f1 - costs).argmax()
    standard_error = 0.5 / np.sqrt(wanted + 1)  # a bound on that of any share
    gains = own_f1.max(axis=0) - own_f1[shared] > 2 * standard_error
    best = np.where(gains, own_f1.argmax(axis=0), shared)

    edge, onset, gap, shortest, threshold = np.unravel_index(best, shared_f1.shape)
    return start._replace(
        threshold=np.maximum(THRESHOLDS[threshold], np.take(_EDGES, edge)),
        edge=np.take(_EDGES, edge),
        onset=np.take(_ONSETS, onset),
        gap=(np.take(_GAPS, gap) * usual_seconds).round(4),
        shortest=(np.take(_SHORTEST, shortest) * usual_seconds).round(4),
    )


def _costs(shape: tuple[int, ...], usual_threshold: float) -> np.ndarray:
    """For each setting, the F1 that it must gain: a few clips favour odd ones by chance."""
    *indices, threshold = np.indices(shape)
    steps = sum(np.abs(index - usual) for index, usual in zip(indices, _USUAL, strict=True))
    return _STEP_COST * steps + _THRESHOLD_COST * np.abs(THRESHOLDS[threshold] - usual_threshold)


def _counts(
    timeline: FramePiece, references: Spans, frame_step: float, start: Rules, usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Hits and events found, each [edges, onsets, gaps, shortest lengths, thresholds, classes]."""
    classes = len(usual)
    collar = float(np.clip(np.median(usual) / 2, 2 * frame_step, max(COLLAR, 2 * frame_step)))
    shape = (len(_EDGES), len(_ONSETS), len(_GAPS), len(_SHORTEST), len(THRESHOLDS), classes)
    hits = np.zeros(shape)
    found = np.zeros(shape)
    all_frames = slice(0, len(timeline.scores))
    for (e, edge), (o, onset) in itertools.product(enumerate(_EDGES), enumerate(_ONSETS)):
        rules = start._replace(edge=np.full(classes, edge), onset=np.full(classes, onset))
        parts = edge_rules.parts_in(timeline, rules, frame_step, None, all_frames)
        for g, gap in enumerate(_GAPS):
            events = parts.joined(gap * usual)
            events = events.take(events.score >= edge)
            spans = Spans(events.column, events.onset, events.offset)
            _, matched = matched_pairs(spans, references, collar)
            hits[e, o, g] = _kept_counts(events.take(matched), usual)
            found[e, o, g] = _kept_counts(events, usual)
    return hits, found


def _kept_counts(events: Parts, usual: np.ndarray) -> np.ndarray:
    """[shortest lengths, thresholds, classes]: how many events each pair of limits keeps."""
    share = (events.offset - events.onset + ROUNDING) / usual[events.column]
    is_long = share >= np.array(_SHORTEST)[:, None]
    is_sure = events.score >= THRESHOLDS.astype(np.float32)[:, None]
    counts = np.zeros((len(_SHORTEST), len(THRESHOLDS), len(usual)))
    for column in np.unique(events.column):
        own = events.column == column
        counts[..., column] = is_long[:, own].astype(float) @ is_sure[:, own].T
    return counts


def _smoothed(f1: np.ndarray) -> np.ndarray:
    """A setting is judged along with its neighbours, so that a lucky one does not win."""
    for axis in range(len(_USUAL) + 1):  # the threshold has the last
        f1 = convolve1d(f1, _NEIGHBOURS, axis, mode="nearest")
    return f1


def _usual_seconds(references: Spans, classes: int) -> np.ndarray:
    """[classes]: the median length of each one's events, or of all if it has none; capped."""
    seconds = references.offset - references.onset
    usual = np.full(classes, np.median(seconds))
    for column in np.unique(references.group):
        usual[column] = np.median(seconds[references.group == column])
    return usual.clip(0.01, _LONGEST_USUAL)


def _end_to_end(
    clips: Sequence[LabelledFrames], labels: Sequence[str], frame_step: float
) -> tuple[FramePiece, Spans]:
    """All the clips on one timeline, with long silences between them."""
    silent_frames = edge_rules.context_frames(frame_step, None)
    pieces = []
    references = []
    start = 0.0
    for clip in clips:
        outputs = clip.frames.outputs
        pieces.append(FramePiece(clip.frames.times + start, outputs))
        spans = Spans.of_events([clip.events or ()], labels)
        references.append(Spans(spans.group, spans.onset + start, spans.offset + start))

        silence = {
            name: np.zeros((silent_frames, *values.shape[1:]), values.dtype)
            for name, values in outputs.items()
        }
        end = start + clip.seconds
        start = end + _BETWEEN_CLIPS
        pieces.append(FramePiece(np.linspace(end, start, silent_frames + 1), silence))
    return FramePiece.joined(pieces), Spans.joined(references)
