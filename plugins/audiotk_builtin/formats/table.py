"""Results for a person to read."""

import logging
from collections.abc import Iterable
from typing import IO

from audiotk import Event, FileResult, Format, Scan
from audiotk.errors import printable
from audiotk_builtin.formats.captions import has_rivals, has_several_windows

log = logging.getLogger("audiotk")


class Table(Format):
    """Each file's name, with its results below it."""

    tasks = ("tag", "detect", "caption")
    suffixes = (".txt",)
    default_top = 5
    writes_clock = True

    def write(self, results: Iterable[FileResult], stream: IO, scan: Scan) -> None:
        if scan.info.about:
            log.info("%s", scan.info.about)
        is_continued = False
        for result in results:
            if not is_continued:
                stream.write(f"{printable(result.file)}\n")
            if scan.task == "tag":
                lines = [f"{score:.3f}  {label}" for label, score in result.value.items()]
            elif scan.task == "detect":
                lines = [_event_line(event, result.file, scan) for event in result.value]
                if not lines and not is_continued:
                    lines = ["no events"]
            else:
                lines = _caption_lines(result.value)
            stream.writelines(f"  {printable(line)}\n" for line in lines)
            is_continued = result.is_partial


def _event_line(event: Event, file: str, scan: Scan) -> str:
    line = f"{_span(event)}  {event.score:.2f}  {event.label}"
    clock = scan.clock(file, event.onset)
    return f"{clock}{line}"


def _caption_lines(captions: list[Event]) -> list[str]:
    columns = [[caption.label for caption in captions]]
    if has_rivals(captions):
        columns.insert(0, [f"{caption.score:7.3f}" for caption in captions])
    if has_several_windows(captions):
        columns.insert(0, [_span(caption) for caption in captions])
    return ["  ".join(cells) for cells in zip(*columns, strict=True)]


def _span(event: Event) -> str:
    return f"{event.onset:9.2f} {event.offset:9.2f}"
