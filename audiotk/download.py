"""Checked downloads into the cache."""

import logging
import shutil
import sys
import tarfile
import zipfile
from importlib import metadata
from pathlib import Path

import pooch
import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from audiotk.errors import AudiotkError
from audiotk.files import making, replacing

log = logging.getLogger("audiotk")
RETRIES = 2
"""After a broken connection or a wrong checksum."""
BUSY_RETRIES = 5
"""After an answer that the server is busy."""
LONGEST_WAIT = 300  # seconds
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT = 30  # seconds


class _PermanentError(Exception):
    """A failure that pooch, which retries any error of `requests`, should not try again."""


class _Backoff(Retry):
    """urllib3's `Retry`, with three faults mended.

    That fails on a malformed Retry-After, waits for hours in silence, and first retries at once.
    """

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        try:
            seconds = super().get_retry_after(response)
        except InvalidHeader, ValueError, OverflowError:
            return None
        if seconds and seconds > LONGEST_WAIT:
            asked = response.headers["Retry-After"]
            raise _PermanentError(
                f"the server is busy for more than {LONGEST_WAIT} s (Retry-After: {asked:.40})"
            )
        return seconds

    def get_backoff_time(self) -> float:
        return max(super().get_backoff_time(), self.backoff_factor)

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        if response is not None:
            seconds = self.get_retry_after(response) or self.get_backoff_time()
            log.warning(
                "The server is busy (status %d). Trying again in %.0f s.", response.status, seconds
            )
        super().sleep(response)


def fetch(url: str, path: Path, checksum: str | None) -> Path:
    """Download a file, unless it is already there, and return its path.

    Args:
        url: Where it comes from.
        path: Where it goes.
        checksum: Such as `"md5:..."`. With None, any file at `path` is taken to be right.
    """
    store = pooch.Pooch(
        path=path.parent,
        base_url="",
        registry={path.name: checksum},
        urls={path.name: url},
        retry_if_failed=RETRIES,
    )
    with making(path):
        try:
            store.fetch(path.name, downloader=_download)
        except (OSError, ValueError, _PermanentError) as error:
            if isinstance(error, OSError | _PermanentError):
                reason = f"{error!s:.400}"
            else:
                reason = "its checksum is wrong"
            raise AudiotkError(
                f"Could not download {url}: {reason}\nFetch it another way and save it as {path}"
            ) from error
    return path


def _session() -> requests.Session:
    retry = _Backoff(
        total=BUSY_RETRIES,
        connect=0,
        read=0,
        other=0,
        status_forcelist=_BUSY_STATUSES,
        backoff_factor=1,
        raise_on_status=False,
    )
    session = requests.Session()
    session.headers["User-Agent"] = f"audiotk/{metadata.version('audiotk')}"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _download(url: str, output_file: str, _store: object, check_only: bool = False) -> None:
    """A downloader for pooch. The one that it has takes no session, and so no retry policy."""
    with _session() as session, session.get(url, stream=True, timeout=_TIMEOUT) as answer:
        if not answer.ok:
            raise _PermanentError(f"the server answered {answer.status_code} {answer.reason}")
        _save(answer, Path(output_file))


def _save(answer: requests.Response, path: Path) -> None:
    size = getattr(answer.raw, "length_remaining", None)
    progress = tqdm(total=size, unit="B", unit_scale=True, disable=not sys.stderr.isatty())
    with progress, path.open("wb") as file:
        for block in answer.iter_content(1 << 16):
            file.write(block)
            progress.update(len(block))


def fetch_folder(url: str, archive: Path, checksum: str | None, folder: Path) -> Path:
    """Download an archive and unpack it, unless that has been done, and return the folder.

    Args:
        url: Where the archive comes from.
        archive: Where it is saved. Its suffix gives its kind: zip, 7z or tar.
        checksum: As for `fetch`.
        folder: Where it is unpacked. This appears only when it is complete.
    """
    with making(folder):
        if not folder.is_dir():
            fetch(url, archive, checksum)
            log.info("Unpacking %s", archive.name)
            with replacing(folder) as partial:
                _unpack(archive, partial)
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """None of zipfile, py7zr and tarfile's data filter lets a member land outside `folder`."""
    import py7zr

    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
        elif archive.suffix == ".7z":
            py7zr.unpack_7zarchive(archive, folder)
        else:
            shutil.unpack_archive(archive, folder, filter="data")
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        shutil.ReadError,
        EOFError,
        py7zr.exceptions.ArchiveError,
    ) as error:
        raise AudiotkError(
            f"{archive} cannot be unpacked ({error}). Delete it to download it again."
        ) from error
