"""A scan whose files are shared out over a Dask cluster."""

import logging
from collections.abc import Generator
from concurrent.futures import Executor
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from audiotk.errors import AudioError, AudiotkError
from audiotk.files import file_digest
from audiotk.inference.jobs import WRITING_JOBS, ScanOptions, make_job
from audiotk.inference.model import Model
from audiotk.inference.results import FileResult, ScanTask
from audiotk.inference.runtime import Device
from audiotk.inference.session import open_session
from audiotk.scanning.timelines import DetectingForPlots
from audiotk.workers import executor

log = logging.getLogger("audiotk")
_MOST_FILES_A_SHARE = 16
_LEAST_SHARES = 64
_SHARES_AHEAD = 512


class _ModelFile(NamedTuple):
    path: Path
    device: Device
    digest: str


def scan_on_cluster(
    model: Model,
    task: ScanTask,
    options: ScanOptions,
    scheduler: str,
    files: list[str],
    *,
    plots: bool = False,
) -> Generator[FileResult]:
    """Results in order. Workers open the model and the audio by their absolute paths."""
    if model.runtime.path is None:
        raise AudiotkError("A cluster scan needs an ONNX model. Export this one first.")
    model_file = _ModelFile(model.runtime.path.resolve(), model.device, model.runtime.fingerprint())
    paths = [str(Path(file).absolute()) for file in files]
    size = max(min(_MOST_FILES_A_SHARE, len(files) // _LEAST_SHARES), 1)
    shares = (paths[start : start + size] for start in range(0, len(paths), size))
    scan_share = partial(_scan_share, model_file, task, options, plots)
    names = iter(files)
    with executor(0, scheduler) as pool:
        # Dask's and loky's own `map` submit everything at once.
        for results in Executor.map(pool, scan_share, shares, buffersize=_SHARES_AHEAD):
            for result in results:
                yield _as_named(result, next(names))


def _as_named(result: FileResult, file: str) -> FileResult:
    """The result under the name that the user gave. What a worker logs does not reach the user."""
    for start, end in result.damaged:
        log.warning(
            "%s is damaged from %.2f to %.2f s, which is read as silence.", file, start, end
        )
    error = result.error and result.error.replace(result.file, file, 1)
    return replace(result, file=file, error=error)


@lru_cache(maxsize=1)
def _opened(model: _ModelFile) -> Model:
    if not model.path.is_file() or file_digest(model.path) != model.digest:
        raise AudiotkError(
            f"A worker does not see the model {model.path}. "
            "Put it in a folder that all the workers share."
        )
    return Model(open_session(model.path, model.device))


def _scan_share(
    model_file: _ModelFile, task: ScanTask, options: ScanOptions, plots: bool, files: list[str]
) -> list[FileResult]:
    model = _opened(model_file)
    job = make_job(WRITING_JOBS, task, model.runtime, options)
    if plots:
        job = DetectingForPlots(job)
    results = []
    for result in model.run_files(job, files):
        if task == "frames" and not result.error:  # a stream of pieces cannot be sent
            try:
                result = replace(result, value=list(result.value))
            except AudioError as error:
                result = FileResult(result.file, error=str(error))
        results.append(result)
    return results
