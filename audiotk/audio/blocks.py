"""The pieces in which decoded sound travels."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiotk.errors import AudioError

Samples = NDArray[np.float32]

MAX_CHANNELS = 256
SAMPLE_RATES = range(1_000, 1_000_001)
_SILENCE_BLOCK_SAMPLES = 1 << 18


class Block(NamedTuple):
    """A stretch of a recording, which begins where the block before it ends."""

    channels: list[Samples]
    """One array for each channel, all of one length."""
    rate: int
    """Hz."""
    damaged: bool = False
    """Whether this is silence in the place of sound that was lost."""

    @property
    def length(self) -> int:
        """Samples in each channel."""
        return len(self.channels[0])

    def cut(self, start: int, stop: int) -> Block:
        """The samples from `start` up to `stop`, without a copy."""
        return self._replace(channels=[channel[start:stop] for channel in self.channels])


def check_shape(sample_rate: int, channels: int) -> None:
    """Refuse a sample rate (Hz) or a channel count that is past the limits."""
    if sample_rate not in SAMPLE_RATES:
        raise AudioError(f"a sample rate of {sample_rate} Hz is outside 1 kHz to 1 MHz")
    if channels > MAX_CHANNELS:
        raise AudioError(f"{channels} channels are more than the limit of {MAX_CHANNELS}")


def silence(length: int, rate: int, *, damaged: bool) -> Iterator[Block]:
    """Silence, in blocks of bounded size.

    Args:
        length: Samples in all.
        rate: Hz.
        damaged: Whether it stands for sound that was lost.
    """
    for start in range(0, length, _SILENCE_BLOCK_SAMPLES):
        count = min(length - start, _SILENCE_BLOCK_SAMPLES)
        yield Block([np.zeros(count, np.float32)], rate, damaged)


def trim(blocks: Iterable[Block], start: int, stop: int | None = None) -> Iterator[Block]:
    """A part of a stream.

    Args:
        blocks: The stream.
        start: The first sample to keep.
        stop: The sample after the last to keep, or None to keep all the rest.
    """
    position = 0
    for block in blocks:
        first = max(start - position, 0)
        last = block.length
        if stop is not None:
            last = min(stop - position, last)
        if first < last:
            yield block.cut(first, last)
        position += block.length
