"""Running a recipe."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from audiotk.data.overview import audit, log_overview
from audiotk.errors import AudiotkError
from audiotk.files import StrPath
from audiotk.inference.runtime import Device
from audiotk.models import distributed
from audiotk.outputs import write_output
from audiotk.recipes.overrides import Overrides, parse_overrides
from audiotk.recipes.reading import find_recipe, read_recipe, shipped_recipes
from audiotk.recipes.sweeps import expand
from audiotk.recipes.untrained import NOT_TRAINED
from audiotk.recipes.yaml_text import dump_yaml
from audiotk.reports.page import Outcome, Page
from audiotk.reports.study import report_study
from audiotk.reports.training import learning_curves
from audiotk.runs.cells import Cell
from audiotk.runs.claiming import claimed
from audiotk.runs.folder import WEIGHTS, RunFolder
from audiotk.runs.planning import PlannedSweep, Planner, by_training
from audiotk.runs.publishing import finished_folder, publish_model
from audiotk.runs.scheduling import assist, complete
from audiotk.tasks import TASKS

log = logging.getLogger("audiotk")
State = Literal["done", "to do", "failed", "no data"]


class CellStatus(NamedTuple):
    key: str
    state: State
    title: str


@dataclass(frozen=True)
class RunResult:
    """What `run` returns. It serves as the path of its folder."""

    folder: Path
    cells: list[CellStatus]
    """One for each different training."""
    metrics: dict[str, float] = field(default_factory=dict)
    """What `metrics.json` holds."""
    tables: str = ""
    """The recipe's tables, or a detector's scores, as Markdown."""
    next_steps: str = ""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each failed cell of a study failed, by key. In any other run, a failure is raised."""
    writer: bool = True
    """False in all but the first of a launcher's processes, whose results are empty."""

    def __fspath__(self) -> str:
        return str(self.folder)


