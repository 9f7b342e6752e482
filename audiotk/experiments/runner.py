"""Running a recipe."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from audiotk.data.splits import audit
from audiotk.experiments import folder
from audiotk.experiments.captioning_report import report_captioning
from audiotk.experiments.cells import Cell, expand
from audiotk.experiments.execution import Workshop
from audiotk.experiments.page import Page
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
from audiotk.metrics.captions import report_missing
from audiotk.models.runtime import torch_device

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
    tables: str = ""
    """The recipe's tables, as Markdown."""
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
    shop = Workshop(out, device)
    if dry_run:
        return RunResult(out, _statuses(expand(resolved, dry_run=True), shop))
    torch_device(device)
    cells = expand(resolved, dry_run=False)
    notes = list(dict.fromkeys(note for cell in cells if cell.splits for note in audit(cell.splits)))
    if resolved.task == "captioning":
        scored = sum(bool(clip.captions) for cell in cells for clip in cell.held_out)
        notes += report_missing(scored, use_java=resolved.evaluate.java)
    with folder.claimed(out):
        for number, cell in enumerate(cells, 1):
            if not shop.is_trained(cell):
                log.info("Training %d of %d: %s", number, len(cells), cell.title)
                shop.train(cell)
        page = Page(resolved.title or name, "No clips were held out, so there are no scores.", notes=notes)
        outcome = (report_captioning if resolved.task == "captioning" else report_tagging)(page, cells, shop)
        folder.publish_model(shop.finished_model(cells[0]) if len(cells) == 1 else None, out)
        files = {"recipe.yaml": dump_yaml(resolved.model_dump(mode="json")), "report.html": page.html()}
        for file, text in (outcome.files | files).items():
            write_text(out / file, text)
        write_json(out / "metrics.json", outcome.metrics)
    tables = "\n".join(block.markdown() for block in outcome.tables)
    next_steps = resolved.next_steps.replace("{out}", str(out)).strip()
    return RunResult(out, _statuses(cells, shop), outcome.metrics, tables, next_steps)


def train(data: StrPath, overrides: Overrides = (), *, out: StrPath, **options: Any) -> RunResult:
    """`run` the default recipe on a manifest or a folder of class folders."""
    recipe = read_recipe(shipped_recipes()["default"])
    return run(recipe, {"data.path": str(data), **parse_overrides(overrides)}, out=out, **options)


def _statuses(cells: list[Cell], shop: Workshop) -> list[CellStatus]:
    def state(cell: Cell) -> str:
        return "no data" if cell.splits is None else "done" if shop.is_trained(cell) else "to do"

    return [CellStatus(cell.key, state(cell), cell.title) for cell in cells]
