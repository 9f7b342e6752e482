"""Checked downloads into the cache."""

import logging
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pooch

from audiotk.errors import AudiotkError
from audiotk.files import making, replacing

log = logging.getLogger("audiotk")
RETRIES = 2


def fetch(url: str, path: Path, checksum: str | None) -> Path:
    """Download `url` to `path`, unless a file with that checksum (such as `"md5:..."`) is there."""
    store = pooch.Pooch(path.parent, "", {path.name: checksum}, {path.name: url}, retry_if_failed=RETRIES)
    with making(path):
        try:
            store.fetch(path.name, progressbar=sys.stderr.isatty())
        except (OSError, ValueError) as error:
            reason = "its checksum is wrong" if isinstance(error, ValueError) else f"{error!s:.200}"
            raise AudiotkError(
                f"Could not download {url}: {reason}\nFetch it another way and save it as {path}"
            ) from error
    return path


def fetch_folder(url: str, archive: Path, checksum: str | None, folder: Path) -> Path:
    """Download an archive and unpack it as `folder`, which appears only when it is complete."""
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
    except (zipfile.BadZipFile, tarfile.TarError, shutil.ReadError, EOFError, py7zr.exceptions.ArchiveError) as error:
        raise AudiotkError(f"{archive} cannot be unpacked ({error}). Delete it to download it again.") from error
