"""A training batch at some stage of the encoder, and the interface for changing one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from audiotk.data.clips import Clip
from audiotk.errors import AudiotkError
from audiotk.models.padding import frame_mask
from audiotk.registry import Component

Stage = Literal["waveform", "spectrum", "standardised", "features"]
STAGES: tuple[Stage, ...] = get_args(Stage)
_ONSET_PEAK = (0.2, 0.7, 1, 0.7, 0.2)  # over neighbouring frames


@dataclass(frozen=True)
class Batch:
    """Derive a changed one with `dataclasses.replace`."""

    stage: Stage
    values: Tensor
    """[B, N] samples or [B, T, D] frames."""
    lengths: Tensor
    step: float
    """Seconds from one sample or frame to the next."""
    power: int
    """Scaling the sound by g scales waveform or spectrum values by g to this power."""
    clips: list[Clip]
    targets: Tensor
    """[B, C] between 0 and 1. A captioner has no classes."""
    labelled: Tensor
    """[B], False where the targets are unknown."""
    events: list[np.ndarray | None]
    """For each clip with time-stamped labels, rows of onset, offset (seconds) and class index.

    An index of C + c marks a span in which nobody has listened for class c.
    """
    subframes: int = 1
    """The frames that a head gives for each frame of features."""

    def reordered(self, rows: list[int]) -> Batch:
        return replace(
            self,
            values=self.values[rows],
            lengths=self.lengths[rows],
            clips=[self.clips[row] for row in rows],
            targets=self.targets[rows],
            labelled=self.labelled[rows],
            events=[self.events[row] for row in rows],
        )

    def mask(self) -> Tensor:
        return frame_mask(self.lengths, self.values.shape[1])

    def event_mask(self) -> Tensor:
        """[B, T], True during events; and throughout a clip that has none."""
        if not self.timed().all():
            raise AudiotkError("Masking needs time-stamped labels for every clip.")
        during = replace(self, subframes=1).activity().any(2)
        return torch.where(during.any(1, keepdim=True), during, self.mask())

    def timed(self) -> Tensor:
        """[B], True for clips with time-stamped labels."""
        return torch.tensor(
            [events is not None for events in self.events], device=self.values.device
        )

    def activity(self) -> Tensor:
        """[B, T, C] like the frame scores: True during events, which get at least a frame each."""
        return self._frames_within(first_index=0)

    def unknown(self) -> Tensor:
        """[B, T, C] like the frame scores: True where nobody has listened for a class."""
        return self._frames_within(first_index=self.targets.shape[1]) & ~self.activity()

    def onsets(self) -> Tensor:
        """[B, T, C] like the frame scores: a peak of height 1 wherever an event starts."""
        peaks = self._blank_frames(np.float32)
        step = self.step / self.subframes
        for row, onset, _, label in self._rows(first_index=0):
            if onset <= 0:  # it began before the clip did
                continue
            centre = round(onset / step)
            for frame, height in enumerate(_ONSET_PEAK, start=centre - len(_ONSET_PEAK) // 2):
                if 0 <= frame < peaks.shape[1]:
                    peaks[row, frame, label] = max(peaks[row, frame, label], height)
        return torch.from_numpy(peaks).to(self.values.device)

    def _frames_within(self, first_index: int) -> Tensor:
        """An encoder's long frames count if a span touches them; short ones, if it covers half."""
        marked = self._blank_frames(bool)
        step = self.step / self.subframes
        slack = 1e-6 if self.subframes == 1 else 0.5
        lengths = (self.lengths * self.subframes).tolist()
        for row, onset, offset, label in self._rows(first_index):
            first = min(max(int(onset / step + slack), 0), lengths[row] - 1)
            end = max(math.ceil(offset / step - slack), first + 1)
            marked[row, first : min(end, lengths[row]), label] = True
        return torch.from_numpy(marked).to(self.values.device)

    def _blank_frames(self, dtype: type) -> np.ndarray:
        clips, classes = self.targets.shape
        return np.zeros((clips, self.values.shape[1] * self.subframes, classes), dtype)

    def _rows(self, first_index: int) -> Iterator[tuple[int, float, float, int]]:
        """The clip, onset, offset and class of each span whose index is among C from that one."""
        for row, events in enumerate(self.events):
            for onset, offset, index in [] if events is None else events.tolist():
                label = int(index) - first_index
                if 0 <= label < self.targets.shape[1]:
                    yield row, onset, offset, label


class Augmentation(Component, ABC):
    """Gives a changed batch, and leaves the one that it is given as it is.

    It draws its randomness from torch's global generator.
    """

    stage: Stage
    changes_labels = False
    """Whether it changes what is heard when: the targets or the events."""
    keeps_captions = True
    """False if it adds sounds or changes their order."""

    @abstractmethod
    def __call__(self, batch: Batch) -> Batch: ...
