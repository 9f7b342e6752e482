"""Audacity's label files and Raven's selection tables."""

import re
from pathlib import Path

from audiotk.data.clips import Event
from audiotk.data.tables import Row, Table, clean_label, read_table, read_text
from audiotk.errors import AudiotkError

Timelines = dict[str, list[Event]]
"""By recording. A name that comes from the label file's own may lack the audio's suffix."""

_RAVEN_LABELS = ("annotation", "label", "event_label", "species", "class", "common_name", "tags", "sound_type")
_AUDACITY_LINE = re.compile(r' *"?\d[\d.,eE+-]*"? *\t *"?\d[\d.,eE+-]*"? *(\t|$)')


def recording_name(path: Path) -> str:
    """`night.txt` and `night.Table.1.selections.txt` belong to `night`."""
    return re.sub(r"(\.Table\.\d+)?(\.selections)?\.txt$", "", path.as_posix(), flags=re.IGNORECASE)


def read_label_file(path: Path, name: str) -> Timelines | None:
    """None if the file is of neither kind. `name` is the recording, unless the file names its own."""
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(re.split("\r\n|\r|\n", text), 1) if line.strip()]
    if any(re.search(r"begin time ?\(s\)", line, re.IGNORECASE) for _, line in lines[:30]):
        return _raven(read_table(path, key="begin_time_s"), name)
    if not (_AUDACITY_LINE.match(lines[0][1]) if lines else path.suffix.lower() == ".txt"):
        return None
    rows = (
        Row(path, number, dict(zip(("onset", "offset", "label"), _cells(line), strict=False)))
        for number, line in lines
        if not line.startswith("\\")  # the frequency range of the label above
    )
    return {name: [checked_event(row, row.number("onset"), row.number("offset"), row["label"]) for row in rows]}


def _cells(line: str) -> list[str]:
    """Without the quotes that a spreadsheet may have added."""
    return [
        re.sub(r'^\s*"(.*)"\s*$', lambda quoted: quoted[1].replace('""', '"'), cell) for cell in line.split("\t", 2)
    ]


def read_label_folder(folder: Path) -> Timelines:
    """Every .txt file of either kind; other text, such as a README, is passed over."""
    timelines: Timelines = {}
    for path in sorted(folder.rglob("*.[tT][xX][tT]")):
        name = recording_name(path.relative_to(folder))
        for file, events in ({} if path.name.startswith(".") else read_label_file(path, name) or {}).items():
            timelines.setdefault(file, []).extend(events)
    return timelines


def checked_event(row: Row, onset: float, offset: float, label: str) -> Event:
    if not 0 <= onset <= offset:
        raise row.error(f"an event cannot run from {onset} s to {offset} s")
    if not clean_label(label):
        raise row.error("the event has times but no label")
    return Event(onset, offset, clean_label(label), row.number("score") if row["score"] else 1.0)


def _raven(table: Table, name: str) -> Timelines:
    label = next((column for column in _RAVEN_LABELS if table.has(column)), None)
    if label is None:
        raise table.lacks("a column of labels, such as Annotation or Species")
    timelines: Timelines = {}
    seen = set()
    for row in table.rows:
        if row["selection"] in seen:  # Raven repeats a selection for each view
            continue
        seen.add(row["selection"] or row.line)
        begin, end = row.number("begin_time_s"), row.number("end_time_s")
        onset = row.number("file_offset_s") if table.has("file_offset_s") else begin
        file = (row["begin_path"] or row["begin_file"]).replace("\\", "/") or name
        timelines.setdefault(file, []).append(checked_event(row, onset, round(onset + end - begin, 6), row[label]))
    if len(timelines) > 1 and not table.has("file_offset_s"):
        raise AudiotkError(f"{table.path} spans several files, so it needs Raven's `File Offset (s)` column.")
    return timelines or {name: []}
