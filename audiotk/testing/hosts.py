"""The smallest model that can hold the component under test."""

from unittest import SkipTest

import torch
from torch import Tensor, nn
from torch.nn import functional

from audiotk import registry
from audiotk.models.base import AudioModel
from audiotk.models.interfaces import Aggregator, Encoder
from audiotk.models.padding import masked_mean, zero_padding
from audiotk.models.tagger import Tagger

LABELS = ["a", "b", "c"]


def expect(holds: object, problem: str) -> None:
    """`assert`, but `python -O` cannot turn it off."""
    if not holds:
        raise AssertionError(problem)


class _Strips(Encoder):
    """A linear map of each strip of samples. Padded frames get loud features, to show any leak."""

    sample_rate, width, frame_hop = 1000, 8, 50

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv1d(1, self.width, self.frame_hop, self.frame_hop)

    def forward(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        clean = zero_padding(waveform, lengths)
        features = self.conv(functional.pad(clean * 20, (0, self.frame_hop))[:, None]).transpose(1, 2)
        frames = lengths // self.frame_hop + 1
        padded = torch.arange(features.shape[1]) >= frames[:, None]
        noise = functional.pad(waveform - clean, (0, self.frame_hop))[:, :: self.frame_hop][:, : features.shape[1]]
        return features + padded[..., None] * (noise[..., None] * 5 + torch.linspace(-3, 3, self.width)), frames


class _Mean(Aggregator):
    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        return masked_mean(scores, mask)


def host(kind: str, spec: registry.Spec) -> AudioModel:
    """In evaluation mode, with weights far enough from their start that every frame scores differently."""
    component = registry.build(kind, spec, pretrained=False)
    if kind == "pretrained":
        if not component.is_local():
            raise SkipTest("its weights are not on this machine")
        return component.model().eval()
    model = Tagger(component, _Mean(), LABELS) if kind == "encoder" else Tagger(_Strips(), component, LABELS)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if not name.startswith("encoder."):
                parameter.add_(torch.randn_like(parameter) * parameter.shape[-1:].numel() ** -0.5)
    return model.eval()
