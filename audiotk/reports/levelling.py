"""Whether each of a study's trainings had levelled off."""

import math
import statistics
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from audiotk import defaults
from audiotk.metrics.metric import metric_named
from audiotk.reports.figures import panel_axes
from audiotk.runs.folder import RunFolder
from audiotk.runs.planning import PlannedSweep, by_training
from audiotk.scanning.plots import drawing

HEADER = ["Training", "Figure", "Epoch kept", "Value there", "Gain in the last quarter"]
_PANELS_A_ROW = 5
_MOST_PANELS = 60
_TITLE_CHARACTERS = 34  # in a line


class Curve(NamedTuple):
    """One training's validation figure, by epoch. Shares are in percent."""

    title: str
    figure: str
    values: dict[int, float]
    kept: int

    def late_gain(self) -> float:
        """How much better the best of all epochs is than the best of the first three quarters."""
        early = [value for epoch, value in self.values.items() if epoch <= 0.75 * max(self.values)]
        if not early:
            return math.nan
        if self.figure == "loss":
            return min(early) - min(self.values.values())
        return max(self.values.values()) - max(early)

    def row(self) -> list[str]:
        numbers = [self.values.get(self.kept, math.nan), self.late_gain()]
        return [self.title, self.figure, str(self.kept), *map(self.text, numbers)]

    def text(self, number: float) -> str:
        digits = 3 if self.figure == "loss" else 1
        return f"{number:.{digits}f}" if math.isfinite(number) else ""


def validation_curves(plan: Sequence[PlannedSweep], run: RunFolder) -> list[Curve]:
    """Of the task's usual metric, or else the loss. A training with no validation has none."""
    curves = []
    for uses in by_training(plan).values():
        first = uses[0]
        cell = first.cells[0]
        history = run.history(cell) if run.is_trained(cell) else []
        name = defaults.for_task(cell.recipe.task).metric
        factor = 100 if metric_named(name).is_share else 1
        if not any(name in figures for figures in history):
            name = "loss"
            factor = 1
        values = {int(each["epoch"]): factor * each[name] for each in history if name in each}
        if values:
            kept = next(int(figures["epoch"]) for figures in history if "kept" in figures)
            title = "; ".join([first.sweep.name, *first.common_labels()])
            curves.append(Curve(title, name, values, kept))
    return curves


def summary(curves: Sequence[Curve]) -> str:
    text = "A dot marks the epoch that was kept."
    measured = [curve for curve in curves if math.isfinite(curve.late_gain())]
    if not measured:
        return text
    most = max(measured, key=Curve.late_gain)
    median = most.text(statistics.median(map(Curve.late_gain, measured)))
    return (
        f"{text} The last quarter of the epochs improved the best validation {most.figure} by a "
        f"median of {median}, and at most by {most.text(most.late_gain())} ({most.title})."
    )


@contextmanager
def curves_figure(curves: Sequence[Curve]) -> Iterator[Figure]:
    """A panel for each of the first curves, with a dot at the epoch that was kept."""
    curves = curves[:_MOST_PANELS]
    across = min(len(curves), _PANELS_A_ROW)
    down = math.ceil(len(curves) / _PANELS_A_ROW)
    with drawing(2.3 * across, 1.6 * down + 0.3) as figure:
        for axes, curve in zip(panel_axes(figure, len(curves), across), curves, strict=True):
            axes.plot(list(curve.values), list(curve.values.values()), linewidth=1.2)
            axes.plot(curve.kept, curve.values.get(curve.kept, math.nan), "C0o", markersize=3)
            axes.set_title(textwrap.fill(curve.title, _TITLE_CHARACTERS), size=7)
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
            axes.grid(axis="y", alpha=0.3)
        figure.supxlabel("Epoch", size=9)
        figure.supylabel(f"Validation {curves[0].figure}", size=9)
        yield figure
