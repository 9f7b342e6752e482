"""A scan under way: its results in order, its failures, its pictures and its progress."""

import logging
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace

from audiotk.inference.results import FileResult
from audiotk.scanning.pictures import Pictures

log = logging.getLogger("audiotk")
ScanFiles = Callable[[list[str]], Generator[FileResult]]


class Scanner:
    """Runs a model over files, and keeps the list of those that fail.

    Args:
        scan_files: Gives each file's result, in order.
        files: All the recordings of the scan.
        pictures: Where each file is drawn, if anywhere. `scan_files` then gives `Detection`s.
        shows_progress: Draw a bar, if standard error is a terminal.
    """

    def __init__(
        self,
        scan_files: ScanFiles,
        files: list[str],
        pictures: Pictures | None,
        *,
        shows_progress: bool,
    ) -> None:
        self.scan_files = scan_files
        self.files = files
        self.pictures = pictures
        self.shows_progress = shows_progress and sys.stderr.isatty()
        self.failed: list[FileResult] = []

    def results(self, files: list[str]) -> Generator[FileResult]:
        """One for each file, those with an `error` too."""
        with closing(self.scan_files(files)) as results:
            for result in self._with_progress(results, len(files)):
                if result.error:
                    self.fail(result.file, result.error)
                elif self.pictures:
                    self.pictures.draw(result.file, result.value)
                    result = replace(result, value=result.value.events)
                yield result

    def fail(self, file: str, error: str) -> None:
        log.error("Skipped %s", error)
        self.failed.append(FileResult(file, error=error))

    def succeeded_files(self) -> list[str]:
        """Those that have not failed, which includes any that an interrupted scan finished."""
        failed = {result.file for result in self.failed}
        return [file for file in self.files if file not in failed]

    def lacks_picture(self, file: str) -> bool:
        return self.pictures is not None and not self.pictures.has(file)

    def _with_progress(self, results: Iterator[FileResult], count: int) -> Iterator[FileResult]:
        if not self.shows_progress:
            return results
        from tqdm import tqdm

        return iter(tqdm(results, total=count, unit="file", leave=False, delay=1))
