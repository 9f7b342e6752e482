"""A model running over recordings, window by window."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from audiotk.audio.read import Audio, AudioStream
from audiotk.audio.windows import Window, Windowing
from audiotk.detection.frames import FramePiece, stitch
from audiotk.errors import AudioError
from audiotk.inference.info import ModelInfo
from audiotk.inference.pipeline import WindowOutput, run_windows
from audiotk.inference.runtime import Runtime

_OVERLAP_SECONDS = 2.0
_ONSET_OVERLAP_FRAMES = 64  # a model that places onsets has short frames, and looks about 32 ahead
_HURRIED_MARGIN = 0.5  # of the hop, where a shorter delay is asked for


class Recording(NamedTuple):
    """One recording's outputs, which come as they are asked for and can be gone through once."""

    windows: Iterator[WindowOutput]
    stream: AudioStream
    """It knows the recording's length once the windows have all gone by."""
    info: ModelInfo
    windowing: Windowing

    def timeline(self) -> Iterator[FramePiece]:
        """The windows' frame outputs, stitched."""
        frame_hop = self.info.frame_hop  # samples
        by_first_frame = ((window.start // frame_hop, window.outputs) for window in self.windows)
        return stitch(
            by_first_frame,
            self.info.frame_step,
            duration=lambda: self.stream.seconds,
            margin=math.ceil(_margin(self.windowing) / frame_hop),
        )


def run_recordings(
    runtime: Runtime,
    sources: Iterable[Audio],
    source_rate: int | None,
    outputs: Sequence[str],
    windowing: Windowing | None = None,
) -> Iterator[Recording]:
    """Each source's outputs, in order. Later ones are decoded and run while earlier are read.

    Args:
        runtime: The model.
        sources: Paths, or arrays.
        source_rate: The arrays' sample rate.
        outputs: The names of the outputs to compute.
        windowing: In place of the model's own.
    """
    info = runtime.info
    windowing = windowing or _windowing(runtime)
    every_stream = (AudioStream(source, info.sample_rate, source_rate) for source in sources)
    for is_live, streams in itertools.groupby(every_stream, attrgetter("is_live")):
        if is_live:
            for stream in streams:
                yield run_live(runtime, stream, outputs, windowing)
            continue
        # The pipeline reads ahead, so it gets an iterator of its own over the same streams.
        streams_to_run, streams_to_report = itertools.tee(streams)
        windows_of_each = run_windows(runtime, map(windowing.cut, streams_to_run), outputs)
        for windows, stream in zip(windows_of_each, streams_to_report, strict=True):
            yield Recording(_refusing_nan(windows, stream, info), stream, info, windowing)


def run_live(
    runtime: Runtime, stream: AudioStream, outputs: Sequence[str], windowing: Windowing | None
) -> Recording:
    """As `run_recordings`, for one stream. Each window runs once it is full, on this thread."""
    windowing = windowing or _windowing(runtime)

    def run(window: Window) -> WindowOutput:
        (computed,) = runtime.run([window.samples], outputs)
        return WindowOutput(window.start, window.start + len(window.samples), computed)

    windows = _refusing_nan(map(run, windowing.cut(stream)), stream, runtime.info)
    return Recording(windows, stream, runtime.info, windowing)


def _windowing(runtime: Runtime) -> Windowing:
    """Scored windows overlap, and start on whole frames. Captioned ones follow end to end."""
    info = runtime.info
    size = round(info.clip_seconds * info.sample_rate)
    only_captions = "clip_scores" not in runtime.outputs
    if only_captions:
        return Windowing(size, overlap=0, grid=1, shortest=0.5)
    overlap = min(round(_OVERLAP_SECONDS * info.sample_rate), size // 4)
    if "frame_onsets" in runtime.outputs:
        overlap = min(overlap, _ONSET_OVERLAP_FRAMES * info.frame_hop)
    return Windowing(size, overlap=overlap, grid=info.frame_hop)


def hurried_windowing(runtime: Runtime, delay: float) -> Windowing:
    """The model's windows, so close together that no frame waits over `delay` seconds for one."""
    usual = _windowing(runtime)
    longest_wait = delay * runtime.info.sample_rate  # samples
    if longest_wait >= usual.hop + _margin(usual):
        return usual
    hop = round(longest_wait / (1 + _HURRIED_MARGIN))
    return replace(usual, overlap=usual.size - hop, grows=True)


def _margin(windowing: Windowing) -> float:
    """The samples at a window's end that are left to the next: usually half of what they share."""
    half_overlap = (windowing.size - windowing.hop) / 2
    if windowing.grows:
        return min(half_overlap, _HURRIED_MARGIN * windowing.hop)
    return half_overlap


def _refusing_nan(
    windows: Iterator[WindowOutput], stream: AudioStream, info: ModelInfo
) -> Iterator[WindowOutput]:
    for window in windows:
        if any(np.isnan(output).any() for output in window.outputs.values()):
            seconds = window.start / info.sample_rate
            raise AudioError(f"{stream.name}: the model gives NaN at {seconds:.1f} s")
        yield window
