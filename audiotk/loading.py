"""From whatever names a model to something that runs."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audiotk.errors import AudiotkError, ExportError, unknown
from audiotk.files import StrPath, cache_folder, cached_file, digest, file_digest
from audiotk.inference.model import Model
from audiotk.inference.runtime import Device, check_device
from audiotk.inference.session import open_session

if TYPE_CHECKING:
    from audiotk.models.base import AudioModel

log = logging.getLogger("audiotk")


def _locate(source: StrPath, weights: StrPath | None, preferred: tuple[str, ...]) -> Path | str:
    """A model file, or a pretrained name. A folder that holds no model does not hide a name."""
    path = Path(source).expanduser()
    found = next((file for file in (path, *(path / name for name in preferred)) if file.is_file()), None)
    if found is not None and weights is None:
        return found
    from audiotk import registry

    if str(source) in registry.names("pretrained"):
        return str(source)
    if found is not None:
        raise AudiotkError(f"`weights` goes with a pretrained name; {source} has its own.")
    if cells := sorted(path.glob("cells/*/model.safetensors")):
        raise AudiotkError(f"{source} has no model of its own. Name one of its cells, such as {cells[0].parent}.")
    if path.is_dir():
        raise AudiotkError(f"{source} holds no {preferred[0]}. If its run was interrupted, run it again to finish.")
    raise unknown("model file, run folder or pretrained name", str(source), registry.names("pretrained"))


def load(source: "StrPath | AudioModel", *, device: Device = "auto", weights: StrPath | None = None) -> Model:
    """A model that tags, detects or captions: from a run folder, a file, a pretrained name or a PyTorch model.

    ONNX, which a run folder prefers and a name is converted to once, runs without importing torch.
    `weights` is a local copy of a pretrained name's checkpoint.
    """
    check_device(device)
    if isinstance(source, str | os.PathLike):
        found = _locate(source, weights, ("model.onnx", "model.safetensors"))
        path = found if isinstance(found, Path) else _converted(found, weights)
        if path is not None and path.suffix != ".safetensors":
            return Model(open_session(path, device))
        source = load_torch(found, weights=weights)
    from audiotk.models.runtime import TorchRuntime

    return Model(TorchRuntime(source, device))


def _converted(name: str, weights: StrPath | None) -> Path | None:
    """A pretrained name's ONNX file in the cache, or None where this torch cannot export it."""
    from audiotk import registry

    def convert(path: Path) -> None:
        model = load_torch(name, weights=weights)
        log.info("Converting %s to ONNX, which is done once", name)
        export_onnx(model, path)

    key = digest([registry.find("pretrained", name).plugin, weights and file_digest(Path(weights).expanduser())])
    try:
        return cached_file(cache_folder("models", f"{name}-{key}.onnx"), convert)
    except ExportError as error:
        log.warning("%s\nUsing the PyTorch weights, which is slower.", error)
        return None


def load_torch(source: StrPath, *, weights: StrPath | None = None) -> "AudioModel":
    """The PyTorch model of a run folder, safetensors file or pretrained name, to inspect or train further."""
    from audiotk import registry
    from audiotk.models.storage import load_model

    found = _locate(source, weights, ("model.safetensors",))
    if isinstance(found, str):
        return registry.create("pretrained", found, **({"weights": weights} if weights else {})).model()
    if found.suffix == ".onnx":
        raise AudiotkError(f"{found} is already exported. Give the run folder or its model.safetensors.")
    return load_model(found)


def export_onnx(
    model: "StrPath | AudioModel", path: StrPath, *, weights: StrPath | None = None, **options: Any
) -> dict[str, float]:
    """Write one ONNX file, if it agrees with PyTorch. Returns the measured agreement.

    Options: `precision` (`fp32`, `fp16` or `int8`) and `calibrate` (audio files or folders; int8 needs them).
    """
    from audiotk.export import onnx_file

    if Path(path).suffix != ".onnx":
        raise AudiotkError(f"The exported file's name should end in .onnx: {path}")
    if isinstance(model, str | os.PathLike):
        model = load_torch(model, weights=weights)
    return onnx_file.export_onnx(model, path, **options)
