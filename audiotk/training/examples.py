"""Clips as tensors: computed once up to a fixed stage, kept while memory allows, and batched."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from audiotk import descriptions
from audiotk.data.clips import Clip, label_matrix, unchecked_spans
from audiotk.errors import AudioError, faulty
from audiotk.files import cpu_count, digest
from audiotk.memory import Memory
from audiotk.models.interfaces import Encoder, SpectrogramEncoder
from audiotk.training.batch import Batch, Stage
from audiotk.training.features import FeatureCache
from audiotk.training.stages import power_at, seconds_per_step, subframes_at
from audiotk.workers import hide_progress

_EVALUATION_BATCH_SECONDS = 120
_EVALUATION_BATCH_CLIPS = 64
_MOST_LOADERS = 8


class Example(NamedTuple):
    """One row of a batch."""

    values: Tensor
    clip: Clip
    targets: np.ndarray
    """[classes]"""
    events: np.ndarray | None
    """Rows of onset, offset and class index."""


def _setup_key(encoder: Encoder, stage: Stage) -> str:
    """What decides a clip's waveform or spectrum."""
    spec = descriptions.describe("encoder", encoder)
    if descriptions.UNRECORDED in spec:
        return uuid.uuid4().hex
    return digest([stage, spec])


class Examples:
    """Making one reads every clip, so that `require_readable` can name all the bad files at once.

    Args:
        clips: The clips.
        encoder: The encoder that they are for.
        stage: How far through it they are taken.
        labels: The classes of the batches' targets.
        memory: Where the tensors are kept, which several sets may share.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        encoder: Encoder,
        stage: Stage,
        labels: list[str],
        memory: Memory | None = None,
    ) -> None:
        self.clips = list(clips)
        self.encoder = encoder
        self.stage = stage
        self.labels = labels
        self.memory = memory or Memory()
        self.step = seconds_per_step(encoder, stage)
        self.device = next(iter((*encoder.parameters(), *encoder.buffers())), torch.empty(0)).device
        self.targets = label_matrix(clips, labels)
        self._class_of = {label: index for index, label in enumerate(labels)}

        self._features = None
        if stage == "features" and clips:
            self._features = FeatureCache(encoder, len(clips), self.device)
        setup = self._features.key if self._features else _setup_key(encoder, stage)
        self._keys = [f"{setup}-{clip.audio.fingerprint()}" for clip in clips]

        self.problems: list[str] = []
        """A message for each clip that cannot be read."""
        self.lengths = self._read_all()
        """[clips], in steps."""

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Tensor:
        return self.memory.get(self._keys[index], lambda: self._compute(self.clips[index]))

    @property
    def seconds(self) -> np.ndarray:
        """[clips]"""
        return self.lengths * self.step

    def clip_seconds(self, index: int) -> float:
        """Exact where the dataset knows it, and otherwise to within a step."""
        return self.clips[index].seconds or float(self.lengths[index] * self.step)

    def _compute(self, clip: Clip) -> Tensor:
        if self._features is not None:
            return self._features(clip)
        waveform = torch.from_numpy(clip.audio.load(self.encoder.sample_rate)).float()
        if self.stage == "waveform" or not isinstance(self.encoder, SpectrogramEncoder):
            return waveform
        lengths = torch.tensor([len(waveform)], device=self.device)
        with torch.no_grad():
            spectrum, _ = self.encoder.spectrum(waveform[None].to(self.device), lengths)
        return spectrum[0].cpu().contiguous()

    def _read_all(self) -> np.ndarray:
        """Returns the lengths, with 0 for a clip that cannot be read."""

        def read(index: int) -> int | AudioError:
            try:
                return len(self[index])
            except AudioError as error:
                return error

        lengths = np.zeros(len(self), int)
        threads = torch.get_num_threads()
        pool = ThreadPoolExecutor(cpu_count(), initializer=torch.set_num_threads, initargs=(1,))
        try:
            results = pool.map(read, range(len(self)), buffersize=2 * cpu_count())
            bar = tqdm(
                results, "Reading clips", len(self), leave=False, disable=hide_progress(), delay=1
            )
            for index, result in enumerate(bar):
                if isinstance(result, AudioError):
                    self.problems.append(self.clips[index].describe(result))
                else:
                    lengths[index] = result
        finally:
            pool.shutdown()
            torch.set_num_threads(threads)
        return lengths

    def example(self, index: int) -> Example:
        clip = self.clips[index]
        return Example(self[index], clip, self.targets[index], self._event_rows(clip))

    def batch(self, indices: Sequence[int]) -> Batch:
        return self.collate([self.example(index) for index in indices])

    def collate(self, examples: Sequence[Example], *, silence: bool = False) -> Batch:
        """With `silence`, the zeros after shorter clips count as part of them.

        Features have no such zero, and are always masked.
        """
        values = [example.values for example in examples]
        clips = [example.clip for example in examples]
        targets = np.stack([example.targets for example in examples], dtype=np.float32)
        lengths = torch.tensor([len(clip_values) for clip_values in values], device=self.device)
        if silence and self.stage != "features":
            lengths = lengths.max().repeat(len(clips))
        return Batch(
            stage=self.stage,
            values=pad_sequence(values, batch_first=True).to(self.device),
            lengths=lengths,
            step=self.step,
            power=power_at(self.encoder, self.stage),
            clips=clips,
            targets=torch.from_numpy(targets).to(self.device),
            labelled=torch.tensor([clip.labels is not None for clip in clips], device=self.device),
            events=[example.events for example in examples],
            subframes=subframes_at(self.encoder, self.stage),
        )

    def batches(self, groups: Iterable[Sequence[int]]) -> Iterator[Batch]:
        """`batch` of each group."""
        return self.made_ahead(self.batch, groups)

    def made_ahead[T](self, make: Callable[[T], Batch], groups: Iterable[T]) -> Iterator[Batch]:
        """Later batches are made on other threads while the caller works on this one."""
        if self.device.type != "cpu":
            loaders = min(cpu_count(), _MOST_LOADERS)
        elif not all(key in self.memory for key in self._keys):
            loaders = 1
        else:  # nothing is left to decode, and a thread would only contend with torch's own
            yield from map(make, groups)
            return
        with ThreadPoolExecutor(loaders) as pool:
            yield from pool.map(make, groups, buffersize=loaders + 1)

    def groups_by_length(self) -> list[list[int]]:
        """Every clip once, for evaluation, in batches with little padding."""
        order = np.argsort(-self.lengths, kind="stable").tolist()
        groups = []
        start = 0
        while start < len(order):
            fitting = _EVALUATION_BATCH_SECONDS / (self.lengths[order[start]] * self.step)
            size = int(np.clip(fitting, 1, _EVALUATION_BATCH_CLIPS))
            groups.append(order[start : start + size])
            start += size
        return groups

    def _event_rows(self, clip: Clip) -> np.ndarray | None:
        if clip.events is None:
            return None
        rows = []
        for event in clip.events:
            if event.label in self._class_of:
                rows.append((event.onset, event.offset, self._class_of[event.label]))
        if clip.checked is not None:
            for label, index in self._class_of.items():
                for onset, offset in unchecked_spans(clip, label):
                    rows.append((onset, offset, len(self.labels) + index))
        return np.array(rows, float).reshape(-1, 3)


def require_readable(*sets: Examples) -> None:
    if problems := [problem for examples in sets for problem in examples.problems]:
        raise faulty(problems)
