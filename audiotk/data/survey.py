"""What the training clips say about the frames, the window and the band that suit them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiotk.audio.decode import Samples, decode
from audiotk.audio.span import read_span
from audiotk.data.clips import Clip
from audiotk.data.excerpts import Excerpt
from audiotk.errors import AudioError
from audiotk.workers import on_threads

_FRAME_STEPS = 0.01 * 2.0 ** np.arange(-4, 4)  # seconds
_UNTIMED_FRAME_STEP = 0.04
_FRAMES_IN_A_SHORT_EVENT = 8
_WINDOW_SECONDS = (4, 10)
_EVENTS_IN_A_WINDOW = 100

_AUDIBLE_RATE = 32_000
_AUDIBLE_HERTZ = 15_000
_SHRILL_HERTZ = 12_000
_SURVEYED_CLIPS = 48
_SPECTRUM_BINS = 256
_EMPTY_DB = 90  # below a clip's strongest frequency
_NEAR_BEST_DB = 10


def frame_step_for(clips: Sequence[Clip]) -> float:
    """Seconds, so that even the short events span several frames."""
    seconds = [event.offset - event.onset for clip in clips for event in clip.all_events or ()]
    if not seconds:
        return _UNTIMED_FRAME_STEP
    wanted = np.quantile(seconds, 0.1) / _FRAMES_IN_A_SHORT_EVENT
    return float(max(_FRAME_STEPS[wanted >= _FRAME_STEPS], default=_FRAME_STEPS[0]))


def window_for(clips: Sequence[Clip]) -> float | None:
    """Seconds, by the class with the longest events; or None if there are no times."""
    seconds = defaultdict(list)
    for clip in clips:
        for event in clip.all_events or ():
            seconds[event.label].append(event.offset - event.onset)
    if not seconds:
        return None
    longest = max(np.median(lengths) for lengths in seconds.values())
    return float(np.clip(round(_EVENTS_IN_A_WINDOW * longest), *_WINDOW_SECONDS))


class _Heard(NamedTuple):
    """One clip's measurements."""

    highest: float
    """The highest frequency that holds any sound, in hertz."""
    contrasts: list[tuple[str, np.ndarray]]
    """For each label, [bins]: the decibels by which it stands out of the clip."""


def band_for(clips: Sequence[Clip]) -> tuple[float, float] | None:
    """In hertz: all the audible sound that the recordings hold, or else where the classes lie.

    It is None if no clip can be read, which the training then reports.
    """
    surveyed = _some_of_each_class(clips)
    own_rate = max(map(_own_rate, surveyed), default=_AUDIBLE_RATE)
    return _band_of(_survey(surveyed, own_rate))


class _Survey(NamedTuple):
    held: float
    """The highest frequency that the recordings hold, in hertz."""
    bands: list[np.ndarray]
    """For each class, the frequencies at which it stands out nearly as much as anywhere."""

    @property
    def is_audible(self) -> bool:
        return all(band[0] < _SHRILL_HERTZ for band in self.bands)


def _band_of(found: _Survey | None) -> tuple[float, float] | None:
    if found is None:
        return None
    if found.is_audible or found.held <= _AUDIBLE_RATE / 2:
        return 0, _rounded(min(found.held, _AUDIBLE_HERTZ))
    low = min(band[0] for band in found.bands) / 4
    high = max(band[-1] for band in found.bands) * 1.2
    return _rounded(low), _rounded(min(found.held, high))


def _survey(clips: Sequence[Clip], rate: int) -> _Survey | None:
    heard = [each for each in on_threads(lambda clip: _listen(clip, rate), clips) if each]
    if not heard:
        return None
    held = float(np.quantile([each.highest for each in heard], 0.9, method="higher"))
    contrasts = defaultdict(list)
    for each in heard:
        for label, contrast in each.contrasts:
            contrasts[label].append(contrast)

    hertz = np.linspace(0, rate / 2, _SPECTRUM_BINS + 1)
    usual = [np.mean(rows, axis=0) for rows in contrasts.values()]
    bands = [hertz[contrast >= contrast.max() - _NEAR_BEST_DB] for contrast in usual]
    return _Survey(held, bands)


def _rounded(hertz: float) -> float:
    return float(f"{hertz:.2g}")


def _some_of_each_class(clips: Sequence[Clip]) -> list[Clip]:
    """The classes take turns, so that the rare ones are heard."""
    seen: dict[str, int] = defaultdict(int)
    ranked = []
    for index in np.random.default_rng(0).permutation(len(clips)).tolist():
        labels = clips[index].labels or ()
        ranked.append((min((seen[label] for label in labels), default=len(clips)), index))
        for label in labels:
            seen[label] += 1
    return [clips[index] for _, index in sorted(ranked)[:_SURVEYED_CLIPS]]


def _own_rate(clip: Clip) -> int:
    path = getattr(clip.audio, "path", None)
    if isinstance(path, Path):
        with suppress(AudioError, OSError, StopIteration), closing(decode(path)) as blocks:
            return next(blocks).rate
    return _AUDIBLE_RATE


def _samples(clip: Clip, rate: int) -> Samples:
    """Loading an excerpt would put its whole recording in the cache, at this rate too."""
    if isinstance(clip.audio, Excerpt):
        return read_span(clip.audio.path, clip.audio.start, clip.audio.end, rate).samples
    return clip.audio.load(rate)


def _listen(clip: Clip, rate: int) -> _Heard | None:
    try:
        samples = _samples(clip, rate)
    except AudioError:
        return None
    size = 2 * _SPECTRUM_BINS
    if len(samples) < size or not samples.any():
        return None
    frames = sliding_window_view(samples, size)[::size] * np.kaiser(size, 14).astype(np.float32)
    power = np.abs(np.fft.rfft(frames)) ** 2  # [frames, bins]
    mean = power.mean(axis=0)
    empty = mean.max() * 10 ** (-_EMPTY_DB / 10)
    highest = max(int(np.flatnonzero(mean > empty)[-1]), 1) * rate / size

    spans = [(event.label, event.onset, event.offset) for event in clip.events or ()]
    spans = spans or [(label, 0, len(samples) / rate) for label in clip.labels or ()]
    floor = np.median(power, axis=0) + empty
    contrasts = []
    for label, onset, offset in spans:
        during = power[int(onset * rate / size) : int(offset * rate / size) + 1]
        if len(during):
            contrasts.append((label, 10 * np.log10(during.mean(axis=0) / floor + 1)))
    return _Heard(highest, contrasts)
