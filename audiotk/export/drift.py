"""How far a reduced-precision graph is from the fp32 one, on audio that did not calibrate it."""

import itertools
import logging
from collections.abc import Iterable, Sequence

import numpy as np

from audiotk.audio.decode import Samples
from audiotk.audio.read import AudioStream, find_audio
from audiotk.audio.windows import Windowing
from audiotk.errors import AudioError, AudiotkError
from audiotk.files import StrPath
from audiotk.inference.info import ModelInfo
from audiotk.inference.ort import plain_session

log = logging.getLogger("audiotk")

BOUNDS = {"fp16": 0.02, "int8": 0.1}
"""The most that a clip's worst score may move, on average over the clips."""
_WINDOWS = 48


def sample_windows(paths: Iterable[StrPath], info: ModelInfo) -> tuple[list[Samples], list[Samples]]:
    """Different windows from all over the audio: three quarters to calibrate on, and the rest to compare on."""
    files = find_audio(paths)
    chosen = [files[index] for index in sorted(np.random.default_rng(0).permutation(len(files))[:_WINDOWS])]
    windowing = Windowing(round(info.clip_seconds * info.sample_rate), 0, 1)
    windows: dict[bytes, Samples] = {}
    for file in chosen:
        try:
            cut = itertools.islice(windowing.cut(AudioStream(file, info.sample_rate)), _WINDOWS // len(chosen))
            windows |= {window.samples.tobytes(): window.samples for window in cut}
        except AudioError as error:
            log.warning("Skipped %s", error)
    clips = list(windows.values())
    if len(clips) < 2:
        raise AudiotkError(f"Calibration needs at least two different clips; {_WINDOWS} typical ones are best.")
    return [clip for index, clip in enumerate(clips) if index % 4 != 1], clips[1::4]


def measure_drift(exact: bytes, reduced: bytes, clips: Sequence[Samples]) -> dict[str, float]:
    sessions = plain_session(exact), plain_session(reduced)
    wanted, got = (
        np.concatenate([session.run(["clip_scores"], {"waveform": clip[None]})[0] for clip in clips])
        for session in sessions
    )
    moved = np.abs(wanted - got)
    return {
        "clips_compared": len(clips),
        "drift": float(moved.max(axis=1).mean()),
        "largest_change": float(moved.max()),
        "mean_change": float(moved.mean()),
        "same_top_label": float((wanted.argmax(axis=1) == got.argmax(axis=1)).mean()),
    }
