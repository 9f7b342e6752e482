"""Standardising each band by the training set's statistics."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class BandScaler(nn.Module):
    mean: Tensor
    deviation: Tensor
    fitted: Tensor

    def __init__(self, bands: int, mean: float, deviation: float) -> None:
        """`mean` and `deviation` serve until `fit` is called."""
        super().__init__()
        self.register_buffer("mean", torch.full((bands,), float(mean)))
        self.register_buffer("deviation", torch.full((bands,), float(deviation)))
        self.register_buffer("fitted", torch.tensor(False))

    def fit(self, clips: Iterable[Tensor]) -> None:
        """From decibels [T, bands]. Only once: trained weights depend on the scale that they learned on."""
        if self.fitted:
            return
        frames, sums = 0, torch.zeros(2, len(self.mean), dtype=torch.float64)
        for clip in clips:
            frames += len(clip)
            sums += torch.stack([clip, clip.square()]).sum(1, dtype=torch.float64).cpu()
        self.set_moments(*sums / frames)

    def set_moments(self, mean: Tensor, mean_square: Tensor) -> None:
        self.mean.copy_(mean)
        # A band that never varies, as above a low-rate recording's Nyquist frequency, must not be blown up.
        self.deviation.copy_((mean_square - mean.square()).clamp(min=1).sqrt())
        self.fitted.fill_(True)

    def forward(self, decibels: Tensor) -> Tensor:
        return (decibels - self.mean) / self.deviation
