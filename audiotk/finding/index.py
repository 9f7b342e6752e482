"""An archive's window embeddings, kept in the cache: a file for each recording, model and window.

A file is a header and then a record for each window. The header holds a digest of the recording's
version, and the sums that standardising needs, so those are known without reading the windows.
"""

import logging
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from audiotk.files import cache_folder, digest, write_bytes
from audiotk.inference.jobs import WindowEmbedding
from audiotk.inference.model import Model
from audiotk.inference.results import FileResult, WindowEmbeddings
from audiotk.scanning.scanner import Scanner

log = logging.getLogger("audiotk")
_LAYOUT = 1  # goes up whenever a release stores or computes the embeddings otherwise
_DIGEST_BYTES = 8
_LARGEST_CODE = 127


class Sums(NamedTuple):
    """Over some windows: how many, and the sums of their embeddings and of those squared."""

    windows: float
    values: np.ndarray
    squares: np.ndarray


class Index:
    """Embeds the recordings that are new or have changed, and reads the others from disk.

    Args:
        model: Gives the embeddings.
        job: Says how long the windows are.
        width: Values in an embedding.
        files: The recordings.
    """

    def __init__(self, model: Model, job: WindowEmbedding, width: int, files: list[str]) -> None:
        self.window = job.window
        self.files = files
        self.record_type = np.dtype(
            [("onset", "<f8"), ("offset", "<f8"), ("scale", "<f4"), ("codes", "i1", (width,))]
        )
        """One window. Its embedding is `scale * codes`."""
        self._sums_type = np.dtype(("<f4", (1 + 2 * width,)))
        self._header_bytes = _DIGEST_BYTES + self._sums_type.itemsize
        name = digest([_LAYOUT, model.runtime.fingerprint(), float(job.window)])
        self._folder = os.fspath(cache_folder("embeddings", name))
        self._scanner = Scanner(partial(model.run_files, job), files, None, shows_progress=True)
        # Taken before any file is read, so that one that grows meanwhile counts as changed.
        self._versions = {file: _version(file) for file in files}

    @property
    def failed(self) -> list[FileResult]:
        """The recordings that could not be read."""
        return self._scanner.failed

    def fail(self, file: str, error: str) -> None:
        self._scanner.fail(file, error)

    def update(self) -> Sums:
        """Bring every recording's entry up to date, and return the sums over all of them."""
        total = np.zeros(self._sums_type.shape)
        stale = []
        for file in self.files:
            sums = self._stored_sums(file)
            if sums is None:
                stale.append(file)
            else:
                total += sums
        if stale:
            log.info(
                "Embedding %d of %d recordings in windows of %g s, which is done once",
                len(stale),
                len(self.files),
                self.window,
            )
        for result in self._scanner.results(stale):
            if not result.error:
                total += self.store(result.file, result.value)
        values, squares = np.split(total[1:], 2)
        return Sums(total[0], values, squares)

    def records(self) -> Iterator[tuple[str, np.ndarray]]:
        """After `update`: each readable recording, and its windows of `record_type`."""
        for file in self._scanner.succeeded_files():
            records = self._stored_records(file)
            if records is None:  # damaged on disk
                for result in self._scanner.results([file]):
                    if not result.error:
                        self.store(file, result.value)
                records = self._stored_records(file)
            if records is not None:
                yield file, records

    def store(self, file: str, windows: WindowEmbeddings) -> np.ndarray:
        """Write a recording's entry, and return its sums."""
        embeddings = windows.embeddings
        scales = np.abs(embeddings).max(axis=1) / _LARGEST_CODE
        scales[scales == 0] = 1
        records = np.empty(len(embeddings), self.record_type)
        records["onset"] = windows.onsets
        records["offset"] = windows.offsets
        records["scale"] = scales
        records["codes"] = np.rint(embeddings / scales[:, None])

        values = embeddings.sum(axis=0, dtype=np.float64)
        squares = np.square(embeddings).sum(axis=0, dtype=np.float64)
        sums = np.concatenate([[len(embeddings)], values, squares]).astype("<f4")
        version = self._versions[file]
        content = _sealed(sums.tobytes(), version) + _sealed(records.tobytes(), version)
        write_bytes(Path(self._entry(file)), content, durable=False)
        return sums

    def _stored_sums(self, file: str) -> np.ndarray | None:
        content = self._read(file, 0, self._header_bytes)
        return None if content is None else np.frombuffer(content, "<f4")

    def _stored_records(self, file: str) -> np.ndarray | None:
        content = self._read(file, self._header_bytes, -1)
        return None if content is None else np.frombuffer(content, self.record_type)

    def _read(self, file: str, start: int, size: int) -> memoryview | None:
        """What `_sealed` wrote there; or None, if it is missing, damaged or out of date."""
        try:
            with open(self._entry(file), "rb", buffering=0) as stream:  # noqa: PTH123
                stream.seek(start)
                sealed = memoryview(stream.read(size))
        except OSError:
            return None
        content = sealed[_DIGEST_BYTES:]
        is_intact = sealed[:_DIGEST_BYTES] == xxhash.xxh3_64_digest(content, self._versions[file])
        return content if is_intact else None

    def _entry(self, file: str) -> str:
        """Plain strings, since `Path` would take longer than reading the entry."""
        name = xxhash.xxh3_128_hexdigest(os.fsencode(os.path.abspath(file)))  # noqa: PTH100
        return f"{self._folder}{os.sep}{name}"


def _version(file: str) -> int:
    """A number that changes when the file does."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return 0
    return xxhash.xxh3_64_intdigest(
        f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
    )


def _sealed(content: bytes, version: int) -> bytes:
    return xxhash.xxh3_64_digest(content, version) + content
