"""A detector as a model file holds it: plain values, needing no plugin until events are wanted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audiotk import descriptions, registry
from audiotk.detection.calibration import measure_curves
from audiotk.detection.detector import Detector
from audiotk.detection.frames import LabelledFrames
from audiotk.errors import AudiotkError


@dataclass(frozen=True)
class StoredDetector:
    name: str
    options: dict[str, Any]
    thresholds: list[float]
    state: dict[str, Any]
    curves: dict[str, Any] | None = None
    """On `hours` of held-out clips, each class's `precision`, `recall` and `false_alarms_per_hour`
    at `thresholds`. False alarms are counted in each class's `hours_without` it."""

    @classmethod
    def of(cls, detector: Detector, curves: dict[str, Any] | None = None) -> StoredDetector:
        options = descriptions.describe("detector", detector)
        descriptions.require_savable("detector", options)
        name = options.pop("name")
        try:
            state = json.loads(json.dumps(detector.state, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise AudiotkError(
                f"The state of the detector {name!r} is not JSON: {error}"
            ) from error
        return cls(name, options, np.asarray(detector.thresholds, float).tolist(), state, curves)

    @classmethod
    def fitted(cls, detector: Detector, clips: Sequence[LabelledFrames]) -> StoredDetector:
        """Fit `detector` on held-out clips, and measure there what other thresholds would cost."""
        detector.fit(clips)
        return cls.of(detector, measure_curves(clips, detector.labels, detector.sweep_usual))

    def restore(self, labels: Sequence[str], frame_step: float) -> Detector:
        if self.name not in registry.names("detector"):
            raise AudiotkError(
                f"This model's detector is {self.name!r}, whose plugin is not installed. Install "
                f"it, or name another with `--detector`: {', '.join(registry.names('detector'))}."
            )
        try:
            # The options were checked when they were stored, and checking is slow to start.
            detector_class = registry.find("detector", self.name).load()
            detector = detector_class(**self.options)
        except TypeError as error:
            raise AudiotkError(
                f"The installed detector {self.name!r} does not take this model's options: {error}"
            ) from error
        detector.build(labels, frame_step)
        detector.thresholds = np.array(self.thresholds)
        detector.state = detector.state | self.state
        return detector


def new_detector(
    detector: Detector | registry.Spec, labels: Sequence[str], frame_step: float
) -> Detector:
    """An unfitted detector for a model with these classes and this timing."""
    made = detector if isinstance(detector, Detector) else registry.build("detector", detector)
    made.build(labels, frame_step)
    return made
