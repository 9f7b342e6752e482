"""Scanning files into a results file, or onto standard output."""

import logging
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from audiotk.audio.read import find_audio, is_path
from audiotk.errors import AudiotkError
from audiotk.files import StrPath
from audiotk.inference.formats import FORMATS, make_format
from audiotk.inference.model import FileResult, Model, Task

log = logging.getLogger("audiotk")
_TABLE_TAGS = 5


def write_scan(
    model: Model,
    audio: Any,
    task: Task = "tag",
    *,
    out: StrPath | None = None,
    format: str | None = None,
    **options: Any,
) -> list[FileResult]:
    """Write each file's result as it comes. Returns the files that could not be read."""
    paths: Iterable[StrPath] = [audio] if is_path(audio) else audio
    files = find_audio(paths)
    if not files:
        raise AudiotkError(f"There are no audio files in {', '.join(map(str, paths))}.")
    suffix = Path(out or "").suffix[1:].lower()
    format = format or (suffix if suffix in FORMATS[task] else "table")
    if (task, format) == ("tag", "table") and options.get("top") is None:
        options["top"] = _TABLE_TAGS
    layout, failed = make_format(task, format), []
    results = model.scan(files, task, **options)
    with Path(out).open("w", encoding="utf-8") if out else nullcontext(sys.stdout) as stream:
        stream.write(layout.header)
        for result in results:
            if result.error:
                log.error("Skipped %s", result.error)
                failed.append(result)
            else:
                stream.write(layout.text(result))
    return failed
