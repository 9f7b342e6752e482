"""From whatever names a model to something that runs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audiotk.errors import AudiotkError
from audiotk.files import StrPath
from audiotk.inference.model import Model
from audiotk.inference.runtime import Device, check_device
from audiotk.inference.session import open_session

if TYPE_CHECKING:
    from audiotk.models.base import AudioModel


def _model_file(source: StrPath, preferred: tuple[str, ...]) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise AudiotkError(f"There is no model file or run folder at {source}.")
    for name in preferred:
        if (path / name).is_file():
            return path / name
    if cells := sorted(path.glob("cells/*/model.safetensors")):
        raise AudiotkError(f"{source} has no model of its own. Name one of its cells, such as {cells[0].parent}.")
    raise AudiotkError(f"{source} holds no {preferred[0]}. If its run was interrupted, run it again to finish.")


def load(source: "StrPath | AudioModel", *, device: Device = "auto") -> Model:
    """A model that tags, detects or captions: from a run folder, a model file or a PyTorch model.

    An ONNX file, which a run folder prefers, runs on ONNX Runtime without importing torch.
    """
    check_device(device)
    if isinstance(source, str | os.PathLike):
        source = _model_file(source, ("model.onnx", "model.safetensors"))
        if source.suffix != ".safetensors":
            return Model(open_session(source, device))
    from audiotk.models.runtime import TorchRuntime

    return Model(TorchRuntime(load_torch(source) if isinstance(source, str | os.PathLike) else source, device))


def load_torch(source: StrPath) -> "AudioModel":
    """The PyTorch model of a run folder or safetensors file, to inspect, change or train further."""
    from audiotk.models.storage import load_model

    path = _model_file(source, ("model.safetensors",))
    if path.suffix == ".onnx":
        raise AudiotkError(f"{path} is already exported. Give the run folder or its model.safetensors.")
    return load_model(path)


def export_onnx(model: "StrPath | AudioModel", path: StrPath, **options: Any) -> dict[str, float]:
    """Write one ONNX file, if it agrees with PyTorch. Returns the measured agreement."""
    from audiotk.export import onnx_file

    if Path(path).suffix != ".onnx":
        raise AudiotkError(f"The exported file's name should end in .onnx: {path}")
    return onnx_file.export_onnx(load_torch(model) if isinstance(model, str | os.PathLike) else model, path, **options)
