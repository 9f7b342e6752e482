"""The smallest model that can hold the component under test."""

from unittest import SkipTest

import torch
from torch import Tensor, nn
from torch.nn import functional

from audiotk import registry
from audiotk.export.verify import probe_audio
from audiotk.models.base import AudioModel
from audiotk.models.captioner import Captioner
from audiotk.models.control import loop
from audiotk.models.interfaces import Aggregator, Decoder, Encoder, Search, State
from audiotk.models.padding import masked_mean, zero_padding
from audiotk.models.tagger import Tagger

LABELS = ["a", "b", "c"]
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def expect(holds: object, problem: str) -> None:
    """`assert`, but `python -O` cannot turn it off."""
    if not holds:
        raise AssertionError(problem)


class _Strips(Encoder):
    """A linear map of each strip of samples. Padded frames get loud features, to show any leak."""

    sample_rate = 1000
    width = 8
    frame_hop = 50

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv1d(1, self.width, self.frame_hop, self.frame_hop)

    def forward(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        hop = self.frame_hop
        clean = zero_padding(waveform, lengths)
        loud = functional.pad(clean * 20, (0, hop))
        features = self.conv(loud[:, None]).transpose(1, 2)  # [B, T, D]
        frames = lengths // hop + 1

        # What a padded frame gets depends on the padding, so that a leak changes the result.
        only_padding = functional.pad(waveform - clean, (0, hop))
        first_samples = only_padding[:, ::hop][:, : features.shape[1]]  # [B, T]
        junk = first_samples[..., None] * 5 + torch.linspace(-3, 3, self.width)
        is_padding = torch.arange(features.shape[1]) >= frames[:, None]
        return features + torch.where(is_padding[..., None], junk, 0), frames


class _Mean(Aggregator):
    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        return masked_mean(scores, mask)


class _Counter(Decoder):
    """A state that depends on the clip and on every token so far."""

    def build(self, width: int, vocabulary: int) -> None:
        self.embedding = nn.Embedding(vocabulary, width)
        self.output = nn.Linear(width, vocabulary)

    def prepare(self, features: Tensor, mask: Tensor) -> tuple[State, State]:
        summary = masked_mean(features, mask)
        memory = (summary * 3,)
        state = (summary,)
        return memory, state

    def step(self, tokens: Tensor, state: State, memory: State) -> tuple[Tensor, State]:
        (hidden,) = state
        (summary,) = memory
        hidden = (hidden + summary + self.embedding(tokens)).sin()
        logits = self.output(hidden) * 2
        return logits.log_softmax(1), (hidden,)


class _ThreeSteps(Search):
    """Three greedy steps inside the loop that real searches use."""

    def forward(self, decoder: Decoder, memory: State, state: State) -> tuple[Tensor, Tensor]:
        def go_on(step: Tensor, *_: Tensor) -> Tensor:
            return step < 3

        def body(step: Tensor, tokens: Tensor, score: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
            log_probabilities, next_state = decoder.step(tokens, state, memory)
            shapes = [part.shape[1:] for part in state]
            next_shapes = [part.shape[1:] for part in next_state]
            expect(next_shapes == shapes, "the state changes shape")
            tokens = log_probabilities.argmax(1)
            score = score + log_probabilities.amax(1)
            return step + 1, tokens, score, *next_state

        clips = memory[0].shape[0]
        score = memory[0].new_zeros(clips, dtype=torch.float32)
        tokens = memory[0].new_zeros(clips, dtype=torch.long)  # `<sos>`
        _, tokens, score, *_ = loop(go_on, body, torch.tensor(0), tokens, score, *state)
        return tokens[:, None, None], score[:, None]  # one caption, of the last token


def small_model(task: str) -> AudioModel:
    if task == Captioner.task:
        return Captioner(_Strips(), _Counter(), LABELS, _ThreeSteps())
    return Tagger(_Strips(), _Mean(), LABELS)


def host(kind: str, spec: registry.Spec) -> AudioModel:
    """A model around the component, in evaluation mode.

    Its weights are moved far enough from their start that every frame scores differently.
    """
    component = registry.build(kind, spec, pretrained=False)
    if kind == "pretrained":
        if not component.is_local():
            raise SkipTest("its weights are not on this machine")
        return component.model().eval()
    model: AudioModel
    if kind == "decoder":
        model = Captioner(_Strips(), component, LABELS, _ThreeSteps())
    elif kind == "search":
        model = Captioner(_Strips(), _Counter(), LABELS, component)
    elif kind == "encoder":
        model = Tagger(component, _Mean(), LABELS)
    else:
        model = Tagger(_Strips(), component, LABELS)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.startswith("encoder."):
                continue
            fan_in = parameter.shape[-1] if parameter.dim() else 1
            parameter.add_(torch.randn_like(parameter) * fan_in**-0.5)
    model.eval()
    _fit_batch_norms(model.encoder)
    return model


def _fit_batch_norms(encoder: Encoder) -> None:
    """Otherwise each untrained layer shrinks the signal, until a deep encoder's leaks are lost."""
    norms = [layer for layer in encoder.modules() if isinstance(layer, _BATCH_NORMS)]
    if not norms:
        return
    for norm in norms:
        norm.momentum = 1  # one batch sets the statistics
        norm.train()
    samples = 2 * encoder.sample_rate
    gains = torch.tensor([[5], [1], [0.1]])  # so that clips differ even after pooling
    waveforms = torch.from_numpy(probe_audio(len(gains), samples)) * gains
    with torch.no_grad():
        encoder(waveforms, torch.full((len(gains),), samples))
    encoder.eval()
