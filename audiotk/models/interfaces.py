"""What each kind of model component must do.

B is the batch, N samples, T frames, D features, C classes.

One rule holds for all: a clip's result depends neither on its padding nor on the other clips.
`audiotk.models.padding` has helpers for that, and `audiotk check` tests it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from audiotk.models.detail import Detail
from audiotk.registry import Component


class Encoder(Component, nn.Module, ABC):
    sample_rate: int
    width: int
    """D."""
    frame_hop: int
    """Samples from one output frame to the next."""
    frozen = False
    detail: Detail | None = None
    """What follows the D features in each frame, once a head has asked for it."""

    @abstractmethod
    def forward(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """[B, N] to features [B, T, D] and each clip's frames: at least one, however short."""

    @property
    def frame_step(self) -> float:
        return self.frame_hop / self.sample_rate

    @property
    def subframes(self) -> int:
        """The frames that a head gives for each of this encoder's."""
        return 1 if self.detail is None else self.detail.subframes

    def add_detail(self, frame_step: float | None) -> Detail | None:
        """From now on add a spectrogram with frames of up to so many seconds, if it has one."""
        return None

    def freeze(self) -> Self:
        """No gradients, dropout or drift of batch-norm statistics, whatever the model's mode."""
        self.frozen = True
        return self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)


class SpectrogramEncoder(Encoder):
    """An encoder in three stages, so that training can cache, augment and mask between them."""

    spectrum_hop: int
    """Samples from one spectrum frame to the next."""
    spectrum_power: int
    """1 for magnitudes, 2 for power."""
    spectrum_bands: int | None = None
    """Set it, and write `decibels`, to let a head see the spectrogram."""

    @abstractmethod
    def spectrum(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """A linear spectrum [B, T, bands] and its lengths. Nothing here is learned."""

    @abstractmethod
    def standardise(self, spectrum: Tensor, lengths: Tensor) -> Tensor:
        """The trunk's input: usually decibels with zero mean."""

    @abstractmethod
    def trunk(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised [B, T, bands] to features and their lengths."""

    def decibels(self, x: Tensor) -> Tensor:
        """The trunk's input [B, T, bands], in decibels again."""
        raise NotImplementedError

    def add_detail(self, frame_step: float | None) -> Detail | None:
        self.detail = None
        if frame_step is not None and self.spectrum_bands is not None:
            self.detail = Detail.within(
                frame_step,
                spectrum_step=self.spectrum_hop / self.sample_rate,
                span=self.frame_hop // self.spectrum_hop,
                bands=self.spectrum_bands,
            )
        return self.detail

    def trunk_with_detail(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        features, frames = self.trunk(x, lengths)
        if self.detail is None:
            return features, frames
        packed = self.detail.packed(self.decibels(x), lengths, features.shape[1])
        return torch.cat([features.float(), packed], 2), frames

    def fit_scaler(self, spectra: Iterable[Tensor]) -> None:
        """Called before training with the training clips' spectra, each [T, bands]."""

    def forward(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        spectrum, lengths = self.spectrum(waveform, lengths)
        return self.trunk_with_detail(self.standardise(spectrum, lengths), lengths)


class Aggregator(Component, nn.Module, ABC):
    def build(self, width: int, classes: int) -> None:
        """Make any parameters whose size the model knows. The model calls this once."""

    @abstractmethod
    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        """Frame probabilities [B, T, C] and features [B, T, D] to clip probabilities [B, C].

        The boolean mask [B, T] is True on at least one frame, not always the first. Elsewhere the
        inputs hold anything.
        """


class HeadOutput(NamedTuple):
    clip_scores: Tensor
    """[B, C] probabilities."""
    embedding: Tensor
    """[B, width]"""
    frame_scores: Tensor | None = None
    """[B, T, C] probabilities."""
    other_frames: Mapping[str, Tensor] | None = None
    """More for a detector to see, each [B, T, any]. `onsets` becomes the output `frame_onsets`."""
    auxiliary_scores: Tensor | None = None
    """In training only: [B, C] more probabilities, which are to learn the clips' labels too."""


class Head(Component, nn.Module, ABC):
    def attach(self, encoder: Encoder) -> None:
        """Called before `build`. A head with frames of its own asks here for `add_detail`."""
        encoder.add_detail(None)

    @abstractmethod
    def build(self, width: int, classes: int) -> None:
        """Make the layers. The model calls this once."""

    @abstractmethod
    def forward(self, features: Tensor, mask: Tensor) -> HeadOutput:
        """Features [B, T, D] and an aggregator's mask to probabilities."""


State = tuple[Tensor, ...]
"""Batch-first tensors whose shapes do not change from step to step."""
_USUAL_MAX_LENGTH = 30


class Decoder(Component, nn.Module, ABC):
    max_length: int = _USUAL_MAX_LENGTH
    """The most steps that will follow `prepare`, for sizing a cache. The model keeps it true."""
    shares_memory: bool = False
    """Whether `step` also takes B * k tokens and states, clip by clip, with a memory of B."""

    @abstractmethod
    def build(self, width: int, vocabulary: int) -> None:
        """Make the layers. The model calls this once."""

    @abstractmethod
    def prepare(self, features: Tensor, mask: Tensor) -> tuple[State, State]:
        """The memory, which stays as it is through a caption, and the first state."""

    @abstractmethod
    def step(self, tokens: Tensor, state: State, memory: State) -> tuple[Tensor, State]:
        """The last tokens [B] to the next's log-probabilities [B, vocabulary] and the new state."""

    def force(
        self, tokens: Tensor, state: State, memory: State, use_prediction: Sequence[bool]
    ) -> Tensor:
        """Log-probabilities [B, L, vocabulary] after each of `tokens` [B, L].

        At a step where `use_prediction` is True, which the first never is, the decoder's last
        choice is fed instead. Override it only to be faster.
        """
        outputs: list[Tensor] = []
        for given, is_predicted in zip(tokens.unbind(1), use_prediction, strict=True):
            last = outputs[-1].argmax(1) if is_predicted else given
            output, state = self.step(last, state, memory)
            outputs.append(output)
        return torch.stack(outputs, 1)

    def attention(self, state: State, memory: State) -> Tensor | None:
        """The weights [B, T] of the step that gave `state`, if the decoder has any."""
        return None


class Search(Component, nn.Module, ABC):
    """Batched tensor code with no parameters.

    `audiotk.models.control.loop` makes its loop exportable.
    """

    max_length: int = _USUAL_MAX_LENGTH
    """The most steps that it takes."""

    def build(self, vocabulary: Sequence[str]) -> None:
        """The model calls this once. Token 0 is `<sos>`, and 1 is `<eos>`."""

    @abstractmethod
    def forward(self, decoder: Decoder, memory: State, state: State) -> tuple[Tensor, Tensor]:
        """Captions [B, n, steps], best first and padded with `<eos>`, and their scores [B, n]."""