def run(
    recipe: StrPath | Mapping[str, Any],
    overrides: Overrides = (),
    *,
    out: StrPath | None = None,
    dry_run: bool = False,
    device: Device = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> RunResult:
    """Train, evaluate and report. Work that `out` already holds is not redone.

    Args:
        recipe: A recipe file, a shipped recipe's name, or a mapping of settings.
        overrides: Changes by dotted path: `["train.epochs=5"]` or `{"train.epochs": 5}`.
        out: The run folder; by default `runs/<recipe>`.
        dry_run: Only check the recipe and its data, and list the cells.
        device: `auto`, `cpu` or `cuda`.
        workers: Local processes for the cells; by default one for each core.
        scheduler: The address of a Dask cluster to run the cells on.
    """
    name, settings = _read(recipe)
    sweeps = expand(name, settings, parse_overrides(overrides))
    is_study = "include" in settings or sweeps[0].is_study
    folder = RunFolder(Path("runs", name) if out is None else Path(out), device)
    if not dry_run and scheduler is None:
        distributed.join(folder.settle_device())
    planner = Planner(TASKS, dry_run=dry_run)
    plan = [planner.plan(sweep) for sweep in sweeps]
    cells = [cell for planned in plan for cell in planned.cells]

    if distributed.rank() and not dry_run:
        assist(cells, folder)
        return RunResult(folder.path, [], writer=False)
    if not is_study and cells[0].splits is not None:
        log_overview(cells[0].splits)
    if dry_run:
        return RunResult(folder.path, _statuses(plan, folder, {}))

    page = Page(str(settings.get("title") or name) if len(sweeps) > 1 else sweeps[0].title)
    page.notes = _forewarnings(cells, is_study)
    with claimed(folder.path, cells):
        errors = complete(cells, folder, workers, scheduler)
        if errors and not is_study:
            raise next(iter(errors.values()))
        failures = {key: _described(error) for key, error in errors.items()}
        statuses = _statuses(plan, folder, failures)
        for status in statuses:
            if status.key in failures:
                page.notes.append(f"{status.title} failed: {failures[status.key]}")
        if is_study:
            outcome = report_study(page, plan, folder)
            publish_model(None, folder.path)
        else:
            outcome = _report_single(page, cells, folder)
            _publish_single(cells, folder)
        _write_results(page, outcome, folder.path)

    tables = "\n".join(block.markdown() for block in outcome.tables)
    next_steps = _next_steps(cells[0].recipe.next_steps if cells else "", folder.path)
    return RunResult(folder.path, statuses, outcome.metrics, tables, next_steps, failures)


def train(
    data: StrPath,
    overrides: Overrides = (),
    *,
    out: StrPath,
    dry_run: bool = False,
    device: Device = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> RunResult:
    """`run` the default recipe on your own clips. The other parameters are those of `run`.

    Args:
        data: A manifest, a label file, a folder of label files, or a folder of class folders.
    """
    changes = parse_overrides(overrides)
    if changes.get("model.pretrained") is not None:
        raise AudiotkError(
            f"{NOT_TRAINED} To evaluate it, use `audiotk run default data.path=DATA`."
        )
    return run(
        read_recipe(shipped_recipes()["default"]),
        {"data.path": os.fspath(data), **changes},
        out=out,
        dry_run=dry_run,
        device=device,
        workers=workers,
        scheduler=scheduler,
    )


def _read(recipe: StrPath | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Its name and its settings."""
    if isinstance(recipe, Mapping):
        return "recipe", dict(recipe)
    path = find_recipe(recipe)
    return path.stem, read_recipe(path)


def _next_steps(text: str, folder: Path) -> str:
    """Advice on using the run's model is dropped where a study or its folds leave no one model."""
    if "--model {out}" in text and not (folder / WEIGHTS).exists():
        return ""
    return text.replace("{out}", str(folder)).strip()


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, AudiotkError) else repr(error)


def _forewarnings(cells: list[Cell], is_study: bool) -> list[str]:
    """What the user should know before any training starts; also logged."""
    different_splits = {id(cell.splits): cell.splits for cell in cells if cell.trains}
    notes = []
    for splits in different_splits.values():
        assert splits is not None
        notes += audit(splits)
    if not is_study:
        notes += cells[0].task.forewarnings(cells)
    return list(dict.fromkeys(notes))


def _report_single(page: Page, folds: list[Cell], folder: RunFolder) -> Outcome:
    recipe = folds[0].recipe
    page.summary = "No clips were held out, so there are no scores."
    outcome = folds[0].task.report(page, folds, folder)
    page.blocks += learning_curves(recipe.task, [folder.history(cell) for cell in folds])
    outcome.files["recipe.yaml"] = dump_yaml(recipe.model_dump(mode="json"))
    return outcome


def _publish_single(folds: list[Cell], folder: RunFolder) -> None:
    """Several folds have no one model, so theirs stay in their cells."""
    sources = [finished_folder(cell, folder) for cell in folds]
    publish_model(sources[0] if len(folds) == 1 else None, folder.path)
    for cell, source in zip(folds, sources, strict=True):
        if len(folds) > 1 and source != folder.folder_of(cell):
            log.info("The model of fold %s, with the present settings, is in %s", cell.fold, source)


def _write_results(page: Page, outcome: Outcome, path: Path) -> None:
    for name, text in outcome.files.items():
        write_output(path / name, text)
    write_output(path / "report.html", page.html())
    metrics = json.dumps(outcome.metrics, indent=2, allow_nan=False)
    write_output(path / "metrics.json", metrics + "\n")


def _statuses(
    plan: Sequence[PlannedSweep], folder: RunFolder, failures: Mapping[str, str]
) -> list[CellStatus]:
    statuses = []
    for key, uses in by_training(plan).items():
        state: State = "failed" if key in failures else _state(uses[0].cells[0], folder)
        statuses.append(CellStatus(key, state, _title(uses)))
    return statuses


def _state(cell: Cell, folder: RunFolder) -> State:
    if folder.is_trained(cell):
        return "done"
    return "to do" if cell.splits else "no data"


def _title(uses: list[PlannedSweep]) -> str:
    """In a study, with the labels that all its cells in the first sweep have in common."""
    sweep, cells = uses[0]
    title = cells[0].title
    if not sweep.is_study:
        return title
    if common := uses[0].common_labels():
        title += f" [{'; '.join(common)}]"
    return f"{title} for {', '.join(use.sweep.name for use in uses)}"
