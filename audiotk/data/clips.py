"""What a dataset gives: light records that load their audio on request."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np

from audiotk.audio.decode import Samples
from audiotk.audio.read import AudioStream
from audiotk.errors import AudioError
from audiotk.files import file_digest
from audiotk.registry import Component

Split = Literal["train", "validation", "test"]
MAX_CLIP_SECONDS = 600


class Event(NamedTuple):
    """Times are in seconds. `score` is a detected event's highest frame score, or a caption's search score."""

    onset: float
    offset: float
    label: str
    score: float = 1.0


class AudioSource(Protocol):
    def load(self, sample_rate: int) -> Samples:
        """Mono float32 samples."""

    def fingerprint(self) -> str:
        """A string that changes whenever the samples would."""


@dataclass(frozen=True)
class AudioFile:
    path: Path

    def load(self, sample_rate: int) -> Samples:
        blocks, count = [], 0
        for block in AudioStream(self.path, sample_rate):
            blocks.append(block)
            if (count := count + len(block)) > MAX_CLIP_SECONDS * sample_rate:
                raise AudioError(f"{self.path}: a training clip may last at most {MAX_CLIP_SECONDS} s")
        return np.concatenate(blocks)

    def fingerprint(self) -> str:
        return file_digest(self.path)


@dataclass(frozen=True)
class Clip:
    """`labels` is empty for a clip with none of the classes, and None for one that nobody has labelled.

    Likewise `events` is None unless the clip has time-stamped labels.
    """

    name: str
    audio: AudioSource
    labels: tuple[str, ...] | None = None
    events: tuple[Event, ...] | None = None
    captions: tuple[str, ...] = ()
    split: Split | None = None
    fold: str | None = None
    group: str | None = None


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels or ()})


def label_matrix(clips: Iterable[Clip], labels: list[str]) -> np.ndarray:
    """Boolean [clips, classes]."""
    column = {label: index for index, label in enumerate(labels)}
    rows = [[column[label] for label in clip.labels or () if label in column] for clip in clips]
    matrix = np.zeros((len(rows), len(labels)), bool)
    for row, columns in zip(matrix, rows, strict=True):
        row[columns] = True
    return matrix


class Dataset(Component, ABC):
    """A source of clips. Making one must not touch the disk or the network; `clips` may."""

    folds: tuple[str, ...] = ()
    """The folds, where they are known without the data, so that a dry run can list them."""

    @abstractmethod
    def clips(self) -> list[Clip]:
        """Every clip, in the same order each time."""

    def is_local(self) -> bool:
        """Whether `clips` would work with no download."""
        return True
