"""A head with one classifier for what is heard, and one for when."""

import math
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from audiotk import Encoder, Head, HeadOutput, create
from audiotk.models.detail import Detail, repeated_frames
from audiotk.models.layers import Dropout
from audiotk.models.padding import masked_max, masked_mean
from audiotk.models.precision import in_fp32
from audiotk_builtin.heads.standardising import RunningStandardiser
from audiotk_builtin.heads.timing import TimingNetwork, interpolated

Probability = Annotated[float, Field(ge=0, lt=1)]
_CLIP_SHARE = 0.75  # of the tags' logits
_LEAST_SCORE = 1e-4  # nearer to 0 or 1, a logit shows the rounding of ONNX Runtime's sigmoid
_ONSET_BIAS = -5  # so an output that never learns marks no onset
_FULL_RATE_INPUTS = 640


class _ClipClassifier(nn.Linear):
    """Adam moves every weight about equally far, so a logit with many inputs takes large steps."""

    @property
    def lr_factor(self) -> float:
        return min(_FULL_RATE_INPUTS / self.in_features, 1.0)


class Twin(Head):
    """A classifier of frames for events, and one of pooled features for better tags.

    Each learns from the labels on its own. Were they trained as one, the clip's classifier would
    explain the labels away, and the frames would not learn when a sound is heard.

    Where the encoder shares its spectrogram, a small network of its own gives shorter frames,
    with `frame_onsets` (the probability that an event starts) and `frame_levels` (in decibels).

    Args:
        aggregator: Pools the frame scores: a name, or a mapping of `name` and options.
        frame_step: Seconds from one frame to the next, at most. None keeps the encoder's frames.
        channels: The width of the network that gives the shorter frames.
        dilations: One for each of its convolutions along time, in frames.
        frame_dropout: The probability that a feature is dropped from all of a clip's frames.
        clip_dropout: The probability that a pooled feature is dropped.
    """

    def __init__(
        self,
        *,
        aggregator: str | dict[str, Any] = "linear_softmax",
        frame_step: PositiveFloat | None = 0.04,
        channels: PositiveInt = 64,
        dilations: tuple[PositiveInt, ...] = (1, 2, 4, 8, 16),
        frame_dropout: Probability = 0.35,
        clip_dropout: Probability = 0.5,
    ) -> None:
        super().__init__()
        options = {"name": aggregator} if isinstance(aggregator, str) else dict(aggregator)
        self.aggregator = create("aggregator", options.pop("name", ""), **options)
        self.frame_step = frame_step
        self.channels = channels
        self.dilations = dilations
        self.detail: Detail | None = None
        self.frame_dropout = Dropout(frame_dropout)
        self.clip_dropout = Dropout(clip_dropout)

    def attach(self, encoder: Encoder) -> None:
        self.detail = encoder.add_detail(self.frame_step)

    def build(self, width: int, classes: int) -> None:
        self.width = width
        self.classifier = nn.Linear(width, classes)
        self.scaler = RunningStandardiser(2 * width)
        self.clip_classifier = _ClipClassifier(2 * width, classes)
        nn.init.normal_(self.classifier.weight, std=0.01)
        nn.init.zeros_(self.clip_classifier.weight)
        for layer in (self.classifier, self.clip_classifier):
            nn.init.constant_(layer.bias, -math.log(classes))  # scores start near 1 / C
        if self.detail is None:
            self.aggregator.build(width, classes)
            return
        self.timing = TimingNetwork(self.detail, width, self.channels, self.dilations)
        self.near_classifier = nn.Linear(self.channels, classes, bias=False)
        self.wide_classifier = nn.Linear(self.channels, classes, bias=False)
        self.onset_classifier = nn.Linear(self.channels, classes)
        for layer in (self.near_classifier, self.wide_classifier, self.onset_classifier):
            nn.init.zeros_(layer.weight)
        nn.init.constant_(self.onset_classifier.bias, _ONSET_BIAS)
        self.aggregator.build(self.channels, classes)

    @in_fp32
    def forward(self, features: Tensor, mask: Tensor) -> HeadOutput:
        packed = features[..., self.width :]
        features = features[..., : self.width]
        mean = masked_mean(features, mask)
        summary = torch.cat([masked_max(features, mask), mean], 1)
        clip_logits = self.clip_classifier(self.clip_dropout(self.scaler(summary)))

        if self.training:
            features = features * self.frame_dropout(torch.ones_like(mean))[:, None]
        frames = self._frames(features, mask, packed)._replace(embedding=mean)
        if self.training:
            return frames._replace(auxiliary_scores=clip_logits.sigmoid())

        # An objective that ignores the auxiliary scores leaves their classifier at zero.
        has_learned = self.clip_classifier.weight.abs().sum() > 0
        share = torch.where(has_learned, _CLIP_SHARE, 0.0)
        logits = share * clip_logits + (1 - share) * frames.clip_scores.logit(_LEAST_SCORE)
        return frames._replace(clip_scores=logits.sigmoid())

    def _frames(self, features: Tensor, mask: Tensor, packed: Tensor) -> HeadOutput:
        """The frame outputs, and the clip scores that pooling them gives."""
        logits = self.classifier(features)
        if self.detail is None:
            scores = logits.sigmoid()
            return HeadOutput(self.aggregator(scores, mask, features), features, scores)

        contrast, levels = self.detail.unpacked(packed)
        fine_mask = repeated_frames(mask, self.detail.subframes)
        near, wide = self.timing(features, mask, contrast, fine_mask)
        logits = interpolated(logits, mask, self.detail.subframes) + self.near_classifier(near)
        # Clip labels would teach a wide view to smear each sound, so only times train that.
        pooled_scores = self.aggregator(logits.sigmoid(), fine_mask, near)
        scores = (logits + self.wide_classifier(wide)).sigmoid()
        others = {"onsets": self.onset_classifier(wide).sigmoid(), "levels": levels}
        return HeadOutput(pooled_scores, features, scores, others)
