"""Recordings in which none of the classes is heard, as further training clips."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from audiotk.audio.decode import duration
from audiotk.audio.find import find_audio
from audiotk.data.clips import AudioFile, Clip
from audiotk.data.excerpts import CLIP_SECONDS, Excerpt, clip_lengths
from audiotk.errors import AudioError, AudiotkError, listing

_MEASURED_CLIPS = 25
_SHORTEST_PIECE = 1.0  # seconds


def with_negatives(clips: list[Clip], path: Path | None) -> list[Clip]:
    """The clips, and then the recordings at `path`, cut about as long as the clips are.

    Args:
        clips: A dataset's own.
        path: A recording or a folder of them; or None.
    """
    if path is None:
        return clips
    files = [Path(file) for file in find_audio([path])] if path.exists() else []
    if not files:
        raise AudiotkError(f"data.negatives: there are no recordings at {path}.")
    _require_unlabelled(files, clips)
    piece_seconds = _usual_seconds(clips)
    all_have_times = all(clip.events is not None for clip in clips if clip.labels)
    negatives = [
        Clip(
            name=f"{file} at {piece.start:.0f} s",
            audio=piece,
            labels=(),
            events=() if all_have_times else None,
            group=str(file),
            seconds=piece.end - piece.start,
        )
        for file in files
        for piece in _pieces(file, piece_seconds)
    ]
    return clips + negatives


def _require_unlabelled(files: Sequence[Path], clips: Sequence[Clip]) -> None:
    labelled = {
        clip.audio.path.resolve()
        for clip in clips
        if clip.labels and isinstance(clip.audio, AudioFile | Excerpt)
    }
    if both := [str(file) for file in files if file.resolve() in labelled]:
        raise AudiotkError(f"These have labels, and are also among data.negatives:{listing(both)}")


def _usual_seconds(clips: Sequence[Clip]) -> float:
    measured = clips[:: max(len(clips) // _MEASURED_CLIPS, 1)]
    lengths = [seconds for seconds in clip_lengths(measured) if seconds]
    usual = statistics.median(lengths or [CLIP_SECONDS])
    return min(max(usual, _SHORTEST_PIECE), CLIP_SECONDS)


def _pieces(file: Path, piece_seconds: float) -> list[Excerpt]:
    try:
        seconds = duration(file)
    except AudioError as error:
        raise AudiotkError(f"data.negatives: {file} cannot be read: {error}") from error
    count = max(round(seconds / piece_seconds), 1)
    step = seconds / count
    return [Excerpt(file, index * step, (index + 1) * step) for index in range(count)]
