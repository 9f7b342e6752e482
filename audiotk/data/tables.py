"""The one reader and writer of tables: manifests, references and predictions."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from audiotk.errors import AudiotkError, faulty

# Other spellings of our column names, after `_plain_name`.
_ALIASES = {
    "file_name": "filename",
    "file": "filename",
    "event_labels": "labels",
    "onset_s": "onset",
    "offset_s": "offset",
}
T = TypeVar("T")
_HEADER_WITHIN = 30  # lines
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252 (which covers Latin-1)."""
    from bs4 import UnicodeDammit  # tries encodings in order; statistical detectors misread short tables

    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def clean_label(text: str) -> str:
    """One spelling for what looks the same: composed accents and single plain spaces."""
    return " ".join(re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFC", text)).split())


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell without stray spaces, or an empty string."""
        return self.cells.get(column, "").strip()

    def number(self, column: str) -> float:
        """A finite number, written with a decimal point or a decimal comma."""
        try:
            value = float(self[column].replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} should be a number such as 1.5, not {self[column]!r}")
        return value

    def error(self, problem: str) -> AudiotkError:
        return AudiotkError(f"{self.path}, line {self.line}: {problem}.")


@dataclass(frozen=True)
class Table:
    path: Path
    headings: dict[str, str]
    """Each column's normalised name, and its heading as written."""
    rows: list[Row]
    repeated: set[str]
    """Columns that appear twice, which matters only if they are used."""

    def has(self, *columns: str) -> bool:
        if doubled := self.repeated.intersection(columns):
            raise AudiotkError(f"{self.path} has more than one `{min(doubled)}` column.")
        return all(column in self.headings for column in columns)

    def lacks(self, wanted: str) -> AudiotkError:
        return AudiotkError(f"{self.path} needs {wanted}. Its columns: {', '.join(self.headings.values())}.")


def _plain_name(heading: str) -> str:
    return re.sub(r"[\s()_-]+", "_", clean_label(heading).casefold()).strip("_")


def _column_names(headings: list[str]) -> list[str]:
    """Another spelling of a column stands for it only if the column itself is absent."""
    plain = [_plain_name(heading) for heading in headings]
    return [name if _ALIASES.get(name) in plain else _ALIASES.get(name, name) for name in plain]


def _find_header(lines: list[str], key: str) -> tuple[int, str] | None:
    """The first line, with its separator, that has a `key` column among others; failing that, alone."""
    candidates = [
        (len(cells) == 1, index, separator)
        for index, line in enumerate(lines)
        for separator in ",\t;|"
        for cells in csv.reader([line[:100_000].rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        if key in _column_names(cells)
    ]
    return min(candidates)[1:] if candidates else None


def read_table(
    path: Path, key: str = "filename", *, exact_names: bool = False, problems: list[str] | None = None
) -> Table:
    """The table whose header holds the column `key`, whatever stands above it. Every cell stays text.

    With `exact_names`, columns keep their headings as names, as they must where those are labels.
    Faulty rows are an error that lists them all; or they are left out and added to `problems`, if that is given.
    """
    lines = list(io.StringIO(read_text(path), newline=""))
    found = _find_header(lines[:_HEADER_WITHIN], key)
    if found is None:
        raise AudiotkError(f"{path} is not a CSV or TSV table, or has no header row with a `{key}` column.")
    start, separator = found
    faults = [] if problems is None else problems
    # A space typed before an opening quote is dropped. Other leading spaces stay: some of Clotho's names have one.
    typed = re.compile(rf'(?<={re.escape(separator)}) +(?="[^"]*" *({re.escape(separator)}|\r?$))')
    reader = csv.reader(
        (line if line.count('"') % 2 else typed.sub("", line) for line in lines[start:]), delimiter=separator
    )
    try:
        headings = [unescape_cell(heading).strip() for heading in next(reader)]
        names = headings if exact_names else _column_names(headings)
        repeated = {name for name in names if names.count(name) > 1}
        width = max(index for index, name in enumerate(names) if name) + 1
        rows, line = [], start + 2
        for cells in reader:
            row = Row(path, line, dict(zip(names, map(unescape_cell, cells), strict=False)))
            line = start + reader.line_num + 1
            if _opens_a_quote(lines[row.line - 1 : line - 1]):
                faults.append(str(row.error("a quotation mark is opened and never closed")))
            elif any(cell.strip() for cell in cells[width:]):
                faults.append(str(row.error(f"more cells than headings; quote a cell that holds {separator!r}")))
            elif any(cell.strip() for cell in cells) and row[key] != headings[names.index(key)]:
                rows.append(row)
    except csv.Error as error:
        raise AudiotkError(f"{path}, line {start + reader.line_num}: {error}.") from error
    table = Table(path, {name: heading for name, heading in zip(names, headings, strict=True) if name}, rows, repeated)
    table.has(key)
    if problems is None and faults:
        raise faulty(faults)
    return table


def read_json_lines(path: Path, parse: Callable[[Any], T], expected: str) -> list[T]:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        try:
            records += [parse(json.loads(line))] if line.strip() else []
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise AudiotkError(f"{path}, line {number}: expected {expected} ({error!r}).") from error
    return records


def _opens_a_quote(lines: list[str]) -> bool:
    """Whether a row of several lines swallowed the rest of the file, not just a cell's line break."""
    return len(lines) > 1 and sum(line.count('"') for line in lines) % 2 == 1


def escape_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. `read_table` removes it."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def format_rows(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    """CSV or TSV text. Strings are escaped for spreadsheets; numbers are written as they are."""
    text = io.StringIO()
    for row in rows:
        line = io.StringIO()
        # With its default line end the writer quotes cells that hold either kind of line break.
        csv.writer(line, delimiter=separator).writerow(escape_cell(c) if isinstance(c, str) else c for c in row)
        text.write(line.getvalue()[:-2] + "\n")
    return text.getvalue()
