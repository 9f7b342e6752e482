"""A model's graph optimised for this processor, and cached, since that can take seconds."""

import contextlib
import errno
import json
import platform
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from audiotk.files import cache_folder, digest, file_digest, making, replacing, write_json
from audiotk.inference.ort import CPU, Session, onnxruntime, session_options

PADDING_MARK = "audiotk.zero_padding"
"""The metadata key of each `Where` node that only clears padding."""

_CACHE_BYTES = 4 << 30
_GRAPH_FILE = "model.onnx"
_WEIGHTS_FILE = "weights.bin"
_DIGESTS_FILE = "digests.json"


def clears_padding(node: Any) -> bool:
    """Whether an ONNX node has the `PADDING_MARK`. Its inputs are a mask, the values, and zero."""
    return any(entry.key == PADDING_MARK for entry in node.metadata_props)


def without_padding_masks(source: Path | bytes) -> bytes:
    """The graph for batches of equal lengths. Masks between convolutions keep them from fusing.

    Args:
        source: An ONNX file, or its content.
    """
    import onnx  # slow to import, and not needed once the copy is cached

    content = source if isinstance(source, bytes) else source.read_bytes()
    model = onnx.load_from_string(content)
    for node in model.graph.node:
        if clears_padding(node):
            node.op_type = "Identity"
            node.input[:] = [node.input[1]]
    _prune(model.graph)
    return model.SerializeToString()


def _prune(graph: Any) -> None:
    """Remove the nodes that no output needs."""
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if needed.isdisjoint(node.output):
            del graph.node[index]
        else:
            needed.update(_inputs(node))


def _inputs(node: Any) -> set[str]:
    """A loop's body may read any value above it."""
    names = set(node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            names |= _inputs(inner)
    return names


def prepared_copy(path: Path) -> Path:
    """An optimised copy without padding masks. One that is missing or damaged is made again.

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
    return folder / _GRAPH_FILE


def _digests(folder: Path) -> dict[str, str]:
    files = [folder / _GRAPH_FILE, folder / _WEIGHTS_FILE]
    return {file.name: file_digest(file) for file in files if file.exists()}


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
    options = session_options(1)
    options.optimized_model_filepath = str(folder / _GRAPH_FILE)
    # Weights in a file of their own are mapped, not parsed, and sessions share them.
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", _WEIGHTS_FILE
    )
    Session(without_padding_masks(path), options, [CPU])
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
