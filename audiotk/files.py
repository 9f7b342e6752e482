"""Whole-or-nothing writes, content digests and the cache folder."""

import json
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from filelock import FileLock, Timeout

from audiotk.errors import AudiotkError, WriteError

StrPath = str | os.PathLike[str]
_FLUSHING_MODE = "r+b" if os.name == "nt" else "rb"  # Windows flushes only what it may write


def cache_folder(*parts: str) -> Path:
    """A path under `$AUDIOTK_CACHE`, or under the user's cache folder. It may not exist yet.

    A read-only cache serves what it holds, and anything else goes to a private temporary folder.
    """
    root = Path(os.environ.get("AUDIOTK_CACHE") or platformdirs.user_cache_dir("audiotk"))
    path = root.joinpath(*parts)
    if _is_writable(root) or os.access(path, os.R_OK):
        return path
    return _temporary_cache(tempfile.gettempdir()).joinpath(*parts)


def _is_writable(folder: Path) -> bool:
    if not os.access(folder, os.W_OK):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK) and folder.is_dir()


@cache
def _temporary_cache(parent: str) -> Path:
    """The same from run to run, unless someone else has taken its name."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(parent, f"audiotk-{user}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == user and stat.S_ISDIR(status.st_mode):
            return folder
    return Path(tempfile.mkdtemp(prefix="audiotk-", dir=parent))


def cpu_count() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in any error from the system, which often leaves the file out."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(
            f"Could not write {path}: {error.strerror or error}. Mend that, and run this again."
        ) from error


@contextmanager
def replacing(
    path: Path, *, finish: Callable[[Path], object] | None = None, durable: bool = True
) -> Iterator[Path]:
    """A temporary path, for a file or a folder, that becomes `path` only if the block succeeds.

    This is for audiotk's internal files; a user's go through `audiotk.outputs`.

    Args:
        path: Where the result belongs.
        finish: Given the temporary path, it does the renaming in place of this function.
        durable: Wait for the disk first, so that a power cut leaves the old content or the new.
            Files that come by the thousand go without, if they are checked or easily made again.
    """
    partial = path.with_name(f"{_partial_prefix(path)}{uuid.uuid4().hex[:12]}{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if durable:
                flush_to_disk(partial)
            if finish is None:
                partial.replace(path)
            else:
                finish(partial)
        finally:
            _remove(partial)


def flush_to_disk(path: Path) -> None:
    """Wait until a file, or every file in a folder, is on the disk."""
    files = path.rglob("*") if path.is_dir() else [path]
    for file in filter(Path.is_file, files):
        with file.open(_FLUSHING_MODE) as stream:
            os.fsync(stream.fileno())


def _partial_prefix(path: Path) -> str:
    return f".partial-{digest(path.name)[:8]}-"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def remove_partials(*folders: Path) -> None:
    """Clear away what killed writers left. The caller holds a lock on these folders."""
    for folder in folders:
        for leftover in folder.glob(".partial-*"):
            _remove(leftover)


@contextmanager
def making(path: Path) -> Iterator[None]:
    """Wait to be the only process that makes `path`, and clear away what a killed one left."""
    lock = FileLock(f"{path}.lock")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        held = lock.acquire()
    with held:
        for leftover in path.parent.glob(f"{_partial_prefix(path)}*"):
            _remove(leftover)
        yield


def write_bytes(path: Path, content: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def digest(value: Any) -> str:
    """A short stable name for anything that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def file_digest(path: Path) -> str:
    """A digest of a file's or a folder's content, read again only when it has been touched."""
    if path.is_dir():
        visible = [child for child in path.iterdir() if not child.name.startswith(".")]
        return digest({child.name: file_digest(child) for child in visible})
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _content_digest(path, version)


@lru_cache(maxsize=1 << 17)
def _content_digest(path: Path, version: tuple[int, ...]) -> str:
    """`version` serves only as a key of the cache."""
    state = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            state.update(block)
    return state.hexdigest()


def cached_file(path: Path, make: Callable[[Path], object]) -> Path:
    """Return `path`, after making it if it is missing or no longer has its recorded digest.

    Args:
        path: The file.
        make: Writes the file at the path that it is given. One process calls it at a time.
    """
    record = path.with_suffix(".digest")

    def is_intact() -> bool:
        if not path.exists() or not record.exists():
            return False
        return record.read_bytes() == file_digest(path).encode()

    if is_intact():  # checked before the lock too, so that a read-only cache serves
        return path
    with making(path):
        if not is_intact():
            path.unlink(missing_ok=True)
            make(path)
            write_text(record, file_digest(path))
    return path


@contextmanager
def exclusive(lock_file: Path, message: str) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends; or fail now with `message`."""
    with writing(lock_file.parent):
        try:
            held = FileLock(lock_file).acquire(blocking=False)
        except Timeout:
            raise AudiotkError(message) from None
    with held:
        yield
