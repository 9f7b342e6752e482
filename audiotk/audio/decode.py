"""Audio files to mono blocks at their own sample rate.

libsndfile reads WAV, FLAC and AIFF. FFmpeg (PyAV) reads the rest: libsndfile corrupts MP3 that is read in blocks,
cuts variable-bitrate files that have no length header, and is half as fast on Opus. Both read most truncated files
short without complaint, so the promised length is checked here.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from audiotk.errors import AudioError

Samples = NDArray[np.float32]

MAX_CHANNELS = 256
SAMPLE_RATES = range(1_000, 1_000_001)
_BLOCK_VALUES = 1 << 19
_LIBSNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"FORM", b"caff", b".snd")
# No playlist formats: they would let a file make FFmpeg open other files or the network.
_FFMPEG_FORMATS = "mp3,aac,mov,matroska,ogg,flac,wav,w64,asf,amr,wv,caf,aiff"
# Programs that write WAV to a pipe leave a size of about 2 or 4 GiB in the header.
_UNKNOWN_SIZES = (range(0x7FFF_0000, 0x8000_0001), range(0xFFFF_0000, 0x1_0000_0000))
_PROMISED_BYTES = re.compile(r"(?:data|SSND|Data [sS]ize) *: (\d+)(?: \(should be (\d+)\))?")  # in libsndfile's log


def check_shape(sample_rate: int, channels: int) -> None:
    if sample_rate not in SAMPLE_RATES:
        raise AudioError(f"a sample rate of {sample_rate} Hz is outside 1 kHz to 1 MHz")
    if channels > MAX_CHANNELS:
        raise AudioError(f"{channels} channels are more than the limit of {MAX_CHANNELS}")


def to_mono(channels: Samples) -> Samples:
    """[channels, samples] to their mean. Adding rows beats `mean` several times over on interleaved data."""
    if len(channels) == 1:
        return channels[0]
    total = channels[0] + channels[1]
    for channel in channels[2:]:
        total += channel
    total /= len(channels)
    return total


def decode(path: Path) -> Iterator[tuple[Samples, int]]:
    """Mono blocks, each with its sample rate."""
    with path.open("rb") as file:
        magic = file.read(4)
    if not magic:
        raise AudioError("the file is empty")
    # A plain WAV header cannot count past 4 GiB.
    wrong_length = magic == b"RIFF" and path.stat().st_size > 1 << 32
    if magic == b"OggS":
        _check_last_ogg_page(path)
    if magic in _LIBSNDFILE_MAGIC and not wrong_length:
        try:
            sound = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
        except soundfile.LibsndfileError as error:  # perhaps a codec that only FFmpeg has
            if magic == b"caff" and "malformed" in error.error_string:
                raise AudioError("the file is truncated or damaged") from error
        else:
            with sound:
                # A recorder that loses power leaves a length of 0.
                wrong_length = magic == b"RIFF" and not sound.frames
                if "MPEG" not in sound.subtype and 0 < sound.frames < 1 << 62:
                    yield from _with_libsndfile(sound, path)
                    return
    yield from _with_ffmpeg(path, ignore_length=wrong_length)


def duration(path: Path) -> float:
    """Seconds: from the header where that is sure, and otherwise by decoding."""
    with contextlib.suppress(soundfile.LibsndfileError):
        if path.suffix.lower() in (".wav", ".flac") and path.stat().st_size < 1 << 32:
            header = soundfile.info(path)
            if "MPEG" not in header.subtype and header.frames < 1 << 62:
                return header.frames / header.samplerate
    return sum(len(block) / rate for block, rate in decode(path))


def _with_libsndfile(sound: soundfile.SoundFile, path: Path) -> Iterator[tuple[Samples, int]]:
    check_shape(sound.samplerate, sound.channels)
    if size := _PROMISED_BYTES.search(sound.extra_info):
        promised, present = int(size[1]), int(size[2] or path.stat().st_size)
        if promised > present + 32 and not any(promised in unknown for unknown in _UNKNOWN_SIZES):
            raise AudioError(f"the file is truncated: {present} of {promised} bytes of audio are there")
    remaining = sound.frames
    try:
        while remaining > 0:
            block = sound.read(min(remaining, _BLOCK_VALUES // sound.channels), "float32", always_2d=True)
            if not len(block):
                break
            remaining -= len(block)
            yield to_mono(block.T), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise AudioError(f"the file is truncated or damaged ({error.error_string})") from error
    _check_length((sound.frames - remaining) / sound.samplerate, sound.frames / sound.samplerate)


def _check_last_ogg_page(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 65_307))  # the largest page
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    # A page is 27 bytes, the last of which counts the segment sizes that follow; then the segments.
    if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise AudioError("the file is truncated: its last Ogg page is incomplete")


def _check_length(seconds: float, promised: float) -> None:
    if seconds < promised - 0.25:  # codecs' priming and padding stay below this
        raise AudioError(f"the file is truncated: {seconds:.1f} s of {promised:.1f} s are there")


def _check_mp3_size(path: Path) -> None:
    """Against its Xing header, if it has one. FFmpeg's duration is often only a guess from the bitrate."""
    with path.open("rb") as file:
        head, start = file.read(10), 0
        if head.startswith(b"ID3"):  # skip the tag, whose size is written seven bits to a byte
            start = 10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:]))
        file.seek(start)
        header = re.search(rb"(?:Xing|Info)...[\x03\x07\x0b\x0f]....(....)", file.read(80), re.DOTALL)
    present = path.stat().st_size - start
    if header and (promised := int.from_bytes(header[1])) > present + 2000:
        raise AudioError(f"the file is truncated: {present} of {promised} bytes of audio are there")


