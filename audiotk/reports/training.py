"""The parts of a single run's page that tell of its training, whatever the task."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from audiotk import defaults, descriptions, registry
from audiotk.reports.media import image_of
from audiotk.reports.page import Block, metric_title
from audiotk.runs.cells import Cell
from audiotk.scanning.plots import drawing, legend
from audiotk.training.loop import History
from audiotk.training.selection import LAST

_LOSSES = {"train_loss": "Training loss", "loss": "Validation loss"}
_INTERVALS = {"bootstrap": "95% bootstrap intervals", "subsample": "90% subsample intervals"}


def summary(folds: Sequence[Cell], clips: int, *, scores_events: bool = False) -> str:
    """What was scored, and on what."""
    recipe = folds[0].recipe
    parts = " + ".join(recipe.model.part_names())
    intervals = _INTERVALS[recipe.evaluate.interval]
    text = f"{parts}. Scores on {_scored_clips(folds, clips)}, with {intervals}."
    if choices := _choices(folds[0], scores_events):
        text += f" {choices}"
    if registry.class_of("dataset", recipe.data).is_users_own:
        return text
    dataset = registry.find("dataset", registry.name_in("dataset", recipe.data))
    return f"{text} Data: {descriptions.summary(dataset).about}"


def _scored_clips(folds: Sequence[Cell], clips: int) -> str:
    first = folds[0]
    assert first.splits is not None
    if len(folds) > 1:
        return (
            f"{clips} clips in {len(folds)} folds, "
            "each scored by the model that did not train on it"
        )
    text = f"{clips} {first.side} clips"
    if first.trains:
        text += f", after training on {len(first.splits.train)}"
    return text


def _choices(cell: Cell, scores_events: bool) -> str:
    """Whether the scored clips had a part in making the model."""
    assert cell.splits is not None
    recipe = cell.recipe
    chosen = []
    if cell.trains and recipe.train.select != LAST:
        chosen.append("the epoch")
    is_fitted = recipe.model.detector is not None and recipe.train.calibrate
    is_fitted = is_fitted and bool(cell.splits.validation)
    if scores_events and is_fitted:
        chosen.append("the detector's thresholds")
    if chosen and cell.test_fingerprint == cell.splits.fingerprints["validation"]:
        return f"The same clips chose {' and '.join(chosen)}, which flatters the scores."
    if not scores_events:
        return ""
    if is_fitted:
        return "The detector's thresholds were chosen on the validation clips, not on these."
    return "The detector's thresholds were not fitted in this run."


def learning_curves(task: str, histories: Sequence[History]) -> list[Block]:
    """A line for each fold. There are none for a pretrained model."""
    if not histories[0]:
        return []
    last = histories[0][-1]
    losses = {key: title for key, title in _LOSSES.items() if key in last}
    metrics = {key: metric_title(key) for key in defaults.for_task(task).plotted if key in last}
    panels = [titles for titles in (losses, metrics) if titles]
    kept = []
    for history in histories:
        kept += [str(figures["epoch"]) for figures in history if "kept" in figures]
    with drawing(5 * len(panels), 2.6) as figure:
        row_of_axes = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, titles in zip(row_of_axes, panels, strict=True):
            _draw_curves(axes, histories, titles)
        return [Block("Learning curves", f"Epoch kept: {', '.join(kept)}.", image=image_of(figure))]


def _draw_curves(axes: Axes, histories: Sequence[History], titles: dict[str, str]) -> None:
    for history in histories:
        for colour, key in enumerate(titles):
            epochs = [figures["epoch"] for figures in history if key in figures]
            values = [figures[key] for figures in history if key in figures]
            axes.plot(epochs, values, color=f"C{colour}", linewidth=1.2, marker=".", markersize=3)
    legend(axes, list(titles.values()))
    axes.set(xlabel="Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
