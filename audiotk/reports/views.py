"""The tables that a recipe declares, filled in."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from audiotk.data.cells import format_rows
from audiotk.metrics.intervals import Estimate
from audiotk.recipes.studies import Position, View
from audiotk.reports.scale import Scale
from audiotk.runs.cells import Cell
from audiotk.runs.statistics import Score, Scorer


@dataclass(frozen=True)
class Entry:
    """One place in a view."""

    where: Position
    score: Score | None
    paper: float | None
    absent: str
    """What to show for no score."""

    @cached_property
    def estimate(self) -> Estimate:
        return (
            Estimate(math.nan, math.nan, math.nan) if self.score is None else self.score.estimate()
        )

    @property
    def has_value(self) -> bool:
        return math.isfinite(self.estimate.value)


class Row(NamedTuple):
    labels: tuple[str, ...]
    entries: list[Entry]


class Grid:
    """A view's scores. An axis that it leaves unplaced becomes more rows; seeds are averaged."""

    def __init__(self, view: View, scorer: Scorer) -> None:
        self.view = view
        self.scorer = scorer
        self.scale = Scale(view.metric, scorer)
        placed = {*view.axes(), "seed"}
        unplaced = [axis for axis in scorer.cells[0].position if axis not in placed]
        self.row_axes = unplaced + view.rows
        self.columns = scorer.axes[view.columns] if view.columns else [self.scale.name]

    @cached_property
    def rows(self) -> list[Row]:
        rows = []
        for labels in itertools.product(*(self.scorer.axes[axis] for axis in self.row_axes)):
            position = dict(zip(self.row_axes, labels, strict=True))
            if self.scorer.matching(position):
                rows.append(Row(labels, [self._entry(position, column) for column in self.columns]))
        if self.view.ranked:
            rows.sort(key=self._rank)
        return rows

    def _rank(self, row: Row) -> float:
        first = row.entries[0]
        if not first.has_value:
            return math.inf
        return -first.estimate.value if self.scale.metric.higher_is_better else first.estimate.value

    def _entry(self, position: Position, column: str) -> Entry:
        where = self.scorer.positioned(self.view.where) | position
        if self.view.columns:
            where[self.view.columns] = column
        cells = self.scorer.matching(where)
        has_failed = any(cell.held_out and not self.scorer.run.is_done(cell) for cell in cells)
        score = self.scorer.score(where, self.scale.metric)
        return Entry(
            where, score, _published(self.view.paper, where), "failed" if has_failed else ""
        )

    def entries(self) -> Iterator[Entry]:
        for row in self.rows:
            yield from row.entries

    def table(self) -> list[list[str]]:
        """Axis names head the rows. The columns' axis is named in `caption`."""
        table = [[*self.row_axes, *self.columns]]
        table += [[*row.labels, *map(self._text, row.entries)] for row in self.rows]
        if self.view.ranked:
            best, *others = (row.entries[0].where for row in self.rows)
            column = ["Difference from the best, paired", ""]
            for where in others:
                column.append(
                    self.scale.signed(self.scorer.difference(where, best, self.scale.metric))
                )
            for cells, text in zip(table, column, strict=True):
                cells.append(text)
        return table

    def caption(self) -> str:
        text = self.scale.name
        if self.scale.metric.is_share:
            text += " in percent"
        if any(entry.score and entry.score.method == "subsample" for entry in self.entries()):
            text += ", with the paper's interval."
        else:
            text += ", with 95% bootstrap intervals."
        if self.view.columns:
            text += f" Columns: {self.view.columns}."
        if any(map(_lacks_test_clips, self.scorer.cells)):
            text += (
                " With no test split, the scores are of the validation clips,"
                " and flatter any epoch or threshold that those chose."
            )
        return f"{text} {self.view.note}".strip()

    def _text(self, entry: Entry) -> str:
        published = "" if entry.paper is None else f" (paper {entry.paper:g})"
        if entry.score is None:
            return entry.absent + published
        if not entry.has_value:
            return "empty" + published
        value, low, high = self.scale.scaled(entry.estimate)
        plain = self.scale.plain
        if entry.score.method == "subsample":
            return f"{plain(value)} ± {plain(max(value - low, high - value))}{published}"
        return f"{plain(value)} ({plain(low)}–{plain(high)}){published}"

    def csv(self) -> str:
        axes = list(next(self.entries()).where)
        header = [*axes, self.scale.name, "low", "high", "paper", "clips", "classes", "cells"]
        return format_rows([header, *map(self._csv_row, self.entries())])

    def _csv_row(self, entry: Entry) -> list[Any]:
        numbers: list[Any] = [None] * 3
        if entry.has_value:
            numbers = [round(number, 4) for number in self.scale.scaled(entry.estimate)]
        sizes = (entry.score.clips, entry.score.classes) if entry.score else (None, None)
        keys = dict.fromkeys(cell.key for cell in self.scorer.matching(entry.where))
        return [*entry.where.values(), *numbers, entry.paper, *sizes, " ".join(keys)]


def _lacks_test_clips(cell: Cell) -> bool:
    return cell.trains and cell.side == "validation" and cell.recipe.evaluate.split is None


def _published(paper: Any, where: Position) -> float | None:
    """From mappings nested by label, in any order of the axes."""
    while isinstance(paper, Mapping):
        paper = next((paper[label] for label in where.values() if label in paper), None)
    return paper
