"""Running a recipe."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from audiotk.data.splits import audit
from audiotk.experiments import folder
from audiotk.experiments.cells import Cell, expand
from audiotk.experiments.execution import train_cell
from audiotk.experiments.reading import (
    Overrides,
    dump_yaml,
    find_recipe,
    overridden,
    parse_overrides,
    read_recipe,
    shipped_recipes,
)
from audiotk.experiments.schema import resolve_recipe
from audiotk.experiments.tagging_report import report_tagging
from audiotk.files import StrPath, write_json, write_text
from audiotk.inference.runtime import Device
from audiotk.models.runtime import torch_device
from audiotk.training.examples import Memory

log = logging.getLogger("audiotk")


class CellStatus(NamedTuple):
    key: str
    state: str
    """`done`, `to do`, or in a dry run `no data`."""
    title: str


@dataclass(frozen=True)
class RunResult:
    folder: Path
    cells: list[CellStatus]
    metrics: dict[str, float] = field(default_factory=dict)
    """What `metrics.json` holds."""
    next_steps: str = ""

    def __fspath__(self) -> str:
        return str(self.folder)


def run(
    recipe: StrPath | Mapping[str, Any],
    overrides: Overrides = (),
    *,
    out: StrPath | None = None,
    dry_run: bool = False,
    device: Device = "auto",
) -> RunResult:
    """Run a recipe file, a shipped recipe by name, or a mapping. Work that `out` already holds is not redone."""
    if isinstance(recipe, Mapping):
        name, settings = "recipe", dict(recipe)
    else:
        path = find_recipe(recipe)
        name, settings = path.stem, read_recipe(path)
    resolved = resolve_recipe(overridden(settings, parse_overrides(overrides)), f"the recipe {name}")
    out = Path("runs", name) if out is None else Path(out)
    if dry_run:
        return RunResult(out, _statuses(expand(resolved, dry_run=True), out))
    torch_device(device)
    cells, memory = expand(resolved, dry_run=False), Memory()
    notes = list(dict.fromkeys(note for cell in cells if cell.splits for note in audit(cell.splits)))
    with folder.claimed(out):
        for number, cell in enumerate(cells, 1):
            if not cell.is_trained(out):
                log.info("Training %d of %d: %s", number, len(cells), cell.title)
                train_cell(cell, out, device, memory)
        metrics, page = report_tagging(resolved.title or name, cells, notes, out, device, memory)
        folder.publish_model(cells[0].folder(out) if len(cells) == 1 else None, out)
        write_text(out / "recipe.yaml", dump_yaml(resolved.model_dump(mode="json")))
        write_json(out / "metrics.json", metrics)
        write_text(out / "report.html", page)
    return RunResult(out, _statuses(cells, out), metrics, resolved.next_steps.replace("{out}", str(out)).strip())


def train(data: StrPath, overrides: Overrides = (), *, out: StrPath, **options: Any) -> RunResult:
    """`run` the default recipe on a manifest or a folder of class folders."""
    recipe = read_recipe(shipped_recipes()["default"])
    return run(recipe, {"data.path": str(data), **parse_overrides(overrides)}, out=out, **options)


def _statuses(cells: list[Cell], out: Path) -> list[CellStatus]:
    return [
        CellStatus(
            cell.key,
            "no data" if cell.splits is None else "done" if cell.is_trained(out) else "to do",
            cell.title,
        )
        for cell in cells
    ]
