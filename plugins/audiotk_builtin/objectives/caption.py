"""The loss of a captioner."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from audiotk import Batch, Objective, State
from audiotk.models.captioner import IGNORED


class _Loss(NamedTuple):
    total: Tensor
    words: Tensor


class CaptionLoss(Objective):
    """Cross-entropy for each word, on one of each clip's captions.

    Args:
        label_smoothing: The share of each target that is spread evenly over the vocabulary. The
            validation loss has none, so that trainings can be compared by it.
    """

    task = "captioning"

    def __init__(self, *, label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0) -> None:
        super().__init__()
        self.label_smoothing = label_smoothing

    def loss(self, batch: Batch) -> Tensor:
        captions = []
        for clip in batch.clips:
            captions.append([clip.captions[int(torch.randint(len(clip.captions), ()))]])
        forcing = self.settings.teacher_forcing
        loss = self._forced_loss(batch, captions, forcing, self.label_smoothing)
        return loss.total / loss.words

    def validate(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Every caption, fully forced, so that chance does not choose the epoch."""
        total = 0.0
        words = 0.0
        for batch in batches:
            captions = [list(clip.captions) for clip in batch.clips]
            loss = self._forced_loss(batch, captions, forcing=1, smoothing=0)
            total += loss.total.item()
            words += loss.words.item()
        return {"loss": total / words}

    def _forced_loss(
        self, batch: Batch, captions: list[list[str]], forcing: float, smoothing: float
    ) -> _Loss:
        """Of each clip's `captions`. `forcing` is the chance that a step is fed the true word."""
        inputs, targets = self.model.encode_captions([text for own in captions for text in own])
        steps = inputs.shape[1]
        decoder = self.model.decoder
        decoder.max_length = max(decoder.max_length, steps)
        memory, state = decoder.prepare(batch.values, batch.mask())
        if len(inputs) > len(captions):
            counts = [len(own) for own in captions]
            memory = _repeated(memory, counts)
            state = _repeated(state, counts)

        uses_own_word = [False] * steps
        if forcing < 1:  # one draw a step for the whole batch, as in the paper
            uses_own_word[1:] = (torch.rand(steps) >= forcing).tolist()[1:]
        log_probabilities = decoder.force(inputs, state, memory, uses_own_word)
        total = functional.nll_loss(
            log_probabilities.flatten(0, 1), targets.flatten(), reduction="sum"
        )
        is_word = targets != IGNORED
        if smoothing:
            against_even = -log_probabilities.mean(2)[is_word].sum()
            total = (1 - smoothing) * total + smoothing * against_even
        return _Loss(total, is_word.sum())


def _repeated(tensors: State, counts: list[int]) -> State:
    repeats = torch.tensor(counts)
    return tuple(tensor.repeat_interleave(repeats.to(tensor.device), 0) for tensor in tensors)
