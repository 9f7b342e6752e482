"""What a table says about each file: labels, events or captions, and its split, fold and group."""

import logging
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audiotk.data.clips import Event, Split
from audiotk.data.label_files import checked_event, read_label_file, read_label_folder, recording_name
from audiotk.data.tables import Row, Table, clean_label, read_json_lines, read_table
from audiotk.errors import AudiotkError, faulty, listing

SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "dev", "development"], "train"),
    **dict.fromkeys(["validation", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


@dataclass
class Annotation:
    written_name: str
    """The file name with its spaces: some of Clotho's begin with one."""
    origin: str = ""
    """The table and line that first name the file."""
    labels: list[str] | None = None
    events: list[Event] | None = None
    captions: list[str] = field(default_factory=list)
    split: Split | None = None
    fold: str | None = None
    group: str | None = None


def read_annotations(path: Path) -> dict[str, Annotation]:
    """By file name, with forward slashes: from a table, a label file, or a folder of label files."""
    if path.is_file() and path.suffix.lower() in (".jsonl", ".json"):
        return _detections(path)
    timelines = read_label_folder(path) if path.is_dir() else read_label_file(path, recording_name(Path(path.name)))
    if timelines is None:
        problems: list[str] = []
        found = annotations_of(read_table(path, problems=problems), problems)
        if problems:
            raise faulty(problems)
        return found
    if path.is_dir() and not timelines:
        raise AudiotkError(f"{path} holds no Audacity or Raven label files.")
    return {
        name: Annotation(name, labels=list(dict.fromkeys(e.label for e in own)), events=own)
        for name, own in timelines.items()
    }


def _detections(path: Path) -> dict[str, Annotation]:
    """As `detect --format jsonl` writes them."""

    def parse(record: Any) -> tuple[str, list[Event]]:
        events = [
            Event(float(e["onset"]), float(e["offset"]), clean_label(e["label"]), e.get("score", 1.0))
            for e in record["events"]
        ]
        return str(record["file"]), events

    pairs = read_json_lines(path, parse, '{"file": ..., "events": [...]}')
    return {name: Annotation(name, labels=list(dict.fromkeys(e.label for e in own)), events=own) for name, own in pairs}


def annotations_of(table: Table, problems: list[str]) -> dict[str, Annotation]:
    """A faulty row adds its message to `problems`."""
    label_columns = [column for column in ("labels", "label", "event_label") if table.has(column)]
    if len(label_columns) > 1:
        raise table.lacks(f"just one of the columns {' and '.join(label_columns)}")
    if table.has("onset") != table.has("offset"):
        raise table.lacks("both `onset` and `offset`, or neither")
    caption_columns = [c for c in table.headings if re.fullmatch(r"caption(_?\d+|_predicted|s)?", c) and table.has(c)]
    table.has("split", "fold", "group")
    found: dict[str, Annotation] = {}
    untimed, blank = set(), []
    for row in table.rows:
        if not row["filename"]:
            problems.append(str(row.error("the file name is missing")))
            continue
        name, written = (
            posixpath.normpath(cell.replace("\\", "/")) for cell in (row["filename"], row.cells["filename"])
        )
        note = found.setdefault(name, Annotation(written, f"{table.path}, line {row.line}"))
        note.captions += [row[column] for column in caption_columns if row[column]]
        blank += [f"{name} (line {row.line}, {column})" for column in caption_columns if not row[column]]
        try:
            _add_placement(note, row)
            if label_columns and not _add_labels(note, row, label_columns[0], table.has("onset")):
                untimed.add(name)
        except AudiotkError as error:
            problems.append(str(error))
    for name in untimed:  # one label without times leaves the file's timeline incomplete
        found[name].events = None
    if blank:
        logging.getLogger("audiotk").warning("In %s, %d captions are empty:%s", table.path, len(blank), listing(blank))
    return found


def _add_labels(note: Annotation, row: Row, column: str, has_times: bool) -> bool:
    """Returns whether the row keeps the file's timeline complete."""
    labels = [
        label for label in map(clean_label, row[column].split(",") if column == "labels" else [row[column]]) if label
    ]
    note.labels = list(dict.fromkeys((note.labels or []) + labels))
    if not (row["onset"] or row["offset"]):
        note.events = note.events or []
        return has_times and not labels
    times = row.number("onset"), row.number("offset")
    note.events = note.events or []
    note.events += [checked_event(row, *times, label) for label in labels or [""]]
    return True


def _add_placement(note: Annotation, row: Row) -> None:
    split = row["split"].casefold()
    if split and split not in SPLITS:
        raise row.error(f"split should be train, validation or test, not {row['split']!r}")
    fold = re.sub(r"^(\d+)[.,]0+$", r"\1", row["fold"])  # spreadsheets write 1 as 1.0
    for column, value in (("split", SPLITS.get(split)), ("fold", fold), ("group", row["group"])):
        if value and getattr(note, column) not in (None, value):
            raise row.error(f"{row['filename']} is in {column} {value} here but {getattr(note, column)} above")
        if value:
            setattr(note, column, value)
