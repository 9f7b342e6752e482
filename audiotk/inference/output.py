"""Scanning files into a results file, or onto standard output."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from audiotk.audio.read import SUFFIXES, find_audio, is_path
from audiotk.errors import AudiotkError
from audiotk.files import (
    StrPath,
    cache_folder,
    digest,
    exclusive,
    file_digest,
    set_aside,
    write_text,
    writing,
)
from audiotk.inference.cluster import scan_on_cluster
from audiotk.inference.formats import FILE_FOR_EACH, FORMATS, Whole, make_format
from audiotk.inference.journal import Journal
from audiotk.inference.model import FileResult, Model, Task

log = logging.getLogger("audiotk")
Sink = Callable[[FileResult], object]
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
        sinks = [] if plot is None else [_plotter(paths, files, Path(plot), task)]
        sinks.append(stack.enter_context(_sink(model, paths, files, task, format, out)))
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
            _keep_if_edited(out)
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
        _remember(out)
        with suppress(OSError):
            hidden.with_suffix(".lock").unlink()


@contextmanager
def _sink(
    model: Model, paths: list[StrPath], files: list[str], task: Task, format: str, out: Path | None
) -> Iterator[Sink]:
    layout = make_format(task, format, model.info)
    if isinstance(layout, Whole):
        if out is None and task == "embed":
            raise AudiotkError(f"The format {format} needs `out`.")
        kept: list[FileResult] = []
        yield kept.append
        if out is None:
            sys.stdout.write(layout.content(kept).decode())
        else:
            out.write_bytes(layout.content(kept))
        return
    if format in FILE_FOR_EACH and (len(files) > 1 or (out is not None and (out.is_dir() or not out.suffix))):
        if out is None:
            raise AudiotkError(f"The format {format} is one file for each recording: give a folder as `out`.")
        places = _places(paths, files, out, FILE_FOR_EACH[format])
        yield lambda result: _write_one(places[result.file], layout.text(result))
        return
    with ExitStack() as stack:
        stream = sys.stdout
        if out is not None:
            stream = stack.enter_context(out.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
        stream.write(layout.header)
        yield lambda result: (stream.write(layout.text(result)), stream.flush())


def _mark(path: Path) -> Path:
    return cache_folder("written", file_digest(path))


def _remember(path: Path) -> None:
    """Note that this content is a scan's own, and so may be replaced by another scan."""
    with suppress(OSError):
        if path.is_file():
            write_text(_mark(path), "")


def _keep_if_edited(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not _mark(path).exists():
        set_aside(path)


def _write_one(path: Path, text: str) -> None:
    if not (path.is_file() and path.read_bytes() == text.encode(errors="replace")):
        _keep_if_edited(path)
        write_text(path, text)
        _remember(path)


def _places(given: list[StrPath], files: list[str], folder: Path, suffix: str) -> dict[str, Path]:
    """A path for each file that mirrors, under `folder`, those of the folders that were `given`.

    If the recordings are themselves under `folder`, it lies beside each. `a.wav` beside `a.mp3` keeps its suffix.
    """
    inside, *tops = (Path(os.path.normpath(Path(path).absolute())) for path in (folder, *given))
    paths = [Path(os.path.normpath(Path(file).absolute())) for file in files]
    root = (
        inside if all(top.is_relative_to(inside) for top in tops) else os.path.commonpath([top.parent for top in tops])
    )
    stems = Counter(path.with_suffix("") for path in paths)
    named = (path if stems[path.with_suffix("")] > 1 else path.with_suffix("") for path in paths)
    return {file: folder / f"{path.relative_to(root)}{suffix}" for file, path in zip(files, named, strict=True)}


def _plotter(paths: list[StrPath], files: list[str], plot: Path, task: Task) -> Sink:
    from audiotk.inference.plots import plot_events

    single = plot.suffix.lower() == ".png"
    if task != "detect" or (single and len(files) > 1):
        raise AudiotkError("`plot` draws detected events, into a folder or, for one recording, a .png file.")
    places = {files[0]: plot} if single else _places(paths, files, plot, ".png")
    return lambda result: plot_events(result.file, result.value, result.duration, places[result.file])
