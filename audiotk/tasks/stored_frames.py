"""Clips' frame outputs in one file, so that any detector can be scored without the network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiotk.detection.frames import FramePiece, frame_count
from audiotk.files import replacing


class StoredFrames(NamedTuple):
    labels: list[str]
    frame_step: float
    clips: list[FramePiece]
    """None at all for a model that has no frame scores."""

    def save(self, path: Path) -> None:
        arrays = {
            "labels": np.array(self.labels),
            "step": np.array(self.frame_step),
            "lengths": np.array([frame_count(clip.outputs) for clip in self.clips], int),
            "seconds": np.array([clip.times[-1] for clip in self.clips]),
        }
        for name in _output_names(self.clips):
            arrays[name] = np.concatenate([clip.outputs[name] for clip in self.clips])
        with replacing(path) as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> StoredFrames:
        with np.load(path) as file:
            arrays = dict(file)
        labels = arrays.pop("labels").tolist()
        frame_step = float(arrays.pop("step"))
        lengths = arrays.pop("lengths").tolist()
        seconds = arrays.pop("seconds").tolist()
        clips = []
        start = 0
        for length, end in zip(lengths, seconds, strict=True):
            outputs = {name: values[start : start + length] for name, values in arrays.items()}
            clips.append(FramePiece.at(0, outputs, frame_step, end))
            start += length
        return cls(labels, frame_step, clips)


def _output_names(clips: Sequence[FramePiece]) -> list[str]:
    return list(clips[0].outputs) if clips else []
