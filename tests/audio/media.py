"""Recordings for tests: a sound whose every moment can be told apart, in many containers."""

from fractions import Fraction

import av
import numpy as np
import soundfile

from audiotk.audio.read import AudioStream

RATE = 48000


def sweep(seconds, rate=RATE):
    """A rising tone in faint noise, which keeps an encoder's frames from being tiny."""
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).standard_normal(len(time))
    return np.float32(0.4 * np.sin(2 * np.pi * (200 + 60 * time) * time) + 0.01 * noise)


def write(path, samples, rate=RATE, **options):
    """With libsndfile, a second at a time: its Vorbis encoder overflows the stack on long input."""
    with soundfile.SoundFile(path, "w", rate, 1, **options) as file:
        for start in range(0, len(samples), rate):
            file.write(samples[start : start + rate])
    return path


def encode(path, samples, codec, *, muxer=None, video_seconds=0, stamp=None, **codec_options):
    """With FFmpeg. `stamp` changes the time, in seconds, of each audio packet; None drops it."""
    with av.open(str(path), "w", options=muxer or {}) as container:
        audio = container.add_stream(codec, rate=RATE, layout="mono", options=codec_options)
        packets = _video_packets(container, video_seconds)
        sound = []
        for start in range(0, len(samples), RATE):
            piece = samples[None, start : start + RATE]
            frame = av.AudioFrame.from_ndarray(piece, format="fltp", layout="mono")
            frame.sample_rate = RATE
            frame.pts = start
            sound += audio.encode(frame)
        for packet in sound + audio.encode(None):
            if stamp is not None:
                seconds = stamp(packet.pts / RATE)
                if seconds is None:
                    continue
                packet.pts = round(seconds * RATE)
                packet.dts = packet.pts
            packets.append(packet)
        container.mux(
            sorted(packets, key=lambda packet: (packet.pts or 0) * float(packet.time_base))
        )
    return path


def _video_packets(container, seconds):
    if not seconds:
        return []
    video = container.add_stream("mpeg2video", rate=25, width=32, height=32)
    packets = []
    for index in range(25 * seconds):
        frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
        frame.pts = index
        frame.time_base = Fraction(1, 25)
        packets += video.encode(frame)
    return packets + video.encode(None)


def read(path):
    """The samples at the file's own rate, and the damaged stretches."""
    stream = AudioStream(path, None)
    return np.concatenate(list(stream)), stream.damaged


def pitch(samples, seconds):
    """Hz, over the fifth of a second around a time. A sweep's is 200 + 120 * seconds."""
    piece = samples[round((seconds - 0.1) * RATE) : round((seconds + 0.1) * RATE)]
    spectrum = np.abs(np.fft.rfft(piece * np.hanning(len(piece)), 4 * RATE))
    return np.argmax(spectrum) / 4


def sweep_time(samples, seconds):
    """Which moment of the sweep is heard at a time."""
    return (pitch(samples, seconds) - 200) / 120
