"""Changes of level."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import NonNegativeFloat

from audiotk import Augmentation
from audiotk.training.batch import Batch


class Gain(Augmentation):
    """Make each clip up to `db` decibels louder or quieter."""

    def __init__(self, *, db: NonNegativeFloat = 6.0, stage: Literal["waveform", "spectrum"] = "spectrum") -> None:
        self.db, self.stage = db, stage

    def __call__(self, batch: Batch) -> Batch:
        shape = (len(batch.values), *[1] * (batch.values.dim() - 1))
        decibels = torch.empty(shape).uniform_(-self.db, self.db).to(batch.values.device)
        return replace(batch, values=batch.values * 10 ** (decibels * batch.power / 20))
