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
from audiotk.inference.graphs import FEATURES, stages
from audiotk.inference.info import ModelInfo
from audiotk.inference.ort import CPU, Session, onnxruntime, output_names, session_options
from audiotk.inference.prepared import prepared_stages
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
        self._sessions: dict[int, list[Session]] = {}
        self._lock = threading.Lock()
        self._graphs: Sequence[Path | bytes]
        try:
            self._graphs = prepared_stages(path)
        except OSError as error:
            log.warning("Opening the model without the cache, which is slower: %s", error)
            self._graphs = stages(path)
        self._encodes_apart = len(self._graphs) > 1
        last = self._sessions_for(self.workers)[-1]
        self.info = ModelInfo.from_metadata(last.get_modelmeta().custom_metadata_map, path)
        self.outputs = output_names(last)

    def _sessions_for(self, threads: int) -> list[Session]:
        """One for each stage."""
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = [_open(graph, threads) for graph in self._graphs]
            return self._sessions[threads]

    def fingerprint(self) -> str:
        return file_digest(self.path)

    def batch_group(self, samples: int) -> int:
        if self._encodes_apart:
            return round(self.info.clip_seconds * self.info.sample_rate)
        return super().batch_group(samples)

    def compute(
        self, waveform: np.ndarray, lengths: np.ndarray, names: Sequence[str], alone: bool
    ) -> Outputs:
        sessions = self._sessions_for(self.workers if alone else 1)
        inputs = {"waveform": waveform}
        if self._encodes_apart:
            inputs |= {"lengths": lengths, FEATURES: _features(sessions[0], waveform, lengths)}
        elif lengths.min() != waveform.shape[1]:
            raise ValueError(
                "The prepared graph has no padding masks, so its clips must be equally long."
            )
        values = sessions[-1].run(list(names), inputs)
        return dict(zip(names, values, strict=True))


def _open(graph: Path | bytes, threads: int) -> Session:
    options = session_options(threads)
    if isinstance(graph, Path):  # a prepared copy is optimised already
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return Session(graph, options, [CPU])


def _features(encoder: Session, waveform: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[batch, frames, width], from encoding each clip without its padding."""
    clips = [row[:length] for row, length in zip(waveform, lengths, strict=True)]
    encoded = [encoder.run([FEATURES], {"waveform": clip[None]})[0][0] for clip in clips]
    longest = max(encoded, key=len)
    features = np.zeros((len(clips), *longest.shape), np.float32)
    for row, frames in zip(features, encoded, strict=True):
        row[: len(frames)] = frames
    return features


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
