"""From whatever names a model to something that runs."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from audiotk.errors import AudiotkError, ExportError, unknown
from audiotk.files import StrPath, cache_folder, cached_file, digest, file_digest
from audiotk.inference.jobs import too_few_captions
from audiotk.inference.model import Model
from audiotk.inference.runtime import Device, check_device
from audiotk.inference.session import open_session

if TYPE_CHECKING:
    from audiotk.export.onnx_file import Precision
    from audiotk.models.base import AudioModel

log = logging.getLogger("audiotk")


class _Pretrained(NamedTuple):
    name: str
    weights: StrPath | None
    """A local copy of its checkpoint."""


def _model_file(path: Path, file_names: tuple[str, ...]) -> Path | None:
    """`path` itself if it is a file, or else the first of `file_names` that it holds."""
    if path.is_file():
        return path
    for name in file_names:
        if (path / name).is_file():
            return path / name
    return None


def _locate(
    source: StrPath, weights: StrPath | None, file_names: tuple[str, ...]
) -> Path | _Pretrained:
    """A model file, or a pretrained component. A folder with no model does not hide a name.

    `file_names` are looked for in a folder, the preferred one first.
    """
    path = Path(source).expanduser()
    file = _model_file(path, file_names)
    is_run_folder = (path / "cells").is_dir()
    if file is not None and weights is None and (file == path or is_run_folder):
        return file  # the usual case, which need not wait for the plugins to be found
    from audiotk import registry

    names = registry.names("pretrained")
    if weights is not None:
        if str(source) not in names:
            raise unknown("pretrained name, which `weights` needs:", str(source), names)
        return _Pretrained(str(source), weights)
    if file is None and str(source) in names:
        return _Pretrained(str(source), None)
    # A plugin may recognise the folder as a checkpoint of its kind.
    name = registry.plugin_manager().hook.audiotk_pretrained_for(source=os.fspath(path))
    if name:
        return _Pretrained(name, os.fspath(path))
    if file is not None:
        return file

    cell_models = sorted(path.glob("cells/*/model.safetensors"))
    if cell_models:
        raise AudiotkError(
            f"{source} has no model of its own. "
            f"Name one of its cells, such as {cell_models[0].parent}."
        )
    if path.is_dir():
        raise AudiotkError(
            f"{source} holds no {file_names[0]}. "
            "If its run was interrupted, run it again to finish."
        )
    raise unknown("model file, run folder or pretrained name", str(source), names)


def load(
    source: "StrPath | AudioModel",
    *,
    device: Device = "auto",
    weights: StrPath | None = None,
    n_best: int | None = None,
) -> Model:
    """A model that tags, detects or captions.

    ONNX, which a run folder prefers and a name is converted to once, runs without importing torch.

    Args:
        source: A run folder, a model file, a pretrained name or a PyTorch model.
        device: `auto`, `cpu` or `cuda`.
        weights: A local copy of a pretrained name's checkpoint.
        n_best: How many captions a saved captioner is to offer. If its search keeps fewer, it is
            converted once more, with a beam at least so wide.
    """
    model = _opened(source, device, weights)
    if n_best is None or n_best <= model.info.n_best or model.info.task != "captioning":
        return model
    if not isinstance(source, str | os.PathLike) or not has_safetensors(source, weights):
        raise too_few_captions(model.info, n_best)
    return _opened(_keeping_n_best(model, source, weights, n_best), device, None)


def _keeping_n_best(model: Model, source: StrPath, weights: StrPath | None, n_best: int) -> Path:
    """An ONNX file in the cache: `model`, which `source` names, with another search."""

    def convert(path: Path) -> None:
        from audiotk.models.base import require
        from audiotk.models.captioner import Captioner

        captioner = require(load_torch(source, weights=weights), Captioner)
        captioner.keep_n_best(n_best)
        log.info("Converting the model to give its %d best captions, which is done once", n_best)
        export_onnx(captioner, path)

    key = digest([model.runtime.fingerprint(), n_best])
    return cached_file(cache_folder("models", f"n-best-{key}.onnx"), convert)


def _opened(source: "StrPath | AudioModel", device: Device, weights: StrPath | None) -> Model:
    check_device(device)
    if isinstance(source, str | os.PathLike):
        onnx_path = _onnx_file(source, weights)
        if onnx_path is not None:
            return Model(open_session(onnx_path, device), device)
        source = load_torch(source, weights=weights)
    from audiotk.models.runtime import TorchRuntime

    return Model(TorchRuntime(source, device))


def _onnx_file(source: StrPath, weights: StrPath | None) -> Path | None:
    """None where only PyTorch can run the model."""
    found = _locate(source, weights, ("model.onnx", "model.safetensors"))
    if isinstance(found, _Pretrained):
        return _converted(found.name, found.weights)
    if found.suffix == ".safetensors":
        return None
    return found


def _converted(name: str, weights: StrPath | None) -> Path | None:
    """A pretrained name's ONNX file in the cache, or None where this torch cannot export it."""
    from audiotk import registry
    from audiotk.inference import conversions

    entry = registry.find("pretrained", name)

    def convert(path: Path) -> None:
        model = load_torch(name, weights=weights)
        log.info("Converting %s to ONNX, which is done once", name)
        export_onnx(model, path)
        if not entry.built_in:
            conversions.record_sources(path, entry, map(type, model.modules()))

    identity: list[object] = [entry.plugin, _weights_identity(weights)]
    identity += conversions.shipped_weights(entry) if entry.built_in else conversions.origin(entry)
    path = cache_folder("models", f"{name}-{digest(identity)}.onnx")
    if not entry.built_in:
        conversions.discard_if_stale(path, entry)
    try:
        return cached_file(path, convert)
    except ExportError as error:
        log.warning("%s\nUsing the PyTorch weights, which is slower.", error)
        return None


