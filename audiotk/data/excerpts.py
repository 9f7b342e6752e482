"""Long recordings with time-stamped labels, as training clips."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from audiotk.audio.decode import Samples, duration
from audiotk.audio.read import AudioStream
from audiotk.data.clips import AudioFile, Clip, Event
from audiotk.errors import AudioError, AudiotkError
from audiotk.files import cache_folder, file_digest, making, replacing

LONG_SECONDS, CLIP_SECONDS = 30, 10


@dataclass(frozen=True)
class Excerpt:
    path: Path
    start: float
    end: float

    def load(self, sample_rate: int) -> Samples:
        """Not every format can seek exactly, so the recording is decoded once, into the cache."""
        raw = cache_folder("decoded", f"{file_digest(self.path)}-{sample_rate}.f32")
        with making(raw):
            if not raw.exists():
                with replacing(raw) as partial, partial.open("wb") as file:
                    file.writelines(block.tobytes() for block in AudioStream(self.path, sample_rate))
        first, last = round(self.start * sample_rate), round(self.end * sample_rate)
        return np.fromfile(raw, np.float32, last - first, offset=4 * first)

    def fingerprint(self) -> str:
        return f"{file_digest(self.path)} {self.start} {self.end}"


def cut_long(clip: Clip) -> list[Clip]:
    """Equal pieces of about 10 s, which stay on one side of a split. Other clips come back whole."""
    if clip.events is None or not isinstance(clip.audio, AudioFile):
        return [clip]
    try:
        seconds = duration(clip.audio.path)
    except AudioError:
        return [clip]  # it is named along with the other bad files, when all are read
    if late := [event for event in clip.events if event.onset > seconds + 0.1]:
        raise AudiotkError(
            f"{clip.name} lasts {seconds:.1f} s, but has a label at {late[0].onset} s. Times are in seconds."
        )
    if seconds <= LONG_SECONDS:
        return [replace(clip, seconds=seconds)]
    count = math.ceil(seconds / CLIP_SECONDS)
    length, inside = seconds / count, [list[Event]() for _ in range(count)]
    for event in clip.events:
        first = min(int(event.onset / length), count - 1)
        for piece in range(first, min(max(math.ceil(event.offset / length), first + 1), count)):
            onset, offset = (min(max(time - piece * length, 0), length) for time in event[:2])
            inside[piece].append(event._replace(onset=onset, offset=offset))
    return [
        replace(
            clip,
            name=f"{clip.name} at {piece * length:.0f} s",
            audio=Excerpt(clip.audio.path, piece * length, (piece + 1) * length),
            labels=tuple(dict.fromkeys(event.label for event in events)),
            events=tuple(events),
            group=clip.group or clip.name,
            seconds=length,
        )
        for piece, events in enumerate(inside)
    ]
