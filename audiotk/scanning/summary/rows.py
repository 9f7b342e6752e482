"""A summary's rows, and their text."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time
from typing import Literal

from audiotk.data.cells import format_rows
from audiotk.errors import printable, unknown

By = Literal["file", "hour", "day", "hour-of-day"]
Period = str | datetime | time
FORMATS = ("table", "csv", "tsv", "jsonl")


@dataclass(frozen=True, slots=True)
class SummaryRow:
    """One class in one period.

    Attributes:
        period: A recording's name; or when the hour or the day starts; or a time of day.
        label: The class. It is empty if the table has no events at all.
        count: The events that start in the period.
        seconds: The part of all the class's events that lies in the period.
        recorded_seconds: How much was recorded in the period, if the recordings were given.
    """

    period: Period
    label: str
    count: int
    seconds: float
    recorded_seconds: float | None


@dataclass(frozen=True)
class Summary:
    """What `audiotk.summarise` counted.

    Attributes:
        by: The kind of period.
        rows: In order of period, and then of label.
        has_recordings: Whether the recordings were given. Each period in which something was
            recorded then has a row for each class, and no other period has any.
        left_out: The recordings that are not counted, each with the reason.
    """

    by: By
    rows: list[SummaryRow]
    has_recordings: bool
    left_out: dict[str, str]

    def totals(self) -> dict[str, int]:
        """Each class's events, in all the periods together."""
        totals: Counter[str] = Counter()
        for row in self.rows:
            if row.label:
                totals[row.label] += row.count
        return dict(sorted(totals.items()))

    def text(self, format: str = "table") -> str:
        """The rows as a `table` to read, or as `csv`, `tsv` or `jsonl`."""
        if format not in FORMATS:
            raise unknown("format for a summary", format, FORMATS)
        header = ["filename" if self.by == "file" else "start", "label", "count", "seconds"]
        if self.has_recordings:
            header.append("recorded_seconds")
        rows = [_cells(row)[: len(header)] for row in self.rows]
        if format == "table":
            return _aligned(header, rows)
        if format == "jsonl":
            return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
        return format_rows([header, *rows], "\t" if format == "tsv" else ",")


def _cells(row: SummaryRow) -> list[object]:
    period = row.period if isinstance(row.period, str) else row.period.isoformat()
    return [period, row.label, row.count, row.seconds, row.recorded_seconds]


def _aligned(header: list[str], rows: list[list[object]]) -> str:
    from tabulate import tabulate

    texts = []
    for period, label, count, *seconds in rows:
        names = [printable(str(period)), printable(str(label))]
        texts.append([*names, count, *(f"{value:.1f}" for value in seconds)])
    if not texts:
        return "no events\n"
    alignment = ["left", "left"] + ["right"] * (len(header) - 2)
    return tabulate(texts, header, disable_numparse=True, colalign=alignment) + "\n"
