"""Audio and video files to blocks at their own sample rate.

libsndfile reads WAV, AIFF and intact FLAC. FFmpeg reads the rest: libsndfile corrupts MP3 that is
read in blocks, cuts variable-bitrate files that have no length header, and is half as fast on Opus.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO

from audiotk.audio import libsndfile, pipes
from audiotk.audio.blocks import Block, Samples, trim
from audiotk.errors import AudioError

__all__ = ["Samples", "decode", "duration"]


def decode(path: Path) -> Generator[Block]:
    """The sound of a file, each block at its time in the recording.

    Args:
        path: A file in any supported format. Its content decides which, not its name. Or a
            pipe of WAV, where `-` is standard input.
    """
    if pipes.is_pipe(path):
        yield from pipes.wav_blocks(pipes.arriving_bytes(path), str(path))
        return
    with path.open("rb") as file:
        if not file.read(1):
            raise AudioError("the file is empty")
        sound = libsndfile.open_sound(path, file)
        if sound is None:
            yield from _with_ffmpeg(path, file)
            return

        position = 0
        with sound:
            for block in libsndfile.read_blocks(sound):
                position += block.length
                yield block
            if position == sound.frames:
                return
            if sound.format != "FLAC":
                seconds = position / sound.samplerate
                raise AudioError(f"the file is truncated or damaged after {seconds:.0f} s")
        # FFmpeg can go on past the damage, by the numbers of the frames.
        yield from trim(_with_ffmpeg(path, file), position)


def duration(path: Path) -> float:
    """The seconds that decoding gives: from the header where that is sure, and else by decoding.

    Args:
        path: A file in any supported format.
    """
    with path.open("rb") as file:
        sound = libsndfile.open_sound(path, file)
        if sound is not None:
            with sound:
                return sound.frames / sound.samplerate
    samples_by_rate: Counter[int] = Counter()
    for block in decode(path):
        samples_by_rate[block.rate] += block.length
    return sum(count / rate for rate, count in samples_by_rate.items())


def _with_ffmpeg(path: Path, file: BinaryIO) -> Iterator[Block]:
    from audiotk.audio import ffmpeg  # a scan of WAV files need not wait for PyAV to load

    return ffmpeg.decode(path, file)
