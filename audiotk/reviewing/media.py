"""A detection's sound and picture, with some of what comes before and after."""

import io
import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import soundfile
from cachetools import LRUCache, cached
from matplotlib.image import imsave

from audiotk.audio.read import read_audio
from audiotk.audio.span import read_span
from audiotk.errors import AudioError
from audiotk.reviewing.detections import Detection

_LEAST_CONTEXT = 1.0  # seconds on each side
_CONTEXT_SHARE = 0.25  # of the event's length, on each side
_KEPT_SAMPLES = 1 << 25
_PLAYBACK_RATE = 48_000
_LEAST_PLAYBACK_RATE = 1000
_PLAYBACK_PEAK = 0.7
_MOST_GAIN = 30.0
_COLUMNS = 900
_ROWS = 300
_FRAME_SECONDS = 0.016  # at rates up to `_PLAYBACK_RATE`; above, a frame keeps its samples
_RANGE_DB = 70
_FLOOR_PERCENTILE = 20
_LEAST_RANGE_DB = 40
_KNEE_SHARE = 1 / 16  # of the top frequency; the axis is linear below, and logarithmic above
_TICKS_KHZ = (0.1, 0.2, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256)


class Context(NamedTuple):
    samples: np.ndarray
    rate: int
    start: float
    """In seconds from the start of the recording."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate


def context_reader() -> Callable[[Detection], Context]:
    """It keeps the latest, and decodes once for the sound and the picture, asked for together."""
    kept: LRUCache = LRUCache(_KEPT_SAMPLES, getsizeof=lambda context: len(context.samples))
    return cached(kept, condition=threading.Condition())(_read_context)


def _read_context(detection: Detection) -> Context:
    event = detection.shown
    margin = max(_CONTEXT_SHARE * (event.offset - event.onset), _LEAST_CONTEXT)
    start = max(event.onset - margin, 0.0)
    samples, rate = read_span(detection.path, start, event.offset + margin)
    context = Context(samples, rate, start)
    if context.end <= event.onset:
        raise AudioError(f"{detection.path} ends at {context.end:.2f} s, before the detection.")
    return context


def wav_of(context: Context, slowdown: int) -> bytes:
    """Made loud enough to hear, and `slowdown` times as long and as low."""
    heard_rate = max(context.rate // slowdown, _LEAST_PLAYBACK_RATE)
    rate = _PLAYBACK_RATE
    samples = read_audio(context.samples, rate, heard_rate)
    gain = _PLAYBACK_PEAK / np.abs(samples).max(initial=_PLAYBACK_PEAK / _MOST_GAIN)
    content = io.BytesIO()
    soundfile.write(content, gain * samples, rate, format="WAV")
    return content.getvalue()


def picture_of(context: Context) -> bytes:
    """A JPEG of the spectrogram, from edge to edge."""
    decibels = 10 * np.log10(_power(context) + 1e-14)
    floor = max(np.percentile(decibels, _FLOOR_PERCENTILE), decibels.max() - _RANGE_DB)
    top = max(decibels.max(), floor + _LEAST_RANGE_DB)
    content = io.BytesIO()
    imsave(
        content,
        decibels.T,
        vmin=floor,
        vmax=top,
        cmap="magma",
        origin="lower",
        format="jpeg",
        pil_kwargs={"quality": 90},
    )
    return content.getvalue()


def frequency_ticks(rate: int) -> list[tuple[float, float]]:
    """Each tick's kHz, and its height in the picture from 0 to 1."""
    ticks = []
    for khz in _TICKS_KHZ:
        share = 1000 * khz / (rate / 2)
        height = float(np.log1p(share / _KNEE_SHARE) / np.log1p(1 / _KNEE_SHARE))
        if 0.08 < height < 0.97:
            ticks.append((khz, height))
    return ticks


def _power(context: Context) -> np.ndarray:
    """[columns, rows]. A cell holds the loudest of the frames and bins that it covers."""
    frame = round(_FRAME_SECONDS * min(context.rate, _PLAYBACK_RATE))  # samples
    samples = context.samples
    frames_per_column = math.ceil(2 * len(samples) / _COLUMNS / frame)
    count = _COLUMNS * frames_per_column
    centres = ((np.arange(count) + 0.5) * len(samples) / count).astype(int)
    padded = np.pad(samples, (frame // 2, frame))
    frames = np.lib.stride_tricks.sliding_window_view(padded, frame)[centres]
    spectra = np.fft.rfft(frames * np.hanning(frame).astype(np.float32), 2 * frame)
    power = np.abs(spectra).reshape(_COLUMNS, frames_per_column, -1).max(axis=1) ** 2

    shares = _KNEE_SHARE * np.expm1(np.arange(_ROWS) / _ROWS * np.log1p(1 / _KNEE_SHARE))
    first_bins = np.rint(shares * frame).astype(int)
    return np.maximum.reduceat(power, first_bins, axis=1)
