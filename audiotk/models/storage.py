"""Models to and from safetensors files, which describe their own components."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
import xxhash
from torch import Tensor, nn

from audiotk import descriptions, registry
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath, digest
from audiotk.inference.info import ModelInfo
from audiotk.models.base import AudioModel
from audiotk.models.captioner import Captioner
from audiotk.models.tagger import Tagger
from audiotk.outputs import write_output

_MODELS: dict[str, type[AudioModel]] = {Tagger.task: Tagger, Captioner.task: Captioner}


def assemble(
    task: str, components: Mapping[str, Any], names: Sequence[str], *, pretrained: bool
) -> AudioModel:
    """A model from specs by kind, and its labels or vocabulary."""
    parts = {}
    for kind, spec in components.items():
        parts[kind] = registry.build(kind, spec, pretrained=pretrained)
    return _MODELS[task].from_parts(parts, names)


def save_model(model: AudioModel, path: StrPath) -> None:
    """Write a model's weights and description. An earlier file there is kept as `.bak`.

    Args:
        model: Each of its components must be registered, to be found again.
        path: A `.safetensors` file.
    """
    info = model.info()
    for kind, spec in info.components.items():
        descriptions.require_savable(kind, spec)
    weights = {
        key: value.detach().cpu().contiguous().clone() for key, value in model.state_dict().items()
    }
    write_output(Path(path), safetensors.torch.save(weights, info.metadata()), keep_earlier=True)


def load_model(path: StrPath) -> AudioModel:
    """The PyTorch model in a safetensors file, in evaluation mode."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            info = ModelInfo.from_metadata(file.metadata(), path)
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
    except safetensors.SafetensorError as error:
        raise AudiotkError(f"{path} is damaged, or not a safetensors file: {error}") from error
    if info.task not in _MODELS or set(info.components) not in _MODELS[info.task].part_sets:
        raise AudiotkError(
            f"{path} describes a model of the wrong parts: {', '.join(info.components)}."
        )
    for kind, spec in info.components.items():
        if spec["name"] not in registry.names(kind):
            raise AudiotkError(
                f"{path} needs the {kind} {spec['name']!r}, whose plugin is not installed. "
                "The model's ONNX export runs without it."
            )
    model = assemble(
        info.task, info.components, info.labels or info.vocabulary or [], pretrained=False
    )
    load_strictly(model, weights, path)
    model.adopt(info)
    return model.eval()


def read_info(path: Path) -> ModelInfo:
    with safetensors.safe_open(path, "pt") as file:
        return ModelInfo.from_metadata(file.metadata(), path)


def stored_weights_digest(path: Path) -> str:
    """Of a model file's network alone, whatever its detector or its `about`."""
    state = xxhash.xxh3_128()
    info = read_info(path)
    with safetensors.safe_open(path, "pt") as file:
        for key in sorted(file.keys()):
            state.update(_bytes_of(file.get_tensor(key)))
    return digest([state.hexdigest(), info.components, info.labels, info.vocabulary])


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data


def weights_digest(module: nn.Module) -> str:
    state = xxhash.xxh3_128()
    for value in module.state_dict().values():
        state.update(_bytes_of(value))
    return state.hexdigest()


def load_strictly(module: nn.Module, weights: Mapping[str, Tensor], source: object) -> None:
    check_weights({key: value.shape for key, value in module.state_dict().items()}, weights, source)
    module.load_state_dict(weights)


def check_weights(
    shapes: Mapping[str, Sequence[int]], weights: Mapping[str, Tensor], source: object
) -> None:
    problems = [f"missing: {key}" for key in shapes if key not in weights]
    for key, value in weights.items():
        if key not in shapes:
            problems.append(f"unexpected: {key}")
        elif tuple(value.shape) != tuple(shapes[key]):
            problems.append(f"{key} has the shape {tuple(value.shape)}, not {tuple(shapes[key])}")
    if problems:
        raise AudiotkError(f"The weights in {source} do not fit the model:{listing(problems)}")
