"""A scan's results as text, one file's worth at a time."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audiotk.data.tables import format_rows
from audiotk.errors import printable, unknown
from audiotk.inference.model import FileResult


@dataclass(frozen=True)
class Format:
    header: str
    text: Callable[[FileResult], str]


def _table(lines: Callable[[FileResult], list[str]]) -> Format:
    return Format("", lambda r: "\n  ".join(map(printable, [r.file, *lines(r)])) + "\n")


def _json_lines(key: str, value: Callable[[FileResult], object]) -> Format:
    return Format("", lambda r: json.dumps({"file": r.file, key: value(r)}) + "\n")


def _delimited(header: Sequence[str], rows: Callable[[FileResult], list[list[object]]], separator: str) -> Format:
    return Format(format_rows([header], separator), lambda r: format_rows(rows(r), separator))


def _tag_rows(result: FileResult) -> list[list[object]]:
    return [[result.file, label, round(score, 6)] for label, score in result.value.items()]


def _event_rows(result: FileResult) -> list[list[object]]:
    return [[result.file, round(e.onset, 3), round(e.offset, 3), e.label, round(e.score, 4)] for e in result.value]


def _event_lines(result: FileResult) -> list[str]:
    return [f"{e.onset:9.2f} {e.offset:9.2f}  {e.score:.2f}  {e.label}" for e in result.value] or ["no events"]


_EVENT_COLUMNS = ["filename", "onset", "offset", "event_label"]
FORMATS: dict[str, dict[str, Callable[[], Format]]] = {
    "tag": {
        "table": lambda: _table(lambda r: [f"{score:.3f}  {label}" for label, score in r.value.items()]),
        "jsonl": lambda: _json_lines("scores", lambda r: r.value),
        "csv": lambda: _delimited(["filename", "label", "score"], _tag_rows, ","),
        "tsv": lambda: _delimited(["filename", "label", "score"], _tag_rows, "\t"),
    },
    "detect": {
        "table": lambda: _table(_event_lines),
        "jsonl": lambda: _json_lines("events", lambda r: [event._asdict() for event in r.value]),
        "csv": lambda: _delimited([*_EVENT_COLUMNS, "score"], _event_rows, ","),
        "tsv": lambda: _delimited(_EVENT_COLUMNS, lambda r: [row[:4] for row in _event_rows(r)], "\t"),
    },
}


def make_format(task: str, name: str) -> Format:
    if name not in FORMATS[task]:
        raise unknown(f"format for {task}", name, FORMATS[task])
    return FORMATS[task][name]()
