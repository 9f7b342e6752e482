"""What taggers and captioners have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from audiotk import descriptions, registry
from audiotk.errors import AudiotkError
from audiotk.inference.info import ModelInfo, TaskName
from audiotk.models.interfaces import Encoder
from audiotk.models.padding import frame_mask


class AudioModel(nn.Module, ABC):
    task: ClassVar[TaskName]
    part_sets: ClassVar[tuple[set[str], ...]] = ()
    """The sets of kinds that such a model can be made of."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = require(encoder, Encoder)
        self.labels: list[str] = []
        self.clip_seconds = 10.0
        """The window over long recordings. Training sets it to its clips' length."""
        self.about = ""
        """A sentence for the model's users, such as what it knows and whom it credits."""

    def forward(self, waveform: Tensor, lengths: Tensor | None = None) -> dict[str, Tensor]:
        """The outputs that the ONNX file has, by name.

        Args:
            waveform: [B, N] at the encoder's rate.
            lengths: [B]: each clip's samples, if the batch is padded.
        """
        if lengths is None:
            lengths = torch.full(waveform.shape[:1], waveform.shape[1], device=waveform.device)
        features, frames = self.encoder(waveform, lengths)
        return self.from_features(features, frame_mask(frames, features.shape[1]))

    @abstractmethod
    def from_features(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]: ...

    @abstractmethod
    def info(self) -> ModelInfo: ...

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any], names: Sequence[str]) -> Self:
        """From components by kind, and the labels or the vocabulary."""
        raise NotImplementedError

    @property
    def frame_step(self) -> float:
        """Seconds from one output frame to the next."""
        return self.encoder.frame_step / self.encoder.subframes

    @property
    def output_names(self) -> list[str]:
        """What its last layer scores: the labels, or the vocabulary."""
        return self.labels

    def adopt(self, info: ModelInfo) -> None:
        """Take on what a model file holds beside the parts and their weights."""
        self.clip_seconds = info.clip_seconds
        self.about = info.about
        if info.frozen_encoder:
            self.encoder.freeze()

    def _info(self, parts: Mapping[str, registry.Component], **specific: Any) -> ModelInfo:
        components = {kind: descriptions.describe(kind, part) for kind, part in parts.items()}
        return ModelInfo(
            task=self.task,
            sample_rate=self.encoder.sample_rate,
            frame_hop=self.encoder.frame_hop // self.encoder.subframes,
            clip_seconds=self.clip_seconds,
            components={"encoder": descriptions.describe("encoder", self.encoder), **components},
            frozen_encoder=self.encoder.frozen,
            about=self.about,
            **specific,
        )


def require(part: Any, kind: type) -> Any:
    if not isinstance(part, kind):
        raise AudiotkError(
            f"Expected an audiotk.{kind.__name__}, as `audiotk.create` makes, not {part!r:.60}."
        )
    return part
