"""Scanning files into a results file, or onto standard output."""

import logging
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from audiotk.audio.read import SUFFIXES, find_audio, is_path
from audiotk.errors import AudiotkError
from audiotk.files import (
    StrPath,
    digest,
    exclusive,
    writing,
)
from audiotk.inference.cluster import scan_on_cluster
from audiotk.inference.formats import FORMATS
from audiotk.inference.journal import Journal
from audiotk.inference.model import FileResult, Model, Task
from audiotk.inference.sinks import keep_if_edited, plot_sink, remember, result_sink

log = logging.getLogger("audiotk")
_TABLE_TAGS = 5


def write_scan(
    model: Model,
    audio: Any,
    task: Task = "tag",
    *,
    out: StrPath | None = None,
    format: str | None = None,
    plot: StrPath | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[FileResult]:
    """Write each file's result as it comes, and return the files that could not be read.

    A scan into `out` that was interrupted goes on where it stopped. `plot` is a folder for pictures of the
    events, or for one recording a .png file. `scheduler` is the address of a Dask cluster to scan on.
    `options` are those of the task's `Model` method.
    """
    paths: list[StrPath] = [audio] if is_path(audio) else list(audio)
    files = find_audio(paths)
    if not any(Path(file).exists() for file in files):
        raise AudiotkError(f"There are no audio files in {', '.join(map(str, paths))}.")
    if format == "scores":
        task, options = "frames", {key: value for key, value in options.items() if value is not None}
    out = None if out is None else Path(out)
    suffix = "" if out is None else out.suffix.lower()
    if suffix in SUFFIXES or suffix in (".onnx", ".safetensors"):
        raise AudiotkError(f"{out} is named like audio or a model, so results will not be written over it.")
    model.scan([], task, **options)  # a wrong task or option fails here, before anything is written
    named = "jsonl" if suffix == ".json" else suffix[1:]
    format = format or (named if any(named in own for own in FORMATS.values()) else next(iter(FORMATS[task])))
    if (task, format) == ("tag", "table") and options.get("top") is None:
        options["top"] = _TABLE_TAGS
    if format == "table" and model.info.about:
        log.info(model.info.about)

    def scan(chosen: list[str]) -> Generator[FileResult, None, None]:
        if scheduler is None:
            return model.scan(chosen, task, **options)
        return scan_on_cluster(model, chosen, task, options, scheduler)

    failed = []
    with ExitStack() as stack:
        results: Iterable[FileResult]
        if out is None or (out.exists() and not out.is_file() and not out.is_dir()):  # such as a pipe
            results = scan(files)
        else:
            stack.enter_context(writing(out))
            job = digest([model.runtime.fingerprint(), task, options])
            results = stack.enter_context(_resumable(scan, files, task, job, out))
        sinks = [] if plot is None else [plot_sink(paths, files, Path(plot), task)]
        sinks.append(stack.enter_context(result_sink(model, paths, files, task, format, out)))
        if out is not None and sys.stderr.isatty():
            from tqdm import tqdm

            results = tqdm(results, total=len(files), unit="file", leave=False, delay=1)
        for result in results:
            if result.error:
                log.error("Skipped %s", result.error)
                failed.append(result)
            for sink in () if result.error else sinks:
                sink(result)
    return failed


@contextmanager
def _resumable(
    scan: Callable[[list[str]], Generator[FileResult, None, None]], files: list[str], task: Task, job: str, out: Path
) -> Iterator[Iterator[FileResult]]:
    """Every file's result, from the journal or else from the model."""
    hidden = out.absolute().with_name(f".{out.absolute().name}.journal")
    hidden.parent.mkdir(parents=True, exist_ok=True)
    with exclusive(hidden.with_suffix(".lock"), f"Another scan is writing to {out}."):
        # An interrupted scan wrote its last line along with its journal's; a later change is someone's edit.
        if not (hidden.exists() and out.is_file() and abs(out.stat().st_mtime - hidden.stat().st_mtime) < 1):
            keep_if_edited(out)
        journal, finished = Journal(hidden, job, task), False
        if journal.offsets:
            log.info("Resuming: %d files are already done", len(journal.offsets))
        fresh = scan([file for file in files if file not in journal])

        def results() -> Iterator[FileResult]:
            for file in files:
                result = journal.recall(file) if file in journal else next(fresh)
                if file not in journal and not result.error:
                    journal.record(result)
                yield result

        try:
            yield results()
            finished = True
        finally:
            fresh.close()
            journal.close(finished=finished)
        remember(out)
        with suppress(OSError):
            hidden.with_suffix(".lock").unlink()
