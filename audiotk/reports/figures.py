"""The figures that a recipe declares."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from audiotk import registry
from audiotk.recipes.studies import View
from audiotk.reports.views import Entry, Grid, Row
from audiotk.scanning.plots import drawing, legend, short

_PANELS_A_ROW = 3
_FRAMES = 200


@contextmanager
def line_figure(grid: Grid) -> Iterator[Figure]:
    """Columns run along x, the last row axis gives the lines, and the other row axes the panels."""
    panels = defaultdict(list)
    for row in grid.rows:
        panels[row.labels[:-1]].append(row)
    across = min(len(panels), _PANELS_A_ROW)
    down = math.ceil(len(panels) / _PANELS_A_ROW)
    with drawing(3.1 * across + 2.2, 2.9 * down) as figure:
        all_axes = panel_axes(figure, len(panels), across)
        for axes, rows in zip(all_axes, panels.values(), strict=True):
            _draw_panel(axes, grid, rows)
        all_axes[0].set_ylabel(grid.scale.name)
        if grid.row_axes:
            line_axis = grid.row_axes[-1]
            legend(all_axes[across - 1], grid.scorer.axes[line_axis], line_axis)
        yield figure


def panel_axes(figure: Figure, count: int, across: int) -> list[Axes]:
    """So many panels, row by row, that share their y axis."""
    grid = figure.subplots(math.ceil(count / across), across, sharey=True, squeeze=False).ravel()
    for spare in grid[count:]:
        spare.remove()
    return list(grid[:count])


def _draw_panel(axes: Axes, grid: Grid, rows: list[Row]) -> None:
    for index in range(len(rows)):  # the legend's samples
        axes.plot([], [], color=f"C{index}", marker=".")
    for index, row in enumerate(rows):
        _draw_line(axes, grid, row.entries, f"C{index}")
    position = zip(grid.row_axes[:-1], rows[0].labels[:-1], strict=True)
    axes.set_title(", ".join(f"{axis}: {label}" for axis, label in position), size=9)
    axes.set_xticks(range(len(grid.columns)), [short(label) for label in grid.columns])
    axes.set_xlabel(grid.view.columns or "")
    axes.grid(axis="y", alpha=0.3)


def _draw_line(axes: Axes, grid: Grid, entries: list[Entry], colour: str) -> None:
    value, low, high = np.array([grid.scale.scaled(entry.estimate) for entry in entries]).T
    axes.fill_between(range(len(entries)), low, high, color=colour, alpha=0.12, linewidth=0)
    axes.plot(value, ".", color=colour)
    side = grid.view.dashed
    is_weak = [side is not None and grid.scorer.all_weak(entry.where, side) for entry in entries]
    for x in range(len(entries) - 1):
        style = "--" if is_weak[x] or is_weak[x + 1] else "-"
        axes.plot([x, x + 1], value[x : x + 2], style, color=colour, linewidth=1.3)


def responses(view: View) -> dict[str, np.ndarray]:
    """Each aggregator's clip score at every event density."""
    outside, inside = view.frame_scores
    active = torch.arange(_FRAMES) < torch.arange(_FRAMES + 1)[:, None]  # [densities, frames]
    scores = torch.where(active, inside, outside)[..., None]
    curves = {"density": active.float().mean(1).numpy()}
    for name, spec in view.response.items():
        aggregator = registry.build("aggregator", spec)
        aggregator.build(1, 1)
        with torch.no_grad():
            curves[name] = aggregator.eval()(scores, torch.ones_like(active), scores)[:, 0].numpy()
    return curves


@contextmanager
def response_figure(curves: dict[str, np.ndarray]) -> Iterator[Figure]:
    density, *lines = curves.values()
    with drawing(6, 3.2) as figure:
        axes = figure.subplots()
        axes.plot(density, np.transpose(lines))
        axes.axhline(0.5, color="grey", linestyle=":")
        axes.set(xlabel="Event density", ylabel="Clip score")
        legend(axes, [*list(curves)[1:], "threshold"])
        yield figure
