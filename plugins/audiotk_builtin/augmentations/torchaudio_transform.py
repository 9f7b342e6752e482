"""torchaudio's transforms, by name."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from audiotk import AudiotkError, Augmentation, Batch
from audiotk.errors import unknown
from audiotk.training.batch import Stage


def _transforms() -> Any:
    try:
        from torchaudio import transforms
    except (ImportError, OSError, RuntimeError) as error:
        raise AudiotkError(
            f"torchaudio does not load beside torch {torch.__version__} ({error!s:.120}). "
            "Install the extra, with pip install '.[torchaudio]', and take torch and torchaudio "
            "from the same index: both CPU, or both for one CUDA version."
        ) from error
    return transforms


class TorchaudioTransform(Augmentation):
    """A class of `torchaudio.transforms`, applied to each clip with some `probability`.

    It needs the `torchaudio` extra. For example:

        {name: torchaudio, transform: PitchShift, options: {sample_rate: 16000, n_steps: 2}}

    Args:
        transform: The class's name. It must take one tensor. Where it changes a clip's length, as
            `SpeedPerturbation` does, events are rescaled.
        options: The keyword arguments that it is made with.
        probability: That a clip is transformed.
        stage: Where in the encoder it acts.
    """

    changes_labels = True

    def __init__(
        self,
        *,
        transform: str = "Fade",
        options: dict[str, Any] | None = None,
        probability: Annotated[float, Field(ge=0, le=1)] = 0.5,
        stage: Stage = "waveform",
    ) -> None:
        transforms = _transforms()
        if transform not in transforms.__all__:
            raise unknown("torchaudio transform", transform, transforms.__all__)
        transform_class = getattr(transforms, transform)
        try:
            self.transform = transform_class(**(options or {}))
        except (TypeError, ValueError) as error:
            raise AudiotkError(f"Wrong options for torchaudio's {transform}: {error}") from error
        self.probability = probability
        self.stage = stage

    def __call__(self, batch: Batch) -> Batch:
        self.transform.to(batch.values.device)
        clips = []
        events = []
        for values, length, clip_events in zip(
            batch.values, batch.lengths.tolist(), batch.events, strict=True
        ):
            clip = values[:length]
            if torch.rand(()) < self.probability:
                clip = self._transformed(clip)
            if clip_events is not None:
                stretch = len(clip) / length
                clip_events = clip_events * np.array([stretch, stretch, 1])  # onset, offset, class
            clips.append(clip)
            events.append(clip_events)
        padded = pad_sequence(clips, batch_first=True)
        lengths = torch.tensor([len(clip) for clip in clips], device=batch.lengths.device)
        return replace(batch, values=padded, lengths=lengths, events=events)

    def _transformed(self, clip: Tensor) -> Tensor:
        """`clip` is [N] or [T, D], whereas torchaudio takes a batch with time last."""
        with torch.set_grad_enabled(clip.requires_grad):
            result = self.transform(clip.movedim(0, -1).unsqueeze(0).clone())
        if isinstance(result, tuple):  # some transforms also return lengths
            result = result[0]
        return result[0].movedim(-1, 0)
