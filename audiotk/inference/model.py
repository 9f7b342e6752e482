"""A finished model, as `audiotk.load` returns it."""

import os
from collections.abc import Generator, Iterable, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from audiotk import registry
from audiotk.audio.arrays import arriving_blocks
from audiotk.audio.read import Audio, AudioStream, Live, find_recordings
from audiotk.data.clips import Event
from audiotk.detection.frames import FramePiece
from audiotk.errors import AudioError
from audiotk.files import StrPath
from audiotk.inference import jobs
from audiotk.inference.detecting import Thresholds
from audiotk.inference.jobs import Job, ScanOptions
from audiotk.inference.recording import run_live, run_recordings
from audiotk.inference.results import Caption, FileResult, ScanTask, WindowEmbeddings
from audiotk.inference.runtime import Device, Runtime


class Model:
    """Each method takes `audio` of any length: a path, or an array with its `sample_rate` in hertz.

    Arrays may be floats or PCM integers, with channels on either axis.

    Attributes:
        info: The model's description.
        labels: Its classes, in the order of its scores.
    """

    def __init__(self, runtime: Runtime, device: Device = "auto") -> None:
        self.runtime = runtime
        self.device = device
        """What was asked for, which is asked of a cluster's workers in turn."""
        self.info = runtime.info
        self.labels = self.info.labels or []

    def tag(
        self, audio: Audio, sample_rate: int | None = None, *, top: int | None = None
    ) -> dict[str, float]:
        """Scores by label, highest first. A long recording's score is the best over its windows.

        Args:
            audio: A path or an array.
            sample_rate: An array's, in hertz.
            top: Keep only so many.
        """
        return self._run_one(jobs.Tagging(self.runtime, top=top), audio, sample_rate)

    def detect(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        threshold: Thresholds | None = None,
        precision_target: float | None = None,
        false_alarms_per_hour: float | None = None,
        detector: registry.Spec | None = None,
        classes: str | Sequence[str] | None = None,
        merge_gap: float | None = None,
        min_duration: float | None = None,
        delay: float | None = None,
    ) -> list[Event]:
        """Timed events in order of onset. At most one option may move all the thresholds.

        Args:
            audio: A path or an array.
            sample_rate: An array's, in hertz.
            threshold: Between 0 and 1: one for all the classes, or a mapping from some labels.
            precision_target: Use the thresholds that gave this precision on held-out clips.
            false_alarms_per_hour: Use those that gave at most this rate there, for each class.
            detector: An installed detector to use, unfitted, in place of the model's own.
            classes: The labels to keep.
            merge_gap: Events of one class that are at most so many seconds apart become one.
            min_duration: After that, events shorter than so many seconds are dropped.
            delay: Cut the windows as `detect_stream` does with this delay, in seconds.
        """
        job = jobs.Detecting(
            self.runtime,
            detector=detector,
            classes=classes,
            merge_gap=merge_gap,
            min_duration=min_duration,
            threshold=threshold,
            precision_target=precision_target,
            false_alarms_per_hour=false_alarms_per_hour,
            delay=delay,
        )
        return self._run_one(job, audio, sample_rate)

    def detect_stream(
        self,
        blocks: Iterable[ArrayLike],
        sample_rate: int,
        *,
        delay: float | None = None,
        threshold: Thresholds | None = None,
        precision_target: float | None = None,
        false_alarms_per_hour: float | None = None,
        detector: registry.Spec | None = None,
        classes: str | Sequence[str] | None = None,
        merge_gap: float | None = None,
        min_duration: float | None = None,
    ) -> Generator[Event]:
        """The events that `detect` finds in the whole sound, each soon after it has ended.

        Those that are still open come when the blocks end. The other options are `detect`'s.

        Args:
            blocks: Consecutive arrays of any lengths, [samples] or [samples, channels]. They are
                taken as they are needed, on the caller's thread.
            sample_rate: Theirs, in hertz.
            delay: The most seconds that sound may wait for its window; by default, nearly the
                window's length. A shorter one runs the model more often, with less of what follows.
        """
        job = jobs.Detecting(
            self.runtime,
            delay=delay,
            threshold=threshold,
            precision_target=precision_target,
            false_alarms_per_hour=false_alarms_per_hour,
            detector=detector,
            classes=classes,
            merge_gap=merge_gap,
            min_duration=min_duration,
        )
        live = Live("The stream", arriving_blocks(blocks, int(sample_rate)))
        stream = AudioStream(live, self.info.sample_rate)
        recording = run_live(self.runtime, stream, job.outputs, job.windowing)
        return (event for events in job.as_they_end(recording) for event in events)

    def embed(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """The clip embedding [width]; for a long recording, the mean over its windows."""
        return self._run_one(jobs.Embedding(self.runtime), audio, sample_rate)

    def embed_windows(
        self, audio: Audio, sample_rate: int | None = None, *, window: float = 1.0
    ) -> WindowEmbeddings:
        """An embedding for each window. Each window starts halfway through the one before.

        Args:
            audio: A path or an array.
            sample_rate: An array's, in hertz.
            window: A window's length, in seconds. A shorter recording is one window.
        """
        return self._run_one(jobs.WindowEmbedding(self.runtime, window=window), audio, sample_rate)

    def caption(self, audio: Audio, sample_rate: int | None = None) -> Caption:
        """A description in words; for a long recording, one for each window."""
        return Caption.of(self._run_one(jobs.Captioning(self.runtime), audio, sample_rate))

    def n_best(self, audio: Audio, sample_rate: int | None = None) -> list[list[tuple[str, float]]]:
        """Each window's captions and scores, best first. The search needs `n_best` above 1."""
        return self._run_one(jobs.NBest(self.runtime), audio, sample_rate)

    def frame_scores(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """[frames, classes]. Frame i starts at `i * info.frame_step` seconds."""
        return self._run_one(jobs.FrameScores(self.runtime), audio, sample_rate)

    def frame_outputs(self, audio: Audio, sample_rate: int | None = None) -> FramePiece:
        """All that the model gives for each frame, as a detector sees it."""
        return self._run_one(jobs.FrameOutputs(self.runtime), audio, sample_rate)

    def scan(
        self,
        paths: StrPath | Iterable[StrPath],
        task: ScanTask = "tag",
        **options: Unpack[ScanOptions],
    ) -> Generator[FileResult]:
        """One result for each recording, much faster than file by file.

        A file that cannot be read gives a result with an `error`.

        Args:
            paths: Files and folders.
            task: `tag`, `detect`, `embed`, `embed_windows`, `caption` or `frames`.
            options: Those of the task's own method.
        """
        job = jobs.make_job(jobs.SCAN_JOBS, task, self.runtime, options)
        found = find_recordings([paths] if isinstance(paths, str | os.PathLike) else paths)

        def results() -> Generator[FileResult]:
            yield from self.run_files(job, [os.fspath(file) for file in found.files])
            for path, reason in found.unread.items():
                yield FileResult(os.fspath(path), error=f"{path}: {reason}")

        return results()

    def run_files[T](self, job: Job[T], files: list[str]) -> Generator[FileResult[T]]:
        """Each file's result, in order. One that cannot be read has an `error`."""
        recordings = run_recordings(self.runtime, files, None, job.outputs, job.windowing)
        for file, recording in zip(files, recordings, strict=True):
            try:
                value = job.result(recording)
            except AudioError as error:
                yield FileResult(file, error=str(error))
            else:
                stream = recording.stream
                yield FileResult(file, value, stream.seconds, damaged=tuple(stream.damaged))

    def _run_one[T](self, job: Job[T], audio: Audio, sample_rate: int | None) -> T:
        recordings = run_recordings(self.runtime, [audio], sample_rate, job.outputs, job.windowing)
        results = [job.result(recording) for recording in recordings]
        return results[0]
