"""A spectrogram that travels beside an encoder's features, for a head with shorter frames."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from audiotk.models.padding import frame_mask, zero_padding
from audiotk.models.precision import in_fp32

_MOST_BANDS = 64
_NEPERS = math.log(10) / 10  # of power, in a decibel
_FLOOR_MARGIN = 3  # decibels above a band's mean that still count towards its floor


class DetailFrames(NamedTuple):
    """The short frames of a batch, in decibels. Past a clip's end they hold anything."""

    contrast: Tensor
    """[B, T, bands]: above each band's own floor in the clip, whatever the gain or microphone."""
    levels: Tensor
    """[B, T, 1]: of all the bands together."""


class Detail(NamedTuple):
    """How the short frames lie at the end of each frame of features.

    There they are cached, cropped and batched along with the features.
    """

    subframes: int
    """Short frames in one frame of features."""
    frames_pooled: int
    """Spectrum frames in a short frame."""
    bands: int
    bands_pooled: int
    """Spectrum bands in one of `bands`."""

    @classmethod
    def within(cls, frame_step: float, *, spectrum_step: float, span: int, bands: int) -> Detail:
        """The longest frames up to `frame_step` seconds that divide `span` spectrum frames."""
        most = max(int(frame_step / spectrum_step + 1e-6), 1)
        frames_pooled = max(size for size in range(1, min(most, span) + 1) if span % size == 0)
        bands_pooled = math.ceil(bands / _MOST_BANDS)
        return cls(span // frames_pooled, frames_pooled, bands // bands_pooled, bands_pooled)

    @property
    def width(self) -> int:
        return self.subframes * (self.bands + 1)

    @in_fp32
    def packed(self, decibels: Tensor, lengths: Tensor, frames: int) -> Tensor:
        """A spectrogram [B, T, bands] with its lengths, to [B, `frames`, width]."""
        short_frames = frames * self.subframes
        power = zero_padding((decibels.transpose(1, 2) * _NEPERS).exp(), lengths)
        power = functional.pad(power, (0, short_frames * self.frames_pooled - power.shape[-1]))
        power = functional.avg_pool2d(power[:, None], (self.bands_pooled, self.frames_pooled))[:, 0]

        whole_frames = torch.div(lengths, self.frames_pooled, rounding_mode="trunc").clamp(min=1)
        weights = frame_mask(whole_frames, short_frames) / whole_frames[:, None]
        pooled = _decibels(power)  # [B, bands, short frames]
        mean = pooled @ weights[..., None]
        # Nearly the median, which would need a sort.
        floor = torch.minimum(pooled, mean + _FLOOR_MARGIN) @ weights[..., None]
        levels = _decibels(power.sum(1, keepdim=True))
        values = torch.cat([pooled - floor, levels], 1).transpose(1, 2)
        return values.reshape(values.shape[0], frames, self.width)

    def unpacked(self, packed: Tensor) -> DetailFrames:
        values = packed.unflatten(2, (self.subframes, self.bands + 1)).flatten(1, 2)
        return DetailFrames(contrast=values[..., :-1], levels=values[..., -1:])


def _decibels(power: Tensor) -> Tensor:
    return power.clamp(min=1e-12).log() / _NEPERS


def repeated_frames(x: Tensor, times: int) -> Tensor:
    """[B, T, ...] to [B, T * times, ...]."""
    if times == 1:
        return x
    return x.unsqueeze(2).expand(-1, -1, times, *x.shape[2:]).flatten(1, 2)
