"""What inference asks of an engine: waveforms in, named outputs out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from audiotk.audio.blocks import Samples
from audiotk.errors import unknown
from audiotk.inference.info import ModelInfo

Device = Literal["auto", "cpu", "cuda"]
Outputs = dict[str, np.ndarray]

_DEVICES = ("auto", "cpu", "cuda")
_GPU_BATCH_SIZES = (1, 4, 16, 32)
_GPU_LENGTHS = 4  # padded lengths for each window length
_GPU_LONG_WINDOW_SECONDS = 15  # longer windows go in smaller batches
_GPU_LONG_WINDOW_BATCH = 16  # one of `_GPU_BATCH_SIZES`
_CPU_BATCH_SECONDS = 10  # larger batches are no faster on a CPU, and take more memory
_CPU_SEARCH_BATCH = 4  # but a search's small matrix products do gain
_CPU_LARGEST_BATCH = 32


def check_device(device: str) -> None:
    """Refuse a name that is not a `Device`."""
    if device not in _DEVICES:
        raise unknown("device", device, _DEVICES)


def is_per_frame(output: str) -> bool:
    """Whether the output of this name is [batch, frames, ...], with `frame_lengths` real frames."""
    return output.startswith("frame_") and output != "frame_lengths"


class Runtime(ABC):
    """An engine with a model in it."""

    info: ModelInfo
    outputs: Sequence[str]
    device: str
    path: Path | None = None
    """The ONNX file, where there is one."""
    workers = 1
    """How many batches are worth running at once."""

    @abstractmethod
    def compute(
        self, waveform: np.ndarray, lengths: np.ndarray, names: Sequence[str], alone: bool
    ) -> Outputs:
        """The outputs of one padded batch.

        Args:
            waveform: Float32, [batch, samples].
            lengths: Each clip's real samples, int64 [batch].
            names: The outputs to compute.
            alone: Whether no other batch is running, so that all cores are free.
        """

    @abstractmethod
    def fingerprint(self) -> str:
        """A string that changes whenever the model does."""

    def padded_length(self, samples: int) -> int:
        """The length of a batch. A GPU stalls on each new shape, so it gets few.

        Args:
            samples: Its longest clip's length.
        """
        if self.device == "cpu":
            return samples
        window = round(self.info.clip_seconds * self.info.sample_rate)
        step = math.ceil(window / _GPU_LENGTHS)
        return math.ceil(samples / step) * step

    def batch_group(self, samples: int) -> int:
        """A length that is the same for all the clips that may share a batch.

        Args:
            samples: A clip's length.
        """
        return self.padded_length(samples)

    def batch_size(self, samples: int) -> int:
        """The most clips that are worth running together.

        Args:
            samples: Their `batch_group`.
        """
        if self.device != "cpu":
            if self.info.clip_seconds > _GPU_LONG_WINDOW_SECONDS:
                return _GPU_LONG_WINDOW_BATCH
            return max(_GPU_BATCH_SIZES)
        fitting = _CPU_BATCH_SECONDS * self.info.sample_rate // samples
        least = _CPU_SEARCH_BATCH if "tokens" in self.outputs else 1
        return max(least, min(fitting, _CPU_LARGEST_BATCH))

    def run(
        self, clips: Sequence[Samples], names: Sequence[str], *, alone: bool = True
    ) -> list[Outputs]:
        """Each clip's outputs, cut to its own frames.

        Args:
            clips: One batch, at the model's rate, all of one `batch_group`.
            names: The outputs to compute.
            alone: Whether no other batch is running, so that all cores are free.
        """
        computed = list(names)
        if any(map(is_per_frame, names)) and "frame_lengths" not in names:
            computed.append("frame_lengths")
        waveform, lengths = self._padded(clips)
        batch = self.compute(waveform, lengths, computed, alone)
        return [_one_clip(batch, row, names) for row in range(len(clips))]

    def _padded(self, clips: Sequence[Samples]) -> tuple[np.ndarray, np.ndarray]:
        """The waveform [rows, samples] and lengths [rows]. A GPU's spare rows are silence."""
        rows = len(clips)
        if self.device != "cpu":
            rows = min(size for size in _GPU_BATCH_SIZES if size >= rows)
        samples = self.padded_length(max(map(len, clips)))
        lengths = np.full(rows, samples, np.int64)
        if rows == 1 and len(clips[0]) == samples:  # spares a copy
            clip = np.require(clips[0], np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
            return clip[None], lengths
        waveform = np.zeros((rows, samples), np.float32)
        for row, clip in enumerate(clips):
            waveform[row, : len(clip)] = clip
            lengths[row] = len(clip)
        return waveform, lengths


def _one_clip(batch: Outputs, row: int, names: Sequence[str]) -> Outputs:
    outputs = {}
    for name in names:
        if is_per_frame(name):
            outputs[name] = batch[name][row, : batch["frame_lengths"][row]]
        else:
            outputs[name] = batch[name][row]
    return outputs
