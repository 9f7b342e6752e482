"""A finished model, as `audiotk.load` returns it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from audiotk.audio.read import Audio, AudioStream, find_audio, is_path
from audiotk.audio.windows import Windowing
from audiotk.data.clips import Event
from audiotk.errors import AudioError, AudiotkError, unknown
from audiotk.inference.events import EventFinder, stitch
from audiotk.inference.pipeline import Heard, listen
from audiotk.inference.runtime import Runtime

Task = Literal["tag", "detect", "embed"]
_OVERLAP_SECONDS = 2.0


@dataclass(frozen=True)
class FileResult:
    """One file of a scan: its `value` and `duration` in seconds, or the `error` that stopped it."""

    file: str
    value: Any = None
    duration: float = 0.0
    error: str | None = None


class _Job(NamedTuple):
    output: str
    reduce: Callable[["_Recording"], Any]


class _Recording(NamedTuple):
    """`windows` pairs each with the job's output. Once they have all gone by, `stream` knows the length."""

    windows: Iterator[tuple[Heard, np.ndarray]]
    stream: AudioStream


class Model:
    """Methods take a path, or an array with its `sample_rate`. Recordings may be of any length."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.info = runtime.info
        self.labels = self.info.labels or []

    def tag(self, audio: Audio, sample_rate: int | None = None, *, top: int | None = None) -> dict[str, float]:
        """Scores by label, highest first. A long recording's score is the best over its windows."""
        return self._one(audio, sample_rate, self._job("tag", top=top))

    def detect(self, audio: Audio, sample_rate: int | None = None, **options: Any) -> list[Event]:
        """Timed events in order of onset. The option `threshold` replaces the model's own for every class."""
        return self._one(audio, sample_rate, self._job("detect", **options))

    def embed(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """The clip embedding; for a long recording, the mean over its windows."""
        return self._one(audio, sample_rate, self._job("embed"))

    def frame_scores(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """[frames, classes]. Frame i starts at `i * info.frame_step` seconds."""
        job = _Job("frame_scores", lambda recording: np.concatenate(list(self._timeline(recording))))
        return self._one(audio, sample_rate, job)

    def scan(self, paths: Any, task: Task = "tag", **options: Any) -> Iterator[FileResult]:
        """`task` on files and folders, much faster than file by file. A bad file gives a result with `error`."""
        job = self._job(task, **options)
        files = find_audio([paths] if is_path(paths) else paths)
        recordings = self._recordings(files, None, job)

        def results() -> Iterator[FileResult]:
            for file, recording in zip(files, recordings, strict=True):
                try:
                    yield FileResult(file, job.reduce(recording), recording.stream.seconds)
                except AudioError as error:
                    yield FileResult(file, error=str(error))

        return results()

    def _one(self, audio: Audio, sample_rate: int | None, job: _Job) -> Any:
        (value,) = map(job.reduce, self._recordings([audio], sample_rate, job))
        return value

    def _recordings(self, sources: Iterable[Audio], source_rate: int | None, job: _Job) -> Iterator[_Recording]:
        if job.output not in self.runtime.outputs:
            raise AudiotkError(
                f"This {self.info.task} model has no {job.output.replace('_', ' ')}; "
                f"its outputs are {', '.join(self.runtime.outputs)}."
            )
        rate = self.info.sample_rate
        size = round(self.info.clip_seconds * rate)
        windowing = Windowing(size, min(round(_OVERLAP_SECONDS * rate), size // 4), self.info.frame_hop)
        streams, again = itertools.tee(AudioStream(source, rate, source_rate) for source in sources)
        return (
            _Recording(((window, window.outputs[job.output]) for window in heard), next(again))
            for heard in listen(self.runtime, map(windowing.cut, streams), [job.output])
        )

    def _job(self, task: str, **options: Any) -> _Job:
        jobs: dict[str, Callable[..., _Job]] = {
            "tag": self._tag_job,
            "detect": self._detect_job,
            "embed": lambda: _Job("embedding", _mean),
        }
        if task not in jobs:
            raise unknown("task", task, jobs)
        return jobs[task](**options)

    def _tag_job(self, *, top: int | None = None) -> _Job:
        if top is not None and top < 1:
            raise AudiotkError(f"`top` must be at least 1, not {top}.")
        return _Job("clip_scores", partial(self._best_scores, top=top))

    def _best_scores(self, recording: _Recording, top: int | None) -> dict[str, float]:
        best = np.zeros(len(self.labels), np.float32)
        for _, scores in recording.windows:
            np.maximum(best, scores, out=best)
        order = np.argsort(-best, kind="stable")[:top]
        return dict(zip((self.labels[index] for index in order), best[order].tolist(), strict=True))

    def _detect_job(self, *, threshold: float | None = None) -> _Job:
        if threshold is not None and not 0 < threshold <= 1:
            raise AudiotkError(f"`threshold` must be above 0 and at most 1, not {threshold}.")
        classes = len(self.labels)
        thresholds = [threshold] * classes if threshold else self.info.thresholds or [0.5] * classes

        def events(recording: _Recording) -> list[Event]:
            finder = EventFinder(self.labels, thresholds, self.info.smoothing or [1] * classes)
            for piece in self._timeline(recording):
                finder.add(piece)
            return finder.events(self.info.frame_step, recording.stream.seconds)

        return _Job("frame_scores", events)

    def _timeline(self, recording: _Recording) -> Iterator[np.ndarray]:
        return stitch((window.start // self.info.frame_hop, scores) for window, scores in recording.windows)


def _mean(recording: _Recording) -> np.ndarray:
    total, count = np.float64(0), 0
    for _, embedding in recording.windows:
        total, count = total + embedding, count + 1
    return np.asarray(total / count, np.float32)
