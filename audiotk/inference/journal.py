"""What an unfinished scan has done so far, so that the same command can go on from there."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from audiotk.data.clips import Event
from audiotk.inference.model import FileResult


def _version(file: str) -> list[int] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns]


class Journal:
    """One JSON line a file, after a line that names the job. Another job's lines are dropped, as is a torn one."""

    def __init__(self, path: Path, job: str, task: str) -> None:
        self.path, self.task = path, task
        self.file = path.open("a+b")
        self.file.seek(0)
        self.offsets: dict[str, int] = {}
        header = f"{job}\n".encode()
        end = len(header) if self.file.readline() == header else 0
        for line in self.file if end else ():
            try:
                record = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:
                break
            if record["version"] == _version(record["file"]):
                self.offsets[record["file"]] = end
            end += len(line)
        self.file.truncate(end)
        self._append(b"" if end else header)

    def __contains__(self, file: str) -> bool:
        return file in self.offsets

    def recall(self, file: str) -> FileResult:
        self.file.seek(self.offsets[file])
        record = json.loads(self.file.readline())
        value: Any = record["value"]
        if self.task in ("embed", "frames"):
            value = np.array(value, np.float32)
        elif isinstance(value, list):
            value = [Event(*event) for event in value]
        return FileResult(file, value, record["duration"])

    def record(self, result: FileResult) -> None:
        record = {"file": result.file, "version": _version(result.file), "duration": result.duration}
        self._append(json.dumps(record | {"value": result.value}, default=np.ndarray.tolist).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        self.file.seek(0, os.SEEK_END)
        self.file.write(line)
        self.file.flush()

    def close(self, *, finished: bool) -> None:
        self.file.close()
        if finished:
            self.path.unlink()
