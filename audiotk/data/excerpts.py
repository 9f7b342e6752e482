"""Long recordings with time-stamped labels, as training clips."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from audiotk.audio.decode import Samples, duration
from audiotk.audio.read import AudioStream
from audiotk.data.clips import AudioFile, AudioSource, Clip, Event, distinct_labels
from audiotk.errors import AudioError, AudiotkError, listing
from audiotk.files import cache_folder, file_digest, making, replacing
from audiotk.workers import on_files, on_threads

log = logging.getLogger("audiotk")
LONG_SECONDS = 30
CLIP_SECONDS = 10
_DECODING = 2  # goes up whenever a release decodes some file otherwise
_LEEWAY_SECONDS = 0.1
_MEASURING_RATE = 16_000


@dataclass(frozen=True)
class Excerpt:
    """An `AudioSource` that reads a file from `start` to `end`, in seconds."""

    path: Path
    start: float
    end: float

    def load(self, sample_rate: int) -> Samples:
        """Not every format can seek exactly, so the recording is decoded once, into the cache."""
        raw = cache_folder("decoded", f"{file_digest(self.path)}-{sample_rate}-{_DECODING}.f32")
        with making(raw):
            if not raw.exists():
                with replacing(raw) as partial, partial.open("wb") as file:
                    for block in AudioStream(self.path, sample_rate):
                        file.write(block.tobytes())
        first = round(self.start * sample_rate)
        last = round(self.end * sample_rate)
        first_byte = first * np.dtype(np.float32).itemsize
        return np.fromfile(raw, np.float32, count=last - first, offset=first_byte)

    def fingerprint(self) -> str:
        return f"{file_digest(self.path)} {self.start} {self.end}"


def cut_long(clips: Sequence[Clip]) -> list[Clip]:
    """Cut long recordings with timed labels into equal pieces of about 10 s. Others stay whole."""
    timed_lengths = iter(clip_lengths(list(filter(_is_timed_file, clips))))
    pieces = []
    late = []
    overlong = []
    for clip in clips:
        seconds = next(timed_lengths) if _is_timed_file(clip) else None
        if seconds is None:
            pieces.append(clip)
            continue
        for event in clip.events or ():
            where = (
                f"{clip.name} lasts {seconds:.1f} s, "
                f"but has a label from {event.onset:g} to {event.offset:g} s"
            )
            if event.onset > seconds + _LEEWAY_SECONDS:
                late.append(where)
            elif event.offset > seconds + _LEEWAY_SECONDS:
                overlong.append(where)
        pieces += _pieces(clip, seconds)
    if late:
        raise AudiotkError(
            "Times are in seconds from the start of their own file. If these are not, set "
            f"data.columns.onset=null to train without times:{listing(late)}"
        )
    if overlong:
        log.warning(
            "%d labels are cut at the end of their recording:%s",
            len(overlong),
            listing(overlong, 3),
        )
    return pieces


def _is_timed_file(clip: Clip) -> bool:
    return clip.events is not None and isinstance(clip.audio, AudioFile)


def clip_lengths(clips: Sequence[Clip]) -> list[float | None]:
    """In seconds. That of an unreadable file is None: it is named when all are read."""
    files: dict[int, Path] = {}
    others: dict[int, AudioSource] = {}
    for index, clip in enumerate(clips):
        if clip.seconds is not None:
            continue
        if isinstance(clip.audio, AudioFile):
            files[index] = clip.audio.path
        else:
            others[index] = clip.audio
    measured = dict(zip(files, on_files(_file_seconds, files.values()), strict=True))
    measured.update(zip(others, on_threads(_loaded_seconds, others.values()), strict=True))
    return [measured.get(index, clip.seconds) for index, clip in enumerate(clips)]


def _file_seconds(path: Path) -> float | None:
    try:
        return duration(path)
    except AudioError, OSError:
        return None


def _loaded_seconds(audio: AudioSource) -> float | None:
    try:
        return len(audio.load(_MEASURING_RATE)) / _MEASURING_RATE
    except AudioError, OSError:
        return None


def _pieces(clip: Clip, seconds: float) -> list[Clip]:
    """They share a group, and so stay on one side of a split."""
    assert isinstance(clip.audio, AudioFile)
    if seconds <= LONG_SECONDS:
        return [replace(clip, seconds=seconds)]
    count = math.ceil(seconds / CLIP_SECONDS)
    piece_seconds = seconds / count
    events_by_piece: list[list[Event]] = [[] for _ in range(count)]
    for event in clip.events or ():
        first = min(int(event.onset / piece_seconds), count - 1)
        end = _clamp(math.ceil(event.offset / piece_seconds), first + 1, count)
        for index in range(first, end):
            start = index * piece_seconds
            onset = _clamp(event.onset - start, 0, piece_seconds)
            offset = _clamp(event.offset - start, 0, piece_seconds)
            events_by_piece[index].append(event._replace(onset=onset, offset=offset))

    pieces = []
    for index, events in enumerate(events_by_piece):
        start = index * piece_seconds
        piece = replace(
            clip,
            name=f"{clip.name} at {start:.0f} s",
            audio=Excerpt(clip.audio.path, start, end=(index + 1) * piece_seconds),
            labels=tuple(distinct_labels(events)),
            events=tuple(events),
            group=clip.group or str(clip.audio.path),
            seconds=piece_seconds,
        )
        pieces.append(piece)
    return pieces


def _clamp[Number: (int, float)](value: Number, lowest: Number, highest: Number) -> Number:
    return min(max(value, lowest), highest)
