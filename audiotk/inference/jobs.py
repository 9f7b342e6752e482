"""What can be asked of a model: the outputs each job needs, and how its windows become a result."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from audiotk import registry
from audiotk.audio.windows import Windowing
from audiotk.data.captions import caption_text
from audiotk.data.clips import Event
from audiotk.detection.editing import EventEditor, named_classes
from audiotk.detection.frames import FramePiece, frame_output_names, in_blocks
from audiotk.errors import AudiotkError, unknown
from audiotk.inference.detecting import Thresholds, choose_detector
from audiotk.inference.info import ModelInfo
from audiotk.inference.live import ended_events
from audiotk.inference.recording import Recording, hurried_windowing
from audiotk.inference.results import WindowEmbeddings
from audiotk.inference.runtime import Runtime

_SHORTEST_DELAY = 0.1  # seconds
_SCORES_PER_BLOCK = 200_000  # frames times classes that a detector is given at once
_SHORTEST_WINDOW = 0.1  # seconds
_LONGEST_WINDOW = 60


class ScanOptions(TypedDict, total=False):
    """The keywords of `Model`'s methods, which a scan passes on."""

    top: int | None
    delay: float | None
    detector: registry.Spec | None
    threshold: Thresholds | None
    precision_target: float | None
    false_alarms_per_hour: float | None
    classes: str | Sequence[str] | None
    merge_gap: float | None
    min_duration: float | None
    window: float | None
    n_best: int | None


class Job[T](ABC):
    outputs: Sequence[str]
    """The model's outputs that it needs. A model that has the first has them all."""
    windowing: Windowing | None = None
    """In place of the model's own."""

    def __init__(self, runtime: Runtime) -> None:
        self.info = runtime.info
        required = self.outputs[0]
        if required not in runtime.outputs:
            raise AudiotkError(
                f"This {self.info.task} model has no {required.replace('_', ' ')}; "
                f"its outputs are {', '.join(runtime.outputs)}."
            )

    @classmethod
    def option_names(cls) -> list[str]:
        return _keywords(cls.__init__)

    @abstractmethod
    def result(self, recording: Recording) -> T: ...


class Tagging(Job[dict[str, float]]):
    """Each class's best score over the windows, highest first."""

    outputs = ("clip_scores",)

    def __init__(self, runtime: Runtime, *, top: int | None = None) -> None:
        super().__init__(runtime)
        if top is not None and top < 1:
            raise AudiotkError(f"`top` must be at least 1, not {top}.")
        self.top = top
        self.labels = np.array(self.info.labels, object)

    def result(self, recording: Recording) -> dict[str, float]:
        best = np.zeros(len(self.labels), np.float32)
        for window in recording.windows:
            np.maximum(best, window.outputs["clip_scores"], out=best)
        order = np.argsort(-best, kind="stable")[: self.top]
        return dict(zip(self.labels[order].tolist(), best[order].tolist(), strict=True))


class Detecting(Job[list[Event]]):
    """Events in order of onset."""

    outputs: Sequence[str] = ("frame_scores",)

    def __init__(
        self,
        runtime: Runtime,
        *,
        classes: str | Sequence[str] | None = None,
        merge_gap: float | None = None,
        min_duration: float | None = None,
        delay: float | None = None,
        **detector_options: Any,
    ) -> None:
        super().__init__(runtime)
        # The scores are required, but a detector may read any other frame output too.
        self.outputs = frame_output_names(runtime.outputs)
        self.detector = choose_detector(runtime.info, **detector_options)
        kept = None if classes is None else named_classes(classes, self.detector.labels)
        self.editor = EventEditor(kept, merge_gap, min_duration)
        if delay is not None:
            if not delay >= _SHORTEST_DELAY:
                raise AudiotkError(f"A delay must be at least {_SHORTEST_DELAY} s, not {delay}.")
            self.windowing = hurried_windowing(runtime, delay)

    @classmethod
    def option_names(cls) -> list[str]:
        return super().option_names() + _keywords(choose_detector)

    def result(self, recording: Recording) -> list[Event]:
        return self.events_in(recording.timeline())

    def events_in(self, timeline: Iterator[FramePiece]) -> list[Event]:
        blocks = in_blocks(timeline, _SCORES_PER_BLOCK)
        return self.editor.edited(self.detector.events(blocks))

    def as_they_end(self, recording: Recording) -> Generator[list[Event]]:
        """The events of `result`, a few at a time, each once nothing later can change it."""
        yield from ended_events(self.detector, self.editor, recording.timeline())


class FrameOutputs(Job[FramePiece]):
    """The whole timeline at once."""

    outputs: Sequence[str] = ("frame_scores",)

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.outputs = frame_output_names(runtime.outputs)

    def result(self, recording: Recording) -> FramePiece:
        return FramePiece.joined(recording.timeline())


