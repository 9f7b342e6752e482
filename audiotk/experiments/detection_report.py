"""The parts of a tagging report about timed events, thresholds and doubtful labels."""

from typing import Any

import numpy as np

from audiotk.experiments.cells import Cell
from audiotk.experiments.page import Block, audio_of, percent
from audiotk.inference.info import ModelInfo
from audiotk.inference.model import Model
from audiotk.inference.operating import operating_points
from audiotk.metrics.events import EventResults

_TARGETS = {
    **{f"Precision {target:.0%}": ("precision", target) for target in (0.8, 0.9, 0.99)},
    **{f"{target} false alarms an hour": ("false_alarms_per_hour", target) for target in (30, 10, 0)},
}
_PLAYABLE = 5


def event_metrics(models: list[Model], cells: list[Cell]) -> dict[str, float]:
    """On the held-out clips that have time-stamped labels."""
    timed = [
        (model, c) for model, cell in zip(models, cells, strict=True) for c in cell.held_out if c.events is not None
    ]
    found = [model.detect(clip.audio.load(model.info.sample_rate), model.info.sample_rate) for model, clip in timed]
    return EventResults(found, [clip.events or () for _, clip in timed]).with_intervals(
        cells[0].recipe.evaluate.interval
    )


def operating_blocks(info: ModelInfo) -> list[Block]:
    if info.curves is None or info.thresholds is None or info.smoothing is None:
        return []
    precision, recall, alarms = (
        np.array(info.curves[key], float) for key in ("precision", "recall", "false_alarms_per_hour")
    )
    chosen = [["Class", "Threshold", "Smoothing", "Precision", "Recall", "False alarms an hour"]]
    for row, label in enumerate(info.labels or ()):
        at = row, info.curves["thresholds"].index(info.thresholds[row])
        rate = "–" if np.isnan(alarms[at]) else f"{alarms[at]:.0f}"
        smoothing = f"{info.smoothing[row] * info.frame_step:.2f} s"
        chosen.append([label, str(info.thresholds[row]), smoothing, percent(precision[at]), percent(recall[at]), rate])
    points = zip(*(operating_points(info, *target) for target in _TARGETS.values()), strict=True)
    costs = [
        [label, *("not reached" if point is None else percent(recall[row, point]) for point in own)]
        for row, (label, own) in enumerate(zip(info.labels or (), points, strict=True))
    ]
    basis = (
        f"Chosen and measured on {60 * info.curves['hours']:.0f} minutes of validation clips, so expect somewhat less "
        "elsewhere. A clip without time-stamped labels counts as found if any event of its class is detected in it."
    )
    return [
        Block("Detection thresholds", basis, table=chosen),
        Block(text="Recall with --precision-target or --false-alarms-per-hour:", table=[["Class", *_TARGETS], *costs]),
    ]


def suspect_blocks(cell: Cell, suspects: list[dict[str, Any]]) -> list[Block]:
    if not suspects or cell.splits is None:
        return []
    clips = {clip.name: clip for clip in cell.splits.train + cell.splits.validation}

    def scored(scores: dict[str, float]) -> str:
        return ", ".join(f"{label} {score:.2f}" for label, score in scores.items()) or "none"

    table = [["Clip", "Its labels, with their scores", "Also heard"]]
    table += [[suspect["name"], scored(suspect["labels"]), scored(suspect["others"])] for suspect in suspects]
    playable = [suspect["name"] for suspect in suspects[:_PLAYABLE] if suspect["name"] in clips]
    text = "The model disagrees with these most. Listen, and correct those that are wrong."
    return [Block("Clips most likely to be mislabelled", text, table=table)] + [
        Block(lines=[name], audio=audio_of(clips[name])) for name in playable
    ]
