"""PyTorch as the inference engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from audiotk.errors import AudiotkError
from audiotk.files import digest
from audiotk.inference.runtime import Device, Outputs, Runtime, check_device
from audiotk.models.base import AudioModel
from audiotk.models.storage import weights_digest


def torch_device(device: Device) -> torch.device:
    check_device(device)
    if device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if device == "cuda":
        cure = "Check the driver with `nvidia-smi`" if torch.version.cuda else "Install a CUDA build of torch"
        raise AudiotkError(f"PyTorch finds no GPU. {cure}, or use the device `cpu`.")
    return torch.device("cpu")


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode with no gradients; afterwards each part is back in its own mode."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, mode in modes:
            part.training = mode


class TorchRuntime(Runtime):
    def __init__(self, model: AudioModel, device: Device = "auto") -> None:
        self.device = torch_device(device).type
        self.model = model.to(self.device).eval()
        self.info = model.info()
        with torch.inference_mode():
            self.outputs = list(model(torch.zeros(1, 1, device=self.device)))

    def fingerprint(self) -> str:
        return digest([self.info.metadata(), weights_digest(self.model)])

    def compute(self, waveform: np.ndarray, lengths: np.ndarray, names: Sequence[str], alone: bool) -> Outputs:
        with torch.inference_mode():
            outputs = self.model(*(torch.from_numpy(array).to(self.device) for array in (waveform, lengths)))
        return {name: outputs[name].cpu().numpy() for name in names}