def _weights_identity(weights: StrPath | None) -> StrPath | None:
    """The digest of weights that are on this machine; otherwise just what was given."""
    if weights:
        path = Path(weights).expanduser()
        if path.exists():
            return file_digest(path)
    return weights


def has_safetensors(source: StrPath, weights: StrPath | None = None) -> bool:
    """Whether `load_torch` could open it, given the same arguments."""
    found = _locate(source, weights, ("model.safetensors", "model.onnx"))
    return isinstance(found, _Pretrained) or found.suffix == ".safetensors"


def load_torch(source: StrPath, *, weights: StrPath | None = None) -> "AudioModel":
    """The PyTorch model, to inspect or train further.

    Args:
        source: A run folder, a safetensors file or a pretrained name.
        weights: A local copy of a pretrained name's checkpoint.
    """
    from audiotk import registry
    from audiotk.models.storage import load_model

    found = _locate(source, weights, ("model.safetensors",))
    if isinstance(found, _Pretrained):
        options = {"weights": found.weights} if found.weights else {}
        return registry.create("pretrained", found.name, **options).model()
    if found.suffix == ".onnx":
        raise AudiotkError(
            f"{found} is already exported. Give the run folder or its model.safetensors."
        )
    return load_model(found)


def export_onnx(
    model: "StrPath | AudioModel",
    path: StrPath,
    *,
    weights: StrPath | None = None,
    precision: "Precision" = "fp32",
    calibrate: StrPath | Iterable[StrPath] | None = (),
) -> dict[str, float]:
    """Write one ONNX file, if it agrees with PyTorch.

    Args:
        model: A run folder, a safetensors file, a pretrained name or a PyTorch model.
        path: Where to write. It must end in `.onnx`.
        weights: A local copy of a pretrained name's checkpoint.
        precision: The network's: `fp32`, `fp16` or `int8`.
        calibrate: Typical audio, as files or folders. int8 needs it, and fp16 is checked on it.

    Returns:
        The measures of agreement, by name.
    """
    from audiotk.export import onnx_file

    if Path(path).suffix != ".onnx":
        raise AudiotkError(f"The exported file's name should end in .onnx: {path}")
    if isinstance(model, str | os.PathLike):
        model = load_torch(model, weights=weights)
    return onnx_file.export_onnx(model, path, precision=precision, calibrate=calibrate)
