"""From frame outputs to events, for many columns at once, each with settings of its own."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiotk import FramePiece

NEVER = 2.0
"""As a probability to reach."""
ROUNDING = 1e-6  # seconds
_ONSET_REACH = 3  # frames on each side that an onset's peak must top
_LEVEL_REACH = 0.5  # seconds on each side in which a louder sound of the class counts


class Rules(NamedTuple):
    """Each is [columns]. A column is a class, perhaps one of several under different settings."""

    label: np.ndarray
    threshold: np.ndarray
    """The score that an event must reach."""
    edge: np.ndarray
    """The score at which it starts and ends."""
    onset: np.ndarray
    """The probability from which an onset starts a new event."""
    gap: np.ndarray
    """The longest pause within an event, in seconds."""
    shortest: np.ndarray
    """Seconds."""
    tail: np.ndarray
    """The seconds that are added to an event's end."""

    def take(self, index: np.ndarray) -> Rules:
        return Rules(*(values[index] for values in self))


class Parts(NamedTuple):
    """Stretches in which a class is heard, by column and then in order of time. Each is [parts]."""

    column: np.ndarray
    onset: np.ndarray
    offset: np.ndarray
    score: np.ndarray
    is_new: np.ndarray
    """Whether an onset parts it from what came before."""

    def take(self, index: np.ndarray) -> Parts:
        return Parts(*(values[index] for values in self))

    def then(self, later: Parts) -> Parts:
        both = Parts(*(np.concatenate(pair) for pair in zip(self, later, strict=True)))
        return both.take(np.argsort(both.column, kind="stable"))

    def joined(self, gap: np.ndarray) -> Parts:
        """Across pauses of up to `gap` [columns] seconds, but never across an onset."""
        if not len(self.column):
            return self
        pauses = self.onset[1:] - self.offset[:-1]
        is_apart = (np.diff(self.column) != 0) | (pauses > gap[self.column[1:]] + ROUNDING)
        firsts = np.flatnonzero(np.append(True, is_apart) | self.is_new)
        offset = np.maximum.reduceat(self.offset, firsts)
        score = np.maximum.reduceat(self.score, firsts)
        return self.take(firsts)._replace(offset=offset, score=score)

    def is_last(self) -> np.ndarray:
        """Whether each is the latest of its column."""
        return np.diff(self.column, append=-1) != 0

    def with_tails(self, tail: np.ndarray, end: float) -> Parts:
        """Each `tail` [columns] seconds longer, but not past the next of its column, nor `end`."""
        limit = np.where(self.is_last(), end, np.roll(self.onset, -1))
        return self._replace(offset=np.minimum((self.offset + tail[self.column]).round(6), limit))

    def kept(self, rules: Rules) -> Parts:
        """Those that are sure enough and long enough."""
        is_sure = self.score >= rules.threshold[self.column]
        seconds = self.offset - self.onset
        is_long = (seconds >= rules.shortest[self.column] - ROUNDING) & (seconds > 0)
        return self.take(is_sure & is_long)


NO_PARTS = Parts(
    np.empty(0, int), np.empty(0), np.empty(0), np.empty(0, np.float32), np.empty(0, bool)
)


def context_frames(frame_step: float, decibels: float | None) -> int:
    """The frames on each side that `parts_in` looks at."""
    if decibels is None:
        return 2 * _ONSET_REACH
    return max(2 * _ONSET_REACH, _level_frames(frame_step))


def parts_in(
    piece: FramePiece, rules: Rules, frame_step: float, decibels: float | None, frames: slice
) -> Parts:
    """Those within `frames`; the rest of the piece is context. See `Edges` for `decibels`."""
    columns = np.flatnonzero(piece.scores.max(axis=0)[rules.label] >= _least_score(piece, rules))
    if not len(columns):
        return NO_PARTS
    rules = rules.take(columns)
    scores = piece.scores.T[rules.label]  # [columns, frames], as all below
    is_heard = scores >= rules.edge[:, None]
    if decibels is not None and "frame_levels" in piece.outputs:
        levels = np.where(is_heard, piece.outputs["frame_levels"].T, -np.inf)
        is_heard &= levels >= _highest_near(levels, _level_frames(frame_step)) - decibels
    is_onset = np.zeros_like(is_heard)
    if "frame_onsets" in piece.outputs:
        is_onset = _peaks(piece.outputs["frame_onsets"].T[rules.label], rules.onset)
        is_heard = _starting_at(is_onset, is_heard)

    times = piece.times[frames.start : frames.stop + 1]
    parts = _runs(is_heard[:, frames], is_onset[:, frames], scores[:, frames], times)
    return parts._replace(column=columns[parts.column])


def _least_score(piece: FramePiece, rules: Rules) -> np.ndarray:
    """[columns]: a piece with no such score holds nothing; but an onset alone starts an event."""
    if "frame_onsets" not in piece.outputs:
        return rules.edge
    has_onset = piece.outputs["frame_onsets"].max(axis=0)[rules.label] >= rules.onset
    return np.where(has_onset, 0, rules.edge)


def _level_frames(frame_step: float) -> int:
    return round(_LEVEL_REACH / frame_step)


def _highest_near(values: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(values, [(0, 0), (reach, reach)], constant_values=-np.inf)
    shifted = sliding_window_view(padded, values.shape[1], axis=1)  # [columns, shifts, frames]
    return shifted.max(axis=1)


def _peaks(onsets: np.ndarray, least: np.ndarray) -> np.ndarray:
    is_rising = np.diff(onsets, prepend=0) > 0  # so that a flat top counts once
    return is_rising & (onsets >= least[:, None]) & (onsets == _highest_near(onsets, _ONSET_REACH))


def _starting_at(is_onset: np.ndarray, is_heard: np.ndarray) -> np.ndarray:
    """A sound that the scores start a frame or two early starts at its onset instead."""
    is_heard = is_heard.copy()
    columns, frames = np.nonzero(is_onset)
    before = (frames - _ONSET_REACH).clip(0)
    after_a_pause = ~is_heard[columns, before]
    for frames_early in range(1, _ONSET_REACH):
        early = (frames - frames_early).clip(0)
        is_heard[columns[after_a_pause], early[after_a_pause]] = False
    return is_heard | is_onset


def _runs(
    is_heard: np.ndarray, is_onset: np.ndarray, scores: np.ndarray, times: np.ndarray
) -> Parts:
    """Each run of heard frames, cut at the onsets."""
    continues = np.zeros((len(is_heard), len(times)), bool)  # from the frame before each edge
    continues[:, 1:-1] = is_heard[:, :-1] & is_heard[:, 1:] & ~is_onset[:, 1:]
    columns, firsts = np.nonzero(is_heard & ~continues[:, :-1])
    if not len(columns):
        return NO_PARTS
    _, lasts = np.nonzero(is_heard & ~continues[:, 1:])
    heard_scores = np.where(is_heard, scores, 0).ravel()
    peaks = np.maximum.reduceat(heard_scores, columns * is_heard.shape[1] + firsts)
    return Parts(columns, times[firsts], times[lasts + 1], peaks, is_onset[columns, firsts])
