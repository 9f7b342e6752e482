"""Pictures of recordings. These spectrograms are for the eye; no model hears them."""

import itertools
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from audiotk.audio.decode import Samples
from audiotk.audio.read import AudioStream
from audiotk.data.clips import Event
from audiotk.errors import printable
from audiotk.scanning.timelines import Detection

_STYLE = {
    "text.parse_math": False,  # a label with dollar signs stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "audiotk",
    "font.size": 9,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_FFT = 512  # samples
_COLUMNS = 1600
_LEAST_COLUMNS = 400
_MOST_LANES = 25
_LEAST_LANES = 3
_RANGE_DB = 75
_LOWEST_TOP_DB = -60  # so that silence stays dark
_LONGEST_LABEL = 32  # characters
_LABEL_LINE = 18  # characters
DETECTED_COLOUR = "#e8731a"
_REFERENCE_COLOUR = "#1b7f79"
_SCORE_COLOUR = "#a9b8cc"
_THRESHOLD_STYLE: dict[str, Any] = {"color": "#1d232b", "linewidth": 0.7, "linestyle": "--"}
# Heights within a lane, where scores run from 0 to 1 over the bars.
_BAR_HEIGHT = 0.22
_BAR_SPACING = 0.3
_LANE_HEIGHT = 2.0


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, to be drawn and saved inside the block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained")


def _peak_spectra(blocks: Iterable[Samples], rate: int, seconds: float) -> np.ndarray:
    """Magnitudes [columns, bins]. Each column is the loudest of the frames that it covers."""
    hop = int(np.clip(seconds * rate / _LEAST_COLUMNS, 1, _FFT // 2))  # finer for a short excerpt
    bins = _FFT // 2 + 1
    expected_frames = seconds * rate / hop
    frames_per_column = max(int(expected_frames / _COLUMNS), 1)
    last_column = int(expected_frames / frames_per_column)
    picture = np.zeros((last_column + 1, bins), np.float32)
    margin = np.zeros((_FFT - hop) // 2, np.float32)  # centres each frame on its column
    held = margin
    frames_done = 0
    for block in itertools.chain(blocks, [margin]):
        held = np.concatenate([held, block])
        if len(held) < _FFT:
            continue
        frames = np.lib.stride_tricks.sliding_window_view(held, _FFT)[::hop]
        magnitudes = np.abs(np.fft.rfft(frames * np.hanning(_FFT).astype(np.float32)))
        frame_numbers = frames_done + np.arange(len(frames))
        column_of_frame = (frame_numbers // frames_per_column).clip(max=last_column)
        columns, first_frames = np.unique(column_of_frame, return_index=True)
        peaks = np.maximum.reduceat(magnitudes, first_frames)
        picture[columns] = np.maximum(picture[columns], peaks)
        held = held[len(frames) * hop :]
        frames_done += len(frames)
    filled_columns = max(math.ceil(frames_done / frames_per_column), 1)
    return picture[:filled_columns]


def draw_spectrogram(
    axes: Axes, blocks: Iterable[Samples], rate: int, seconds: float, start: float = 0
) -> None:
    """Draw a recording of any length, in bounded memory.

    Args:
        axes: Where to draw.
        blocks: The recording's mono samples, in pieces of any length.
        rate: Their sample rate, in Hz.
        seconds: The recording's length.
        start: The time of its first sample, if it is an excerpt.
    """
    decibels = 20 * np.log10(_peak_spectra(blocks, rate, seconds).T + 1e-7)
    top = max(decibels.max(), _LOWEST_TOP_DB)
    nyquist_khz = rate / 2 / 1000
    extent = (start, start + seconds, 0, nyquist_khz)
    axes.imshow(
        decibels,
        cmap="magma",
        vmin=top - _RANGE_DB,
        vmax=top,
        origin="lower",
        aspect="auto",
        extent=extent,
    )
    axes.set_ylabel("kHz")


def plot_detection(
    file: str, rate: int, detection: Detection, references: Sequence[Event] | None, path: Path
) -> None:
    """A PNG of the spectrogram, over a lane for each of the classes heard longest.

    Args:
        file: The recording.
        rate: The sample rate to draw it at, in Hz.
        detection: Its scores, and what was detected in it.
        references: Its true events, if they are known.
        path: Where to write.
    """
    heard = _longest_first([*detection.events, *(references or ())])
    # With little or nothing detected, the highest scores show how near it came.
    nearness = detection.scores.max(axis=0) - detection.thresholds
    nearest = [detection.labels[column] for column in np.argsort(-nearness)[:_LEAST_LANES]]
    lanes = min(max(len(heard), _LEAST_LANES), _MOST_LANES)
    labels = list(dict.fromkeys(heard + nearest))[:lanes]
    title = printable(Path(file).name)
    if len(heard) > lanes:
        title += f": the {lanes} classes heard longest, of {len(heard)}"
    span = (0, float(detection.times[-1]))
    with drawing(11, 2.9 + lanes_height(labels)) as figure:
        blocks = AudioStream(file, rate)
        above = draw_detection(figure, blocks, rate, span, detection, labels, references)
        above.set_title(title, loc="left")
        figure.savefig(path, format="png", dpi=110)


def _longest_first(events: Iterable[Event]) -> list[str]:
    seconds_heard: dict[str, float] = defaultdict(float)
    for event in events:
        seconds_heard[event.label] += event.offset - event.onset
    return sorted(seconds_heard, key=lambda label: -seconds_heard[label])


def lanes_height(labels: Sequence[str]) -> float:
    """In inches."""
    return 0.4 + 0.45 * len(labels)


def draw_detection(
    figure: Figure,
    blocks: Iterable[Samples],
    rate: int,
    span: tuple[float, float],
    detection: Detection,
    labels: Sequence[str],
    references: Sequence[Event] | None,
) -> Axes:
    """A spectrogram, whose axes are returned, over each class's scores, threshold and events.

    Args:
        figure: An empty one, with `lanes_height` to spare.
        blocks: The mono samples of `span`, in pieces of any length.
        rate: Their sample rate, in Hz.
        span: The start and end of what is shown, in seconds of the recording.
        detection: The whole recording's scores and detected events.
        labels: The classes to give a lane, from the top.
        references: The true events, if they are known.
    """
    start, end = span
    lanes = lanes_height(labels)
    spectrogram = figure.get_figheight() - lanes - 0.75  # inches; the rest is for the text
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=[spectrogram, lanes])
    draw_spectrogram(above, blocks, rate, end - start, start)
    bases = -_LANE_HEIGHT * np.arange(len(labels))  # the height of a score of 0 in each lane
    for label, base in zip(labels, bases, strict=True):
        if label in detection.labels:
            _draw_scores(below, detection, detection.labels.index(label), span, base)
        _draw_bars(below, detection.events, label, base - _BAR_SPACING, DETECTED_COLOUR)
        _draw_bars(below, references or (), label, base - 2 * _BAR_SPACING, _REFERENCE_COLOUR)
    names = [textwrap.fill(short(label), _LABEL_LINE) for label in labels]
    below.set_yticks(bases + 0.5, names)
    below.tick_params(axis="y", length=0)
    below.spines["left"].set_visible(False)
    below.set(xlabel="Seconds", xlim=span, ylim=(bases[-1] + 1.1 - _LANE_HEIGHT, 1.05))

    keys: list[Artist] = [
        Patch(color=_SCORE_COLOUR, label="score, 0 to 1"),
        Line2D([], [], label="threshold", **_THRESHOLD_STYLE),
        Patch(color=DETECTED_COLOUR, label="detected"),
    ]
    if references is not None:
        keys.append(Patch(color=_REFERENCE_COLOUR, label="reference"))
    figure.legend(handles=keys, loc="outside lower right", ncols=4, frameon=False, borderpad=0)
    return above


def _draw_scores(
    axes: Axes, detection: Detection, column: int, span: tuple[float, float], base: float
) -> None:
    first, end = np.searchsorted(detection.times, span).tolist()
    first = max(first - 1, 0)
    times = detection.times[first : end + 1]
    scores = detection.scores[first:end, column]
    axes.axhspan(base, base + 1, color="#f3f5f8", linewidth=0)
    # The outline keeps a peak that is narrower than a pixel from fading.
    axes.stairs(
        base + scores,
        times,
        baseline=base,
        fill=True,
        facecolor=_SCORE_COLOUR,
        edgecolor=_SCORE_COLOUR,
        linewidth=0.7,
    )
    axes.axhline(base + detection.thresholds[column], **_THRESHOLD_STYLE)


def _draw_bars(axes: Axes, events: Iterable[Event], label: str, bottom: float, colour: str) -> None:
    """Each has a dark tick at its onset, which parts events that touch and shows the briefest."""
    own = [event for event in events if event.label == label]
    bars = [(event.onset, event.offset - event.onset) for event in own]
    axes.broken_barh(bars, (bottom, _BAR_HEIGHT), facecolor=colour, linewidth=0)
    darker = 0.55 * np.array(to_rgb(colour))
    onsets = [event.onset for event in own]
    axes.vlines(onsets, bottom, bottom + _BAR_HEIGHT, colors=[tuple(darker)], linewidth=0.8)


def legend(axes: Axes, labels: Sequence[str], title: str = "") -> None:
    """Name the lines in order, beside the plot.

    Matplotlib would drop labels that start with `_`, so they replace placeholders afterwards.
    """
    box = axes.legend(
        axes.lines[: len(labels)],
        ["x"] * len(labels),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        title=title,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(short(label))


def short(label: str) -> str:
    label = printable(label)
    if len(label) <= _LONGEST_LABEL:
        return label
    return label[: _LONGEST_LABEL - 1] + "…"
