"""ONNX Runtime on the CPU, and the choice between that and the GPU."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from audiotk.errors import AudiotkError
from audiotk.files import cpu_count, file_digest
from audiotk.inference import cuda
from audiotk.inference.gpu_errors import GpuError, fall_back
from audiotk.inference.info import ModelInfo
from audiotk.inference.ort import CPU, Session, onnxruntime, output_names, session_options
from audiotk.inference.prepared import prepared_copy, without_padding_masks
from audiotk.inference.runtime import Device, Outputs, Runtime

log = logging.getLogger("audiotk")


class CpuSession(Runtime):
    """Many batches run one to a core, which beats splitting each; a lone batch gets every core.

    Args:
        path: The ONNX file.
        threads: How many cores to use; by default all.
    """

    device = "cpu"
    path: Path

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.path = path
        self.workers = threads or cpu_count()
        self._sessions: dict[int, Session] = {}
        self._lock = threading.Lock()
        self._graph: Path | bytes
        try:
            self._graph = prepared_copy(path)
        except OSError as error:
            log.warning("Opening the model without the cache, which is slower: %s", error)
            self._graph = without_padding_masks(path)
        session = self._session(self.workers)
        self.info = ModelInfo.from_metadata(session.get_modelmeta().custom_metadata_map, path)
        self.outputs = output_names(session)

    def _session(self, threads: int) -> Session:
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = self._open(threads)
            return self._sessions[threads]

    def _open(self, threads: int) -> Session:
        options = session_options(threads)
        if isinstance(self._graph, Path):  # the prepared copy is optimised already
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return Session(self._graph, options, [CPU])

    def fingerprint(self) -> str:
        return file_digest(self.path)

    def compute(
        self, waveform: np.ndarray, lengths: np.ndarray, names: Sequence[str], alone: bool
    ) -> Outputs:
        if lengths.min() != waveform.shape[1]:
            raise ValueError(
                "The prepared graph has no padding masks, so its clips must be equally long."
            )
        session = self._session(self.workers if alone else 1)
        values = session.run(list(names), {"waveform": waveform})
        return dict(zip(names, values, strict=True))


def open_session(path: Path, device: Device) -> Runtime:
    """A runtime for an ONNX file.

    Args:
        path: The file.
        device: `cuda` is the GPU or an error. `auto` takes a GPU that works, and says nothing
            where there is none.
    """
    try:
        if device == "cuda" or (device == "auto" and cuda.gpu_count()):
            try:
                return cuda.BoundSession(cuda.cuda_session(path), path)
            except GpuError as error:
                fall_back(error, device)
        return CpuSession(path)
    except AudiotkError, OSError:
        raise
    except Exception as error:  # protobuf's and ONNX Runtime's errors share no base class
        raise AudiotkError(f"{path} cannot be opened as an ONNX model: {error!s:.300}") from error
