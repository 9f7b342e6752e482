"""Where a scan's results go: a stream, one file, or a file for each recording."""

import logging
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO

from audiotk.errors import AudioError, AudiotkError
from audiotk.files import StrPath, writing
from audiotk.inference.results import FileResult
from audiotk.outputs import deliver, is_stream, pending_path, set_aside
from audiotk.scanning.format import Format, Scan
from audiotk.scanning.journal import Journal, journal_for
from audiotk.scanning.places import RecordingFiles, mirrored
from audiotk.scanning.scanner import Scanner

log = logging.getLogger("audiotk")


class Destination(ABC):
    def __init__(self, format: Format) -> None:
        self.format = format

    @abstractmethod
    def paths(self) -> list[Path]:
        """The files that it will write."""

    @abstractmethod
    def write(self, scanner: Scanner, scan: Scan, fingerprint: str) -> None:
        """Run the scanner and write its results, resuming a scan of the same `fingerprint`."""

    def for_live_sound(self) -> Destination:
        """The same place, for the partial results of one pipe."""
        if not self.paths():
            return self
        return LiveFile(self.format, self.paths()[0])

    def _open(self, path: Path) -> IO:
        if self.format.is_binary:
            return path.open("wb")
        return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


class Stream(Destination):
    """Standard output; or a pipe or a device at `path`."""

    def __init__(self, format: Format, path: Path | None) -> None:
        super().__init__(format)
        self.path = path

    def paths(self) -> list[Path]:
        return []

    def write(self, scanner: Scanner, scan: Scan, fingerprint: str) -> None:
        opened = nullcontext(sys.stdout) if self.path is None else self._open(self.path)
        with opened as stream, closing(scanner.results(scanner.files)) as results:
            try:
                self.format.write(_successes(results, stream), stream, scan)
            except AudioError as error:  # frame scores are written while their one file is read
                scanner.fail(scanner.files[0], str(error))


class OneFile(Destination):
    """An earlier result stays until the new one is whole, and is kept if that lacks a recording."""

    def __init__(self, format: Format, path: Path) -> None:
        super().__init__(format)
        self.path = path

    def paths(self) -> list[Path]:
        return [self.path]

    def write(self, scanner: Scanner, scan: Scan, fingerprint: str) -> None:
        pending = pending_path(self.path)
        with journal_for(self.path, fingerprint, scan.task, scanner.files) as journal:
            with closing(_resumed(scanner, journal)) as results, self._open(pending) as stream:
                self.format.write(_successes(results, stream), stream, scan)
            if scanner.succeeded_files():
                deliver(self.path, keep_earlier=bool(scanner.failed))
            else:
                pending.unlink()


class LiveFile(OneFile):
    """The sound will not come again, so no earlier result is lost, and nor is an unfinished one."""

    def write(self, scanner: Scanner, scan: Scan, fingerprint: str) -> None:
        pending = pending_path(self.path)
        has_results = False

        def noted(results: Iterable[FileResult]) -> Iterator[FileResult]:
            nonlocal has_results
            for result in results:
                has_results = True
                yield result

        with journal_for(self.path, fingerprint, scan.task, []):  # only for its lock
            set_aside(pending)
            with closing(scanner.results(scanner.files)) as results, self._open(pending) as stream:
                self.format.write(noted(_successes(results, stream)), stream, scan)
            if has_results:
                deliver(self.path, keep_earlier=True)
            else:
                pending.unlink()


class FileForEach(Destination):
    """A file of results for each recording.

    Args:
        format: What each file holds.
        out: The folder above the files; or for a single recording, it may be the file itself.
        places: By recording, the path of its results.
    """

    def __init__(self, format: Format, out: Path, places: dict[str, Path]) -> None:
        super().__init__(format)
        self.out = out
        self.outputs = RecordingFiles(places)

    def paths(self) -> list[Path]:
        return list(self.outputs.places.values())

    def write(self, scanner: Scanner, scan: Scan, fingerprint: str) -> None:
        out_is_a_folder = self.paths() != [self.out]
        if out_is_a_folder:
            with writing(self.out):
                self.out.mkdir(parents=True, exist_ok=True)
        with journal_for(self.out, fingerprint, scan.task, scanner.files) as journal:
            written = [file for file in scanner.files if self.outputs.has(file)]
            to_do = _left_to_do(scanner, journal, written)
            with closing(scanner.results(to_do)) as results:
                for result in results:
                    if result.error:
                        continue
                    is_written = self._write_one(result, scanner, scan)
                    if is_written:  # its file holds the value, so the journal need not
                        journal.record(replace(result, value=None))
            self.outputs.finish(scanner.succeeded_files())

    def _write_one(self, result: FileResult, scanner: Scanner, scan: Scan) -> bool:
        """Frame scores are written while their file is read, so that may yet fail."""
        try:
            with self.outputs.writing(result.file) as path, self._open(path) as stream:
                self.format.write([result], stream, scan)
        except AudioError as error:
            scanner.fail(result.file, str(error))
            return False
        return True


def choose_destination(
    format: Format, given: list[StrPath], files: list[str], out: StrPath | None
) -> Destination:
    """`given` are the files and folders that the user named, and `files` the recordings in them."""
    needs_folder = format.holds_one_recording and len(files) > 1
    if out is None and format.is_binary:
        raise AudiotkError("This format is not text, so it needs `out`.")
    if out is None or is_stream(Path(out)):
        if needs_folder:
            raise AudiotkError(
                "This format is one file for each recording: give a folder as `out`."
            )
        return Stream(format, None if out is None else Path(out))
    path = Path(out)
    if format.recording_suffix is not None and (needs_folder or _names_a_folder(out)):
        return FileForEach(format, path, mirrored(given, files, path, format.recording_suffix))
    if format.holds_one_recording:
        return FileForEach(format, path, {files[0]: path})
    return OneFile(format, path)


def _names_a_folder(out: StrPath) -> bool:
    path = Path(out)
    if path.exists():
        return path.is_dir()
    return os.fspath(out).endswith(("/", os.sep)) or not path.suffix


def _left_to_do(scanner: Scanner, journal: Journal, resumable: Iterable[str]) -> list[str]:
    """The scan's files, less those of `resumable` that an interrupted scan finished."""
    done = {file for file in resumable if file in journal and not scanner.lacks_picture(file)}
    if done:
        log.info("Resuming: %d files are already done", len(done))
    return [file for file in scanner.files if file not in done]


def _resumed(scanner: Scanner, journal: Journal) -> Generator[FileResult]:
    """Every file's result in order, from the journal or else from the model."""
    to_do = _left_to_do(scanner, journal, scanner.files)
    needs_model = set(to_do)
    with closing(scanner.results(to_do)) as fresh:
        for file in scanner.files:
            if file not in needs_model:
                yield journal.recall(file)
                continue
            result = next(fresh)
            if not result.error:
                journal.record(result)
            yield result


def _successes(results: Iterable[FileResult], stream: IO) -> Iterator[FileResult]:
    """What the format wrote for each is flushed before the next is waited for."""
    stream.flush()
    for result in results:
        if not result.error:
            yield result
            stream.flush()