class FrameScores(Job[np.ndarray]):
    """[frames, classes]"""

    outputs = ("frame_scores",)

    def result(self, recording: Recording) -> np.ndarray:
        return np.concatenate([piece.scores for piece in recording.timeline()])


class FrameStream(Job[Iterator[FramePiece]]):
    """The timeline piece by piece. It must be used up before the next recording's is asked for."""

    outputs = ("frame_scores",)

    def result(self, recording: Recording) -> Iterator[FramePiece]:
        return recording.timeline()


class Embedding(Job[np.ndarray]):
    """The mean over the windows."""

    outputs = ("embedding",)

    def result(self, recording: Recording) -> np.ndarray:
        total = np.zeros(1)
        count = 0
        for window in recording.windows:
            total = total + window.outputs["embedding"]
            count += 1
        return np.asarray(total / count, np.float32)


class WindowEmbedding(Job[WindowEmbeddings]):
    """An embedding for each window of `window` seconds. Each starts halfway through the last."""

    outputs = ("embedding",)

    def __init__(self, runtime: Runtime, *, window: float = 1.0) -> None:
        super().__init__(runtime)
        if not _SHORTEST_WINDOW <= window <= _LONGEST_WINDOW:
            raise AudiotkError(
                f"A window lasts from {_SHORTEST_WINDOW} to {_LONGEST_WINDOW} s, not {window}."
            )
        self.window = window
        size = round(window * self.info.sample_rate)
        self.windowing = Windowing(size, overlap=size // 2, grid=1)

    def result(self, recording: Recording) -> WindowEmbeddings:
        windows = list(recording.windows)
        rate = self.info.sample_rate
        return WindowEmbeddings(
            onsets=np.array([window.start for window in windows]) / rate,
            offsets=np.array([window.end for window in windows]) / rate,
            embeddings=np.array([window.outputs["embedding"] for window in windows], np.float32),
        )


def too_few_captions(info: ModelInfo, n_best: int) -> AudiotkError:
    return AudiotkError(
        f"This model's search keeps {info.n_best} best, so it cannot give {n_best}. "
        "`audiotk caption --n-best` and `load(n_best=...)` change the search, if they are "
        "given the run folder or its model.safetensors."
    )


class Captioning(Job[list[Event]]):
    """An event for each window, whose label is its caption; or its `n_best`, best first."""

    def __init__(self, runtime: Runtime, *, n_best: int = 1) -> None:
        self.outputs = ("tokens", "caption_score")
        super().__init__(runtime)
        if not 1 <= n_best <= self.info.n_best:
            raise too_few_captions(self.info, n_best)
        self.n_best = n_best
        if n_best > 1:
            self.outputs = NBest.outputs

    def result(self, recording: Recording) -> list[Event]:
        rate = self.info.sample_rate
        events = []
        for window in recording.windows:
            tokens, scores = (window.outputs[name] for name in self.outputs)
            for text, score in _captions(tokens, scores, self.info)[: self.n_best]:
                events.append(Event(window.start / rate, window.end / rate, text, score))
        return events


class NBest(Job[list[list[tuple[str, float]]]]):
    """For each window, captions and their scores, best first."""

    outputs = ("n_best_tokens", "n_best_scores")

    def result(self, recording: Recording) -> list[list[tuple[str, float]]]:
        windows = []
        for window in recording.windows:
            tokens, scores = (window.outputs[name] for name in self.outputs)
            windows.append(_captions(tokens, scores, self.info))
        return windows


def _captions(tokens: np.ndarray, scores: np.ndarray, info: ModelInfo) -> list[tuple[str, float]]:
    """From one caption's tokens and score, or from several's. An empty place is left out."""
    pairs = zip(np.atleast_2d(tokens).tolist(), np.atleast_1d(scores).tolist(), strict=True)
    captions = [(caption_text(row, info.vocabulary or ()), score) for row, score in pairs]
    best, *others = captions
    return [best, *(caption for caption in others if np.isfinite(caption[1]))]


SCAN_JOBS: dict[str, type[Job]] = {
    "tag": Tagging,
    "detect": Detecting,
    "embed": Embedding,
    "embed_windows": WindowEmbedding,
    "caption": Captioning,
    "frames": FrameScores,
}
WRITING_JOBS = SCAN_JOBS | {"frames": FrameStream}
"""For results that are written as they come."""


def require_task(task: str) -> None:
    if task not in SCAN_JOBS:
        raise unknown("task", task, SCAN_JOBS)


def make_job(jobs: dict[str, type[Job]], task: str, runtime: Runtime, options: ScanOptions) -> Job:
    """Options that are None count as not given."""
    require_task(task)
    given = {name: value for name, value in options.items() if value is not None}
    job_class = jobs[task]
    accepted = job_class.option_names()
    for name in given:
        if name not in accepted:
            raise unknown(f"option of {task}", name, accepted)
    return job_class(runtime, **given)


def _keywords(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
