"""ONNX Runtime, imported with its telemetry off."""

import os
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidGraph, InvalidProtobuf, NoSuchFile

onnxruntime.disable_telemetry_events()

Session: TypeAlias = onnxruntime.InferenceSession  # noqa: UP040 (a `type` cannot be called)
CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
FILE_ERRORS = (InvalidGraph, InvalidProtobuf, NoSuchFile)
"""Those that blame the model file, and not the device."""


def session_options(threads: int) -> onnxruntime.SessionOptions:
    """The options of every session.

    Args:
        threads: How many one run may use; 0 for all the cores.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised anyway
    options.enable_mem_pattern = False  # it keeps a block for each input shape, and gains nothing
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def plain_session(model: bytes | str) -> Session:
    """A CPU session of the file as it is, which is what an outside program would get.

    Args:
        model: The file's content, or its path.
    """
    return Session(model, session_options(threads=0), [CPU])


def output_names(session: Session) -> list[str]:
    """The outputs of a session's graph, in order."""
    return [output.name for output in session.get_outputs()]