def _with_ffmpeg(path: Path, *, ignore_length: bool) -> Iterator[tuple[Samples, int]]:
    import av

    options = {"format_whitelist": _FFMPEG_FORMATS, "protocol_whitelist": "file"}
    if ignore_length:
        options["ignore_length"] = "1"
    try:
        container = av.open(str(path.absolute()), container_options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise AudioError("this is not audio in a known format, or its header is damaged") from error
    with container:
        if not container.streams.audio:
            raise AudioError("the file holds no audio stream")
        if container.format.name == "mp3":
            _check_mp3_size(path)
        stream = container.streams.audio[0]
        seconds = 0.0
        try:
            for block, rate in _gathered(_frames(container.demux(stream))):
                seconds += len(block) / rate
                yield block, rate
        except av.FFmpegError as error:
            raise AudioError(f"the file is truncated or damaged after {seconds:.0f} s") from error
        if container.format.name.startswith(("mov", "flac")) and stream.duration and stream.time_base:
            _check_length(seconds, float(stream.duration * stream.time_base))


def _frames(packets: Iterator) -> Iterator:
    """MP3s often hold tags or padding between frames. A bad packet becomes silence, so that times stay right."""
    import av

    last, good, bad = None, 0, 0
    for packet in packets:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            bad += 1
            if last is not None:
                silence = np.zeros_like(last.to_ndarray())
                blank = av.AudioFrame.from_ndarray(silence, last.format.name, last.layout.name)
                blank.rate = last.rate
                yield blank
            continue
        for last in frames:
            good += 1
            yield last
    if bad > 3 + good / 50:
        raise AudioError(f"the file is damaged: {bad} of its {good + bad} frames cannot be decoded")


def _gathered(frames: Iterator) -> Iterator[tuple[Samples, int]]:
    """Join a codec's tiny frames inside FFmpeg, so that Python handles few blocks."""
    import av

    block: Any
    for (rate, _, _), run in itertools.groupby(frames, lambda f: (f.rate, f.layout.name, f.format.name)):
        converter = av.AudioResampler("fltp", frame_size=1 << 16)
        for frame in itertools.chain(run, [None]):
            for block in converter.resample(frame):
                channels = block.layout.nb_channels
                check_shape(rate, channels)
                planes = [np.frombuffer(plane, np.float32, block.samples) for plane in block.planes]
                yield to_mono(np.stack(planes)), rate
