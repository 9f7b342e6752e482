"""Where a scan's results go: a stream, a file, or a file for each recording; never over someone's work."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from audiotk.errors import AudiotkError
from audiotk.files import (
    StrPath,
    cache_folder,
    file_digest,
    set_aside,
    write_text,
)
from audiotk.inference.formats import FILE_FOR_EACH, Whole, make_format
from audiotk.inference.model import FileResult, Model, Task

Sink = Callable[[FileResult], object]


@contextmanager
def result_sink(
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


def remember(path: Path) -> None:
    """Note that this content is a scan's own, and so may be replaced by another scan."""
    with suppress(OSError):
        if path.is_file():
            write_text(_mark(path), "")


def keep_if_edited(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not _mark(path).exists():
        set_aside(path)


def _write_one(path: Path, text: str) -> None:
    if not (path.is_file() and path.read_bytes() == text.encode(errors="replace")):
        keep_if_edited(path)
        write_text(path, text)
        remember(path)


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


def plot_sink(paths: list[StrPath], files: list[str], plot: Path, task: Task) -> Sink:
    from audiotk.inference.plots import plot_events

    single = plot.suffix.lower() == ".png"
    if task != "detect" or (single and len(files) > 1):
        raise AudiotkError("`plot` draws detected events, into a folder or, for one recording, a .png file.")
    places = {files[0]: plot} if single else _places(paths, files, plot, ".png")
    return lambda result: plot_events(result.file, result.value, result.duration, places[result.file])
