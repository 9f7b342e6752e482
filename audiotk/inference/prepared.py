"""A model's graph optimised for this processor, and cached, since that can take seconds."""

import contextlib
import errno
import json
import platform
import shutil
from pathlib import Path

import numpy as np

from audiotk.files import cache_folder, digest, file_digest, making, replacing, write_json
from audiotk.inference.graphs import stages
from audiotk.inference.ort import CPU, Session, onnxruntime, session_options

_CACHE_BYTES = 4 << 30
_DIGESTS_FILE = "digests.json"


def prepared_stages(path: Path) -> list[Path]:
    """Optimised copies of the file's `stages`. Missing or damaged ones are made again.

    Args:
        path: The ONNX file.
    """
    processor = (platform.machine(), np.show_config(mode="dicts")["SIMD Extensions"])
    key = digest([file_digest(path), onnxruntime.__version__, processor])
    folder = cache_folder("prepared", key)
    if not _is_intact(folder):
        with making(folder):
            if not _is_intact(folder):  # another process may have made it meanwhile
                shutil.rmtree(folder, ignore_errors=True)
                _make_room(folder.parent)
                with replacing(folder) as partial:
                    _optimise(path, partial)
    with contextlib.suppress(OSError):  # a read-only cache still serves
        folder.touch()
    return sorted(folder.glob("*.onnx"))


def _digests(folder: Path) -> dict[str, str]:
    files = [file for file in folder.iterdir() if file.name != _DIGESTS_FILE]
    return {file.name: file_digest(file) for file in files}


def _is_intact(folder: Path) -> bool:
    try:
        return json.loads((folder / _DIGESTS_FILE).read_bytes()) == _digests(folder)
    except OSError, ValueError:
        return False


def _optimise(path: Path, folder: Path) -> None:
    folder.mkdir()
    # ONNX Runtime does not report a short write. Weights stored in 8 bits grow fourfold.
    if shutil.disk_usage(folder).free < 5 * path.stat().st_size:
        raise OSError(errno.ENOSPC, "too little space is left on the device")
    for number, graph in enumerate(stages(path)):
        options = session_options(1)
        options.optimized_model_filepath = str(folder / f"{number}.onnx")
        # Weights in a file of their own are mapped, not parsed, and sessions share them.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{number}.weights"
        )
        Session(graph, options, [CPU])
    write_json(folder / _DIGESTS_FILE, _digests(folder))


def _make_room(cache: Path) -> None:
    """Drop the least recently used copies beyond the limit."""
    copies = [path for path in cache.glob("[!.]*") if path.is_dir()]
    newest_first = sorted(copies, key=lambda folder: folder.stat().st_mtime, reverse=True)
    used = 0
    for folder in newest_first:
        used += sum(file.stat().st_size for file in folder.iterdir())
        if used > _CACHE_BYTES:
            shutil.rmtree(folder, ignore_errors=True)
