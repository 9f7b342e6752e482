"""Whole-or-nothing writes, content digests and the cache folder."""

import json
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from filelock import FileLock, Timeout

from audiotk.errors import AudiotkError

StrPath = str | os.PathLike[str]


def cache_folder(*parts: str) -> Path:
    """A folder under `$AUDIOTK_CACHE`, or under the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("AUDIOTK_CACHE") or platformdirs.user_cache_dir("audiotk"), *parts)


def cpu_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, for a file or a folder, that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def digest(value: Any) -> str:
    """A short stable name for anything that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def file_digest(path: Path) -> str:
    """A digest of a file's or a folder's content, read again only when it has been touched."""
    if path.is_dir():
        return digest({file.name: file_digest(file) for file in path.iterdir() if not file.name.startswith(".")})
    status = path.stat()
    return _content_digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1 << 17)
def _content_digest(path: Path, *_version: int) -> str:
    state = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            state.update(block)
    return state.hexdigest()


def cached_file(path: Path, make: Callable[[Path], object]) -> Path:
    """`path`, made by one process at a time if it is missing or no longer has its recorded digest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    record = path.with_suffix(".digest")
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and record.exists() and record.read_bytes() == file_digest(path).encode()):
            make(path)
            write_text(record, file_digest(path))
    return path


@contextmanager
def exclusive(lock_file: Path, message: str) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends; or fail at once with `message`."""
    try:
        held = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise AudiotkError(message) from None
    with held:
        yield


def set_aside(path: Path) -> None:
    """Move a file that may hold someone's work out of the way of a new one."""
    if path.is_file():
        kept = path.replace(path.with_name(f"{path.name}.{file_digest(path)[:8]}.bak"))
        logging.getLogger("audiotk").warning("The earlier %s is now %s", path, kept.name)
