"""Thresholds for a wanted precision or false-alarm rate, from what a model measured on held-out clips."""

import logging

import numpy as np

from audiotk.errors import AudiotkError, listing
from audiotk.inference.info import ModelInfo

log = logging.getLogger("audiotk")


def operating_points(info: ModelInfo, measure: str, target: float) -> list[int | None]:
    """For each class, the index of the lowest threshold in `info.curves` that meets the target, if any does."""
    if info.curves is None:
        raise AudiotkError("This model has no held-out measurements to aim with. Give a `threshold` instead.")
    values = np.array(info.curves[measure], float)  # [classes, thresholds]; NaN where nothing was found or measured
    meets = values >= target if measure == "precision" else values <= target
    # A handful of detections at the very top may hold one error, so precision need not stay above the target.
    lasting = meets if measure == "precision" else np.logical_and.accumulate(meets[:, ::-1], axis=1)[:, ::-1]
    return [int(row.argmax()) if row.any() else None for row in lasting]


def choose_thresholds(
    info: ModelInfo,
    threshold: float | None = None,
    precision_target: float | None = None,
    false_alarms_per_hour: float | None = None,
) -> list[float] | None:
    """None leaves the model's own."""
    labels = info.labels or []
    if sum(option is not None for option in (threshold, precision_target, false_alarms_per_hour)) > 1:
        raise AudiotkError("Give just one of a threshold, a precision target and a false-alarm rate.")
    for name, share in (("threshold", threshold), ("precision target", precision_target)):
        if share is not None and not 0 < share <= 1:
            raise AudiotkError(f"A {name} must be above 0 and at most 1, not {share}.")
    if threshold is not None:
        return [threshold] * len(labels)
    if precision_target is not None:
        points = operating_points(info, "precision", precision_target)
    elif false_alarms_per_hour is not None:
        if not false_alarms_per_hour >= 0:
            raise AudiotkError(f"A false-alarm rate cannot be {false_alarms_per_hour}.")
        points = operating_points(info, "false_alarms_per_hour", false_alarms_per_hour)
    else:
        return None
    assert info.curves is not None
    if false_alarms_per_hour is not None and false_alarms_per_hour * info.curves["hours"] < 1:
        log.warning(
            "The held-out clips last %.0f minutes, which cannot show a rate that low: expect more false alarms.",
            60 * info.curves["hours"],
        )
    if missed := [label for label, point in zip(labels, points, strict=True) if point is None]:
        log.warning("No threshold met the target on the held-out clips, so these get the highest:%s", listing(missed))
    return [info.curves["thresholds"][-1 if point is None else point] for point in points]
