"""A model's frame outputs along a recording."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audiotk.data.clips import Clip, Event, unchecked_spans

_TIME_DECIMALS = 6  # microseconds
_LEAST_MARGIN = 2  # frames. The last may start at the very end, which is known only afterwards.

Frames = dict[str, np.ndarray]
"""Frame outputs by name, each [frames, ...]. `frame_scores` is always among them."""


class FramePiece(NamedTuple):
    """Consecutive frames of a recording."""

    times: np.ndarray
    """[frames + 1]: their edges in seconds. None lies past the end of the recording."""
    outputs: Frames
    """By name, such as `frame_scores` and `frame_onsets`: each [frames, any]."""

    @property
    def scores(self) -> np.ndarray:
        """[frames, classes], between 0 and 1."""
        return self.outputs["frame_scores"]

    @classmethod
    def at(
        cls, first_frame: int, outputs: Frames, frame_step: float, end: float | None = None
    ) -> FramePiece:
        """`end` is given for a recording's last piece, whose last frame reaches to it."""
        frames = np.arange(first_frame, first_frame + frame_count(outputs) + 1)
        times = (frames * frame_step).round(_TIME_DECIMALS)
        if end is not None:
            end = round(end, _TIME_DECIMALS)
            times = times.clip(max=end)
            times[-1] = end
        return cls(times, outputs)

    @classmethod
    def joined(cls, pieces: Iterable[FramePiece]) -> FramePiece:
        pieces = list(pieces)
        # Each piece's first edge is the last of the piece before.
        first_edge = pieces[0].times[:1]
        later_edges = [piece.times[1:] for piece in pieces]
        times = np.concatenate([first_edge, *later_edges])
        outputs = {}
        for name in pieces[0].outputs:
            outputs[name] = np.concatenate([piece.outputs[name] for piece in pieces])
        return cls(times, outputs)


class LabelledFrames(NamedTuple):
    """One held-out clip, as a detector is fitted on it."""

    frames: FramePiece
    """The model's outputs for the whole clip."""
    labels: tuple[str, ...]
    """The classes that are heard in it."""
    events: tuple[Event, ...] | None
    """None if the clip's labels have no times."""

    @classmethod
    def of(cls, clip: Clip, frames: FramePiece, labels: Sequence[str]) -> LabelledFrames:
        """Scores become 0 where nobody has listened for their class, so that they do not count."""
        if clip.checked is not None:
            middles = (frames.times[:-1] + frames.times[1:]) / 2
            scores = frames.scores.copy()
            for column, label in enumerate(labels):
                for onset, offset in unchecked_spans(clip, label):
                    scores[(onset <= middles) & (middles < offset), column] = 0
            frames = FramePiece(frames.times, frames.outputs | {"frame_scores": scores})
        return cls(frames, clip.labels or (), clip.all_events)

    @property
    def seconds(self) -> float:
        return float(self.frames.times[-1])


def frame_count(outputs: Frames) -> int:
    return len(outputs["frame_scores"])


def frame_output_names(names: Iterable[str]) -> list[str]:
    """Those of a model's outputs that have a value for each frame."""
    return [name for name in names if name.startswith("frame_") and name != "frame_lengths"]


def stitch(
    windows: Iterable[tuple[int, Frames]],
    frame_step: float,
    duration: Callable[[], float],
    margin: int = 0,
) -> Iterator[FramePiece]:
    """Overlapping windows as consecutive pieces of one timeline.

    A window's frames are given at once, but for its last few. Those are left to the next window,
    which has heard what follows them.

    Args:
        windows: Each window's first frame in the recording, and its outputs.
        frame_step: Seconds from one frame to the next.
        duration: Gives the recording's seconds, once its windows have all gone by.
        margin: How many frames are left to the next window.
    """
    margin = max(margin, _LEAST_MARGIN)
    position = 0  # the first frame that has not been given out
    held: Frames | None = None  # the latest window, from that frame on
    for start, outputs in windows:
        if held is not None and start > position:  # the windows overlap by less than the margin
            yield FramePiece.at(position, _take(held, 0, start - position), frame_step)
            position = start
        given_out = position - start  # of this window's frames
        settled = max(frame_count(outputs) - margin, given_out)
        if settled > given_out:
            yield FramePiece.at(position, _take(outputs, given_out, settled), frame_step)
        position = start + settled
        end = max(frame_count(outputs), settled + 1)  # at least one frame is held
        held = _take(outputs, settled, end)
    if held is not None:
        yield FramePiece.at(position, held, frame_step, end=duration())


def _take(outputs: Frames, first: int, end: int) -> Frames:
    """Past the last frame, that one is repeated."""
    frames: slice | np.ndarray = slice(first, end)
    if end > frame_count(outputs):
        frames = np.arange(first, end).clip(max=frame_count(outputs) - 1)
    return {name: values[frames] for name, values in outputs.items()}


def in_blocks(pieces: Iterable[FramePiece], least_values: int) -> Iterator[FramePiece]:
    """Pieces joined until each has so many scores. A detector's cost is mostly for each piece."""
    block: list[FramePiece] = []
    values = 0
    for piece in pieces:
        block.append(piece)
        values += piece.scores.size
        if values >= least_values:
            yield FramePiece.joined(block)
            block = []
            values = 0
    if block:
        yield FramePiece.joined(block)
