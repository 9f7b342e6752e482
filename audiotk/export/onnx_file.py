"""Writing the one ONNX file."""

import copy
from pathlib import Path

from audiotk.export.graph import trace
from audiotk.export.verify import verify
from audiotk.files import StrPath, replacing
from audiotk.models.base import AudioModel, require


def export_onnx(model: AudioModel, path: StrPath) -> dict[str, float]:
    """Write `path` if the graph agrees with PyTorch, and return the measured agreement."""
    if any(parameter.is_cuda for parameter in require(model, AudioModel).parameters()):
        model = copy.deepcopy(model).cpu()
    graph = trace(model).SerializeToString()
    agreement = {"difference_from_pytorch": verify(model, graph)}
    with replacing(Path(path)) as partial:
        partial.write_bytes(graph)
    return agreement
