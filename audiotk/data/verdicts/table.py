"""The table of verdicts in a review folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

from audiotk.data.clips import Event
from audiotk.data.labels.annotation import Annotation, checked_event
from audiotk.data.locating import locate_files
from audiotk.data.tables import Row, Table, column_name, read_table
from audiotk.errors import AudiotkError, faulty

FILE_NAME = "verdicts.csv"
Decision = Literal["accept", "reject", "relabel", "skip"]
COLUMNS = (
    *("filename", "onset", "offset", "event_label", "verdict"),
    *("detected_onset", "detected_offset", "detected_label", "score", "order"),
)


class Verdict(NamedTuple):
    """What a listener said of one detection.

    Attributes:
        file: The recording's path from the review folder.
        decision: `accept`, `reject`, `relabel` or `skip`.
        event: The span and the class as the listener left them.
        detected: The detection as it was shown.
        order: The order in which detections were being shown.
    """

    file: str
    decision: Decision
    event: Event
    detected: Event
    order: str = ""

    @property
    def is_present(self) -> bool:
        """Whether `event` is heard."""
        return self.decision in ("accept", "relabel")

    @property
    def is_correct(self) -> bool:
        """Whether the detected class is heard."""
        return self.is_present and self.event.label == self.detected.label

    def cells(self) -> dict[str, object]:
        """Its row, by column."""
        values = (self.file, *self.event[:3], self.decision, *self.detected, self.order)
        return dict(zip(COLUMNS, values, strict=True))


def verdicts_file(path: Path) -> Path | None:
    """The table of verdicts that `path` is, or that it holds; None for any other labels."""
    file = path / FILE_NAME if path.is_dir() else path
    if file.suffix.lower() != ".csv" or not file.is_file():
        return None
    with file.open("rb") as stream:
        header = stream.readline(4096).replace(b"\0", b"")  # a spreadsheet may save UTF-16
    return file if "detected_label" in column_name(header.decode(errors="replace")) else None


def read_verdicts(file: Path) -> list[Verdict]:
    """Oldest first."""
    return parse_verdicts(read_table(file))


def parse_verdicts(table: Table) -> list[Verdict]:
    """One for each row. An error lists every faulty row."""
    if not table.has(*COLUMNS):
        raise table.lacks(f"the columns {', '.join(COLUMNS)}")
    verdicts = []
    problems = []
    for row in table.rows:
        try:
            verdicts.append(parse_verdict(row))
        except AudiotkError as error:
            problems.append(str(error))
    if problems:
        raise faulty(problems)
    return verdicts


def parse_verdict(row: Row) -> Verdict:
    decision = row["verdict"].casefold()
    if decision not in get_args(Decision):
        raise row.error(f"a verdict is accept, reject, relabel or skip, not {row['verdict']!r}")
    if not row["filename"]:
        raise row.error("the file name is missing")
    event = checked_event(row, row.number("onset"), row.number("offset"), row["event_label"])
    detected = checked_event(
        row,
        row.number("detected_onset"),
        row.number("detected_offset"),
        row["detected_label"],
        row.number("score"),
    )
    return Verdict(row.cells["filename"], cast(Decision, decision), event, detected, row["order"])


def name_from(folder: Path, recording: Path) -> str:
    """How a review folder names a recording: by a path that holds when the two move together."""
    # The recording's own name stays, even if it is a link.
    path = recording.parent.resolve() / recording.name
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def by_recording(
    verdicts: Sequence[Verdict],
    file: Path,
    audio: Path | None = None,
    *,
    skip_missing: bool = False,
) -> Mapping[Path, list[Verdict]]:
    """The verdicts that are not skips, by their recordings' real paths.

    Args:
        verdicts: Those of `file`.
        file: Their table.
        audio: Where the recordings are, if they have moved.
        skip_missing: Leave out, and list, the recordings that are not there.
    """
    given = [verdict for verdict in verdicts if verdict.decision != "skip"]
    names = {verdict.file: Annotation(verdict.file, str(file), movable=True) for verdict in given}
    paths = locate_files(names, audio or file.parent, skip_missing=skip_missing)
    grouped: dict[Path, list[Verdict]] = {}
    for verdict in given:
        if verdict.file in paths:
            grouped.setdefault(paths[verdict.file].resolve(), []).append(verdict)
    return grouped
