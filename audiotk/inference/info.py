"""What a model file says about itself."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from audiotk import defaults, registry
from audiotk.detection.detector import Detector
from audiotk.detection.operating import OperatingCurves
from audiotk.detection.stored import StoredDetector
from audiotk.errors import AudiotkError
from audiotk.inference.migration import migrated

FORMAT_VERSION = 2
METADATA_KEY = "audiotk"
TaskName = Literal["tagging", "captioning"]


@dataclass(frozen=True)
class ModelInfo:
    task: TaskName
    sample_rate: int
    frame_hop: int
    """Samples from one output frame to the next."""
    clip_seconds: float
    """The training clips' length, and so the window over long recordings."""
    components: dict[str, Any]
    """The network's parts by kind, each with its name and options."""
    labels: list[str] | None = None
    vocabulary: list[str] | None = None
    detector: StoredDetector | None = None
    """None stands for the default detector, unfitted."""
    frozen_encoder: bool = False
    precision: str = "fp32"
    about: str = ""
    format_version: int = FORMAT_VERSION

    @property
    def frame_step(self) -> float:
        """Seconds from one output frame to the next."""
        return self.frame_hop / self.sample_rate

    @property
    def thresholds(self) -> list[float] | None:
        """Each class's detection threshold."""
        return self.detector.thresholds if self.detector else None

    @property
    def n_best(self) -> int:
        """How many captions the search keeps."""
        return int(self.components.get("search", {}).get("n_best", 1))

    def make_detector(self) -> Detector:
        """The model's own. Its plugin must be installed."""
        if self.detector is not None:
            return self.detector.restore(self.labels or [], self.frame_step)
        name = defaults.for_task(self.task).parts["detector"]
        detector_class = registry.find("detector", name).load()
        detector = detector_class()
        detector.build(self.labels or [], self.frame_step)
        return detector

    def operating_curves(self) -> OperatingCurves | None:
        """What other thresholds would cost, if the detector was fitted."""
        if self.detector is None or self.detector.curves is None:
            return None
        return OperatingCurves(self.detector.curves, self.labels or [], self.detector.thresholds)

    def metadata(self) -> dict[str, str]:
        """For readers without audiotk, the detector's settings also stand at the top level."""
        values: dict[str, Any] = {}
        if self.detector is not None:
            reserved = {field.name for field in fields(self)}
            values = {
                key: value for key, value in self.detector.state.items() if key not in reserved
            }
            values["thresholds"] = self.detector.thresholds
        values.update({key: value for key, value in asdict(self).items() if value is not None})
        values["frame_step"] = self.frame_step
        return {METADATA_KEY: json.dumps(values)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str] | None, source: object) -> ModelInfo:
        try:
            values = json.loads((metadata or {})[METADATA_KEY])
            if values["format_version"] > FORMAT_VERSION:
                raise AudiotkError(
                    f"{source} has format version {values['format_version']}, and this audiotk "
                    f"reads up to version {FORMAT_VERSION}. Upgrade audiotk."
                )
            values = migrated(values)
            if "detector" in values:
                values["detector"] = StoredDetector(**values["detector"])
            known = [field.name for field in fields(cls)]
            return cls(**{name: values[name] for name in known if name in values})
        except (KeyError, TypeError, ValueError) as error:
            raise AudiotkError(
                f"{source} is not an audiotk model: it has no valid description."
            ) from error
