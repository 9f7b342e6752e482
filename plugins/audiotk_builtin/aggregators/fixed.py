"""Aggregators with neither options nor parameters."""

import torch
from torch import Tensor

from audiotk import Aggregator
from audiotk.models.padding import masked_max, masked_mean


class Mean(Aggregator):
    """The mean over time (eq. 3)."""

    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        return masked_mean(scores, mask)


class Max(Aggregator):
    """The highest frame score (eq. 4)."""

    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        return masked_max(scores, mask)


class LinearSoftmax(Aggregator):
    """Each frame weighted by its own score (Wang, Li and Metze, 2019)."""

    def forward(self, scores: Tensor, mask: Tensor, features: Tensor) -> Tensor:
        scores = torch.where(mask[..., None], scores, 0)
        return (scores * scores).sum(1) / scores.sum(1).clamp(min=1e-12)
