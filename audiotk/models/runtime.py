"""PyTorch as the inference engine."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from audiotk import descriptions
from audiotk.files import digest
from audiotk.inference.gpu_errors import gpu_error
from audiotk.inference.runtime import Device, Outputs, Runtime
from audiotk.models.base import AudioModel
from audiotk.models.devices import give_up_gpu, torch_device
from audiotk.models.precision import without_autocast
from audiotk.models.storage import weights_digest


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode with no gradients; afterwards each part is back in the mode that it had."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, mode in modes:
            part.training = mode


def place(model: AudioModel, device: Device) -> torch.device:
    """Move `model` to the device, and return that. A GPU must first run one second of silence."""
    target = torch_device(device)
    if target.type == "cuda":
        try:
            with evaluating(model.to(target)):
                outputs = model(torch.zeros(1, model.encoder.sample_rate, device=target))
                outputs["embedding"].cpu()  # waits for the kernels, whose errors come late
            return target
        except RuntimeError as error:
            model.cpu()
            give_up_gpu(gpu_error("PyTorch cannot run this model on the GPU", error), device)
    model.cpu()
    return torch.device("cpu")


class TorchRuntime(Runtime):
    """Runs a model that has not been exported.

    Args:
        model: It is moved to the device, and put in evaluation mode.
        device: `auto`, `cpu` or `cuda`.
    """

    def __init__(self, model: AudioModel, device: Device = "auto") -> None:
        self.device = place(model, device).type
        self.model = model.eval()
        self.info = model.info()
        with torch.inference_mode():
            outputs = model(torch.zeros(1, 1, device=self.device))
        self.outputs = list(outputs)
        self._instance = uuid.uuid4().hex

    def fingerprint(self) -> str:
        identity = [self.info.metadata(), weights_digest(self.model)]
        if any(descriptions.UNRECORDED in spec for spec in self.info.components.values()):
            identity.append(self._instance)  # its description may also fit another model
        return digest(identity)

    def compute(
        self, waveform: np.ndarray, lengths: np.ndarray, names: Sequence[str], alone: bool
    ) -> Outputs:
        try:
            with torch.inference_mode(), without_autocast():
                outputs = self.model(
                    torch.from_numpy(waveform).to(self.device),
                    torch.from_numpy(lengths).to(self.device),
                )
            return {name: outputs[name].cpu().numpy() for name in names}
        except RuntimeError as error:
            if self.device == "cpu":
                raise
            raise gpu_error(
                f"The GPU failed on a batch of shape {waveform.shape}", error
            ) from error
