"""What a table says about each file: labels, events or captions, and its split, fold and group."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from audiotk.data.clips import Event, Split
from audiotk.data.label_files import checked_event, read_label_file, read_label_folder, recording_name
from audiotk.data.tables import Row, Table, clean_label, read_table
from audiotk.errors import AudiotkError, listing

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "dev", "development"], "train"),
    **dict.fromkeys(["validation", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


@dataclass
class Annotation:
    written_name: str
    """The file name with its spaces: some of Clotho's begin with one."""
    labels: list[str] | None = None
    events: list[Event] | None = None
    captions: list[str] = field(default_factory=list)
    split: Split | None = None
    fold: str | None = None
    group: str | None = None


def read_annotations(path: Path) -> dict[str, Annotation]:
    """By file name, with forward slashes: from a table, a label file, or a folder of label files."""
    timelines = read_label_folder(path) if path.is_dir() else read_label_file(path, recording_name(Path(path.name)))
    if timelines is None:
        return annotations_of(read_table(path))
    if path.is_dir() and not timelines:
        raise AudiotkError(f"{path} holds no Audacity or Raven label files.")
    return {name: Annotation(name, list(dict.fromkeys(e.label for e in own)), own) for name, own in timelines.items()}


def annotations_of(table: Table) -> dict[str, Annotation]:
    label_columns = [column for column in ("labels", "label", "event_label") if table.has(column)]
    if len(label_columns) > 1:
        raise table.lacks(f"just one of the columns {' and '.join(label_columns)}")
    if table.has("onset") != table.has("offset"):
        raise table.lacks("both `onset` and `offset`, or neither")
    caption_columns = [c for c in table.headings if re.fullmatch(r"caption(_?\d+|_predicted|s)?", c)]
    found: dict[str, Annotation] = {}
    untimed, blank = set(), []
    for row in table.rows:
        if not row["filename"]:
            raise row.error("the file name is missing")
        name = row["filename"].replace("\\", "/")
        note = found.setdefault(name, Annotation(row.cells["filename"].replace("\\", "/")))
        _add_placement(note, row)
        note.captions += [row[column] for column in caption_columns if row[column]]
        blank += [f"{name} (line {row.line}, {column})" for column in caption_columns if not row[column]]
        if not label_columns:
            continue
        cell = row[label_columns[0]]
        parts = cell.split(",") if label_columns == ["labels"] else [cell]
        labels = [label for label in map(clean_label, parts) if label]
        note.labels = list(dict.fromkeys((note.labels or []) + labels))
        if table.has("onset"):
            note.events = note.events or []
            if row["onset"] or row["offset"]:
                times = row.number("onset"), row.number("offset")
                note.events += [checked_event(row, *times, label) for label in labels or [""]]
            elif labels:
                untimed.add(name)
    for name in untimed:  # one label without times leaves the file's timeline incomplete
        found[name].events = None
    if blank:
        logging.getLogger("audiotk").warning("In %s, %d captions are empty:%s", table.path, len(blank), listing(blank))
    return found


def _add_placement(note: Annotation, row: Row) -> None:
    split = row["split"].casefold()
    if split and split not in _SPLITS:
        raise row.error(f"split should be train, validation or test, not {row['split']!r}")
    fold = re.sub(r"^(\d+)[.,]0+$", r"\1", row["fold"])  # spreadsheets write 1 as 1.0
    for column, value in (("split", _SPLITS.get(split)), ("fold", fold), ("group", row["group"])):
        if value and getattr(note, column) not in (None, value):
            raise row.error(f"{row['filename']} is in {column} {value} here but {getattr(note, column)} above")
        if value:
            setattr(note, column, value)
