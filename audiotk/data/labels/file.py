"""A file that may hold labels, as a format is given it to read."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from audiotk.data.cells import WORKBOOK_SUFFIXES, text_lines, workbook_sheets
from audiotk.data.labels.synonyms import ROLES, is_label_header
from audiotk.data.tables import HEADER_WITHIN, Table, table_in_sheet, table_in_text
from audiotk.data.text import decode_file
from audiotk.errors import AudiotkError, unknown

# What Raven, BirdNET-Analyzer and people put between a recording's name and a label file's suffix.
_TAIL = re.compile(
    r"""
    (\.Table\.\d+)?
    ( \.selections
    | \.BirdNET (\.selection\.table | \.results(\.\w+)?)
    | \.labels?
    | \.annot(ations)?
    )?$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The lines around a table that was pasted from Markdown.
_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)
_TWO_NUMBERS = re.compile(r"(?<![\w.:/-])\d[\d.,:]*\"?\s*[\t,; ]\s*\"?\d[\d.,:]*(?![\w/-])")


@dataclass(frozen=True)
class LabelOptions:
    encoding: str | None = None
    """Of files with no byte-order mark. By default UTF-8, or failing that Windows-1252."""
    columns: Mapping[str, str | None] = field(default_factory=dict)
    """The heading that plays each role, or None for a role that no column is to play."""
    predictions: bool = False
    """Whether to read scores and ignore a reviewer's verdicts. For other labels, the reverse."""
    audio: Path | None = None
    """The folder of the recordings, if it is known."""
    verdicts: bool = False
    """Whether a reviewer's verdicts are heeded in predictions too."""
    clocks: bool = False
    """Whether to read the events' clock times."""
    default_label: str | None = None
    """The class of the events in a table that gives them none."""

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise unknown("role of a column", role, ROLES)


def recording_name(file_name: str) -> str:
    """The recording that a label file is named after.

    `night.txt`, `night.Table.1.selections.txt` and `night.BirdNET.results.csv` all give `night`.
    """
    return _TAIL.sub("", PurePosixPath(file_name).stem, count=1)


class LabelFile:
    """A file whose content is read once, however many formats look at it.

    Args:
        path: The file.
        options: What the user has said about how to read it.
    """

    def __init__(self, path: Path, options: LabelOptions | None = None) -> None:
        self.path = path
        self.suffix = path.suffix.lower()
        self.options = options or LabelOptions()
        self.recording = recording_name(path.name)
        """The recording that the file is named after."""
        self.notes: list[str] = []
        self.problems: list[str] = []
        """A message for each faulty row, so that all can be mended in one go."""
        self.assumed_encoding: str | None = None
        self.named_columns: set[str] = set()
        """The roles in `options.columns` whose headings the file has."""

    @cached_property
    def text(self) -> str:
        """Empty for a workbook."""
        if self.suffix in WORKBOOK_SUFFIXES:
            return ""
        text = decode_file(self.path, self.options.encoding, utf8_first=self.options.predictions)
        self.assumed_encoding = text.assumed
        return _FENCE.sub("", text.content)

    @cached_property
    def table(self) -> Table | None:
        """The table in the text or the workbook, if it has a header of file names or of times."""

        def is_header(names: list[str]) -> bool:
            return is_label_header(names, self.options.columns)

        if self.suffix not in WORKBOOK_SUFFIXES:
            return table_in_text(self.path, self.text, is_header)
        tables = {}
        for sheet, rows in workbook_sheets(self.path).items():
            table = table_in_sheet(self.path, rows, is_header)
            if table:
                tables[sheet] = table
        if len(tables) > 1:
            raise AudiotkError(
                f"{self.path} has labels on several sheets ({', '.join(tables)}). "
                "Save the one to use."
            )
        return next(iter(tables.values()), None)

    def note(self, text: str) -> None:
        """Tell the user, once, what was left out or assumed. `text` follows "In FILE, "."""
        if text not in self.notes:
            self.notes.append(text)

    def lines(self) -> list[tuple[int, str]]:
        """Those that are not blank, each with its number."""
        numbered = enumerate(text_lines(self.text), start=1)
        return [(number, line) for number, line in numbered if line.strip()]

    def json_lines[T](self, parse: Callable[[Any], T], expected: str) -> list[T]:
        """Read a file that has one JSON value on each line.

        Args:
            parse: Makes a record of a line's value.
            expected: What a line should look like, for the error if `parse` fails.
        """
        records = []
        for number, line in self.lines():
            try:
                records.append(parse(json.loads(line)))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise AudiotkError(
                    f"{self.path}, line {number}: expected {expected} ({error!r})."
                ) from error
        return records

    def seems_to_hold_times(self) -> bool:
        """Whether one of its first lines has two numbers side by side."""
        return any(_TWO_NUMBERS.search(line) for _, line in self.lines()[:HEADER_WITHIN])
