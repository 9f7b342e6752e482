"""A frozen encoder's features: computed once a clip, and kept on disk."""

import logging
import threading
import uuid
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from audiotk import descriptions
from audiotk.data.clips import Clip
from audiotk.errors import ExportError
from audiotk.export.onnx_file import export_onnx
from audiotk.files import cache_folder, cached_file, digest, replacing
from audiotk.inference.info import ModelInfo
from audiotk.inference.runtime import Runtime
from audiotk.inference.session import CpuSession
from audiotk.models.base import AudioModel
from audiotk.models.detail import Detail
from audiotk.models.interfaces import Encoder
from audiotk.models.storage import weights_digest
from audiotk.source import modules_digest

log = logging.getLogger("audiotk")
# From about this many clips, ONNX Runtime's speed on a CPU repays the export.
CLIPS_WORTH_AN_EXPORT = 100


class _FeaturesOnly(AudioModel):
    task = "tagging"

    def from_features(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return {
            "frame_features": torch.where(mask[..., None], features, 0),
            "frame_lengths": mask.long().sum(1),
        }

    def info(self) -> ModelInfo:
        return self._info({})


class FeatureCache:
    """Keyed by the encoder's code, settings and weights, and by each clip's audio.

    Nothing is kept on disk for an encoder that no key can tell from another.
    """

    def __init__(self, encoder: Encoder, clips: int, device: torch.device) -> None:
        self.encoder = encoder
        self.device = device
        known = descriptions.cache_key("encoder", encoder)
        self.on_disk = known is not None
        self.key = digest(
            [
                known or uuid.uuid4().hex,
                metadata.version("audiotk"),
                weights_digest(encoder),
                encoder.detail,
                modules_digest(Detail.__module__),
            ]
        )
        self.folder = cache_folder("features", self.key)
        self._export_pending = (
            self.on_disk and device.type == "cpu" and clips >= CLIPS_WORTH_AN_EXPORT
        )
        self._runtime: Runtime | None = None
        self._lock = threading.Lock()

    def __call__(self, clip: Clip) -> Tensor:
        if not self.on_disk:
            return torch.from_numpy(self._compute(clip.audio.load(self.encoder.sample_rate)))
        # A zip file, whose checksum shows damage.
        path = self.folder / f"{digest(clip.audio.fingerprint())}.npz"
        try:
            with np.load(path) as stored:
                return torch.from_numpy(stored["features"])
        except OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile:
            features = self._compute(clip.audio.load(self.encoder.sample_rate))
        with replacing(path, durable=False) as partial:
            np.savez(partial, features=features)
        return torch.from_numpy(features)

    def _compute(self, samples: np.ndarray) -> np.ndarray:
        with self._lock:
            if self._export_pending:
                self._export_pending = False
                self._runtime = self._exported()
        if self._runtime is not None:
            (outputs,) = self._runtime.run([samples], ["frame_features"], alone=False)
            return outputs["frame_features"]
        waveform = torch.from_numpy(samples)[None].to(self.device)
        with torch.no_grad():
            features, _ = self.encoder(waveform, torch.tensor([len(samples)], device=self.device))
        return features[0].contiguous().cpu().numpy()

    def _exported(self) -> Runtime | None:
        def export(path: Path) -> None:
            log.info("Exporting the frozen encoder, to compute its features faster")
            export_onnx(_FeaturesOnly(self.encoder), path)

        try:
            return CpuSession(cached_file(self.folder / "encoder.onnx", export))
        except ExportError as error:
            log.warning("%s\nComputing the features in PyTorch, which is slower.", error)
            return None
