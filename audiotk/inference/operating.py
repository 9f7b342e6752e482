"""Thresholds for a wanted precision or false-alarm rate, from what a model measured on held-out clips."""

import logging

import numpy as np

from audiotk.errors import AudiotkError, listing
from audiotk.inference.info import ModelInfo

log = logging.getLogger("audiotk")


def operating_points(info: ModelInfo, measure: str, target: float) -> list[int | None]:
    """For each class, the index in `info.curves` of the threshold that meets the target with the most recall.

    Of several, it is the nearest to the model's own. None where no threshold meets the target.
    """
    if info.curves is None:
        raise AudiotkError("This model has no held-out measurements to aim with. Give a `threshold` instead.")
    # Each [classes, thresholds], with NaN where nothing was found or measured.
    values, recall = (np.array(info.curves[key], float) for key in (measure, "recall"))
    meets = values >= target if measure == "precision" else values <= target
    if measure != "precision":  # at a very low threshold, everything merges into a few endless events
        meets = np.logical_and.accumulate(meets[:, ::-1], axis=1)[:, ::-1]
    distance = np.abs(np.subtract.outer(info.thresholds or [0.5] * len(values), info.curves["thresholds"]))
    merit = np.where(meets, np.nan_to_num(recall) - 1e-6 * distance, -np.inf)
    return [int(row.argmax()) if own.any() else None for row, own in zip(merit, meets, strict=True)]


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
