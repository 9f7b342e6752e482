"""Joining each point of a sweep to its data, and checking what can be checked before any work."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from audiotk import registry
from audiotk.data.clips import Clip
from audiotk.data.splits import Splits, fold_names, make_splits, split_like
from audiotk.errors import AudiotkError, unknown
from audiotk.files import digest
from audiotk.metrics.metric import metric_named, require_metrics
from audiotk.recipes.schema import Recipe
from audiotk.recipes.sweeps import Point, Sweep
from audiotk.runs.cells import Cell
from audiotk.runs.task import Task
from audiotk.training.preparation import require_trainable
from audiotk.training.selection import selecting_metric

log = logging.getLogger("audiotk")


class PlannedSweep(NamedTuple):
    sweep: Sweep
    cells: list[Cell]

    def common_labels(self) -> list[str]:
        """`axis=label`, for each axis on which all the cells agree."""
        labels = []
        for axis, label in self.cells[0].position.items():
            if all(cell.position[axis] == label for cell in self.cells):
                labels.append(f"{axis}={label}")
        return labels


def by_training(plan: Sequence[PlannedSweep]) -> dict[str, list[PlannedSweep]]:
    """For each training's key, its cells in each sweep that uses it."""
    uses = defaultdict(list)
    for sweep, cells in plan:
        by_key = defaultdict(list)
        for cell in cells:
            by_key[cell.key].append(cell)
        for key, shared in by_key.items():
            uses[key].append(PlannedSweep(sweep, shared))
    return uses


class Planner:
    """Makes cells, reading each different dataset once. A dry run downloads nothing."""

    def __init__(self, tasks: Mapping[str, Task], *, dry_run: bool) -> None:
        self.tasks = tasks
        self.dry_run = dry_run
        self._clips: dict[str, list[Clip] | None] = {}
        self._splits: dict[str, Splits | None] = {}

    def plan(self, sweep: Sweep) -> PlannedSweep:
        for point in sweep.points:
            self._require_known_metrics(point.recipe, sweep)
        cells = [cell for point in sweep.points for cell in self._cells(point)]
        for name in sweep.study.metric_names(optional=False) if cells else ():
            _require_references(name, cells)
        return PlannedSweep(sweep, cells)

    def _require_known_metrics(self, recipe: Recipe, sweep: Sweep) -> None:
        task = self.tasks[recipe.task]
        require_metrics(sweep.study.metric_names(), *task.compared)
        selecting_metric(recipe.train.select, task, _objective_class(recipe))

    def _cells(self, point: Point) -> list[Cell]:
        """One for each fold, or a single one."""
        recipe = point.recipe
        task = self.tasks[recipe.task]
        data = _test_data(recipe) if recipe.model.pretrained else recipe.data
        cells = []
        for fold in self._folds(data, recipe):
            splits = self._split(data, recipe, fold)
            if splits is not None and not recipe.model.pretrained:
                require_trainable(task, splits, recipe.train, _objective_class(recipe))
            test_splits = self._test_split(recipe, fold)
            cells.append(Cell(task, recipe, point.position, fold, splits, test_splits))
        return cells

    def _read(self, data: Any) -> list[Clip] | None:
        key = digest(data)
        if key not in self._clips:
            self._clips[key] = self._clips_of(data)
        return self._clips[key]

    def _clips_of(self, data: Any) -> list[Clip] | None:
        dataset = registry.build("dataset", data)
        if not self.dry_run:
            return dataset.clips()
        try:
            if dataset.is_local():
                return dataset.clips()
        except AudiotkError as error:
            log.warning("The data cannot be used yet. %s", error)
            return None
        if data.get("path"):
            log.warning("The data cannot be used yet. There is nothing at %s.", data["path"])
        else:
            log.info("The dataset %s is not all here. A run downloads what it can.", data["name"])
        return None

    def _folds(self, data: Any, recipe: Recipe) -> list[str | None]:
        clips = self._read(data)
        if clips is None:
            available = list(registry.build("dataset", data).folds)
        else:
            available = fold_names(clips)
        if isinstance(recipe.folds, bool):
            return list(available) if recipe.folds and len(available) > 1 else [None]
        chosen = [str(fold) for fold in recipe.folds]
        for fold in chosen:
            if clips is not None and fold not in available:
                raise unknown("fold", fold, available)
        return list(chosen) or [None]

    def _split(self, data: Any, recipe: Recipe, fold: str | None) -> Splits | None:
        key = digest([data, recipe.task, recipe.train.validation, fold])
        if key not in self._splits:
            clips = self._read(data)
            self._splits[key] = None
            if clips is not None:
                self.tasks[recipe.task].require_annotated(clips)
                self._splits[key] = make_splits(clips, recipe.train.validation, fold)
        return self._splits[key]

    def _test_split(self, recipe: Recipe, fold: str | None) -> Splits | None:
        data = _test_data(recipe)
        clips = self._read(data)
        if clips is None or data == recipe.data or _names_splits(clips, fold):
            return self._split(data, recipe, fold)

        training = self._split(recipe.data, recipe, fold)
        if training is None:
            return None
        key = digest([data, recipe.task, recipe.evaluate.split, training.fingerprints])
        if key not in self._splits:
            self.tasks[recipe.task].require_annotated(clips)
            self._splits[key] = _apart_from(training, clips, recipe)
        return self._splits[key]


def _test_data(recipe: Recipe) -> Any:
    return recipe.evaluate.data or recipe.data


def _names_splits(clips: list[Clip], fold: str | None) -> bool:
    return any(clip.split or (fold and clip.fold) for clip in clips)


def _apart_from(training: Splits, clips: list[Clip], recipe: Recipe) -> Splits:
    """Other data that names no splits is all for testing, but for what the training used."""
    if recipe.evaluate.split == "validation":
        own = make_splits(clips, recipe.train.validation)
    else:
        own = Splits(train=[], validation=[], test=clips)
    divided = split_like(own, training)

    scored = {id(clip) for clip in divided.test or divided.validation}
    left_out = sum(id(clip) not in scored for clip in own.test or own.validation)
    if left_out:
        log.warning(
            "%d clips of evaluate.data are not scored: the training used their sound or their "
            "group.",
            left_out,
        )
    return divided


def _objective_class(recipe: Recipe) -> Any:
    return registry.class_of("objective", recipe.train.objective_spec(recipe.task))


def _require_references(metric: str, cells: list[Cell]) -> None:
    held_out = [clip for cell in cells for clip in cell.held_out]
    if held_out:
        what = f"A view or a claim needs {metric}, but the held-out clips"
        cells[0].task.require_references(held_out, metric_named(metric).compares, what)
