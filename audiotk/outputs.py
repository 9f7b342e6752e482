"""The one rule for every file written for a user: nothing that cannot be made again is lost.

1. The path is checked before any work, and before anything is moved.
2. The new file is written under another name, and takes the path only when it is whole.
3. What stood there is renamed to `.bak`, unless it is a result that audiotk put there and nobody
   has changed. A model is never taken for such a result.
"""

import logging
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from audiotk.errors import AudiotkError, WriteError
from audiotk.files import (
    StrPath,
    cache_folder,
    digest,
    file_digest,
    flush_to_disk,
    replacing,
    write_bytes,
    writing,
)

log = logging.getLogger("audiotk")


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, which is written to as it is."""
    if not path.exists() or path.is_dir():
        return False
    if not path.is_file():
        return True
    # /dev/stdout looks like a plain file when it is redirected to one. /dev/shm holds real files.
    absolute = path.absolute()
    if absolute.is_relative_to("/dev/shm"):
        return False
    return absolute.is_relative_to("/dev") or absolute.is_relative_to("/proc")


def check_outputs(paths: Iterable[Path], inputs: Iterable[StrPath] = ()) -> None:
    """Refuse a path that is a folder, is an input, or lies where nothing can be written.

    Args:
        paths: The files that are to be written.
        inputs: The files that are to be read. They are known under any name, as through a link.
    """
    existing = {}
    parents = set()
    for path in paths:
        if path.is_dir():
            raise AudiotkError(f"{path} is a folder. Give the name of a file.")
        if path.exists():
            existing[_identity(path)] = path
        if not is_stream(path):
            parents.add(_target(path).parent)
    if existing:  # otherwise there is no need to look at every input
        for source in inputs:
            clash = existing.get(_identity(Path(source)))
            if clash:
                raise AudiotkError(f"{clash} is one of the inputs, so it will not be written over.")
    for parent in parents:
        _require_writable(parent)


def _require_writable(folder: Path) -> None:
    """The folder need not exist yet, if it can be made."""
    nearest = next(ancestor for ancestor in (folder, *folder.parents) if ancestor.exists())
    if not nearest.is_dir():
        raise WriteError(f"Could not write in {folder}: {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise WriteError(f"Could not write in {folder}: {nearest} is read-only.")


def pending_path(path: Path) -> Path:
    """Where the new content of `path` waits until it is delivered."""
    target = _target(path)
    return target.with_name(f"{target.name}.partial")


def deliver(path: Path, *, keep_earlier: bool = False, new: Path | None = None) -> None:
    """Put a finished file at `path`.

    Args:
        path: Where the user asked for it.
        keep_earlier: Keep whatever stood there, even an unchanged result of audiotk's.
        new: The finished file, in the same folder; by default `pending_path(path)`.
    """
    target = _target(path)
    new = new or pending_path(path)
    with writing(path):
        if target.is_file():
            flush_to_disk(new)  # or a power cut could take both the old and the new
            shutil.copymode(target, new)
            differs = file_digest(target) != file_digest(new)
            if differs and (keep_earlier or not _is_unchanged_result(target)):
                set_aside(target)
        new.replace(target)
    with suppress(OSError):  # with no mark, the file is kept next time
        write_bytes(_mark(target), file_digest(target).encode(), durable=False)


def write_output(path: Path, content: bytes | str, *, keep_earlier: bool = False) -> None:
    """Write a whole file under the rule.

    Args:
        path: Where the user asked for it.
        content: Text is written as UTF-8.
        keep_earlier: As for `deliver`.
    """
    check_outputs([path])
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    if is_stream(path):
        with writing(path):
            path.write_bytes(content)
        return

    def finish(new: Path) -> None:
        deliver(path, keep_earlier=keep_earlier, new=new)

    with replacing(_target(path), finish=finish) as partial:
        partial.write_bytes(content)


def _is_unchanged_result(path: Path) -> bool:
    """Whether the file is as audiotk delivered it there, or empty."""
    if path.stat().st_size == 0:
        return True
    mark = _mark(_target(path))
    return mark.is_file() and mark.read_text() == file_digest(path)


def set_aside(path: Path) -> None:
    """Move a file that may hold someone's work out of the way of a new one."""
    if path.is_file():
        backup = path.with_name(f"{path.name}.{file_digest(path)[:8]}.bak")
        path.replace(backup)
        log.warning("The earlier %s is now %s", path, backup.name)


def _target(path: Path) -> Path:
    """A link stays a link: the file that it leads to is written."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _mark(target: Path) -> Path:
    """The file of the cache that holds the digest of what was last delivered at `target`."""
    return cache_folder("written", digest(os.path.realpath(target)))


def _identity(path: Path) -> tuple[int, int] | None:
    """The device and inode, which all the names of a file share."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
