"""A review folder's table of verdicts, which is on disk whenever a change returns."""

from collections.abc import Callable, Mapping
from pathlib import Path

from audiotk.data.cells import format_rows
from audiotk.data.tables import Row, read_table
from audiotk.data.verdicts.table import (
    COLUMNS,
    FILE_NAME,
    Verdict,
    parse_verdict,
    parse_verdicts,
    verdicts_file,
)
from audiotk.errors import AudiotkError
from audiotk.files import remove_partials, write_text


class VerdictStore:
    """The file is replaced whole, so it is never torn. Columns that a user has added are kept.

    Args:
        folder: The review folder. The caller holds its lock.

    Attributes:
        verdicts: Oldest first.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        if self.path.exists() and verdicts_file(self.path) is None:
            raise AudiotkError(f"{self.path} is not a review's table. Use another folder.")
        remove_partials(folder)
        self.verdicts: list[Verdict] = []
        self._lines: list[str] = []
        """One for each verdict."""
        self._headings = {name: name for name in COLUMNS}
        self._version: tuple[int, int] | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Read the file again if someone else has changed it, and say whether they had."""
        version = self._version_on_disk()
        if version is None or version == self._version:
            return False
        table = read_table(self.path)
        self.verdicts = parse_verdicts(table)
        self._headings = table.headings
        pairs = zip(table.rows, self.verdicts, strict=True)
        self._lines = [self._line(row.cells | verdict.cells()) for row, verdict in pairs]
        self._version = version
        return True

    def add(self, verdict: Verdict) -> None:
        cells = verdict.cells()
        texts = {column: str(value) for column, value in cells.items()}
        parse_verdict(Row(self.path, len(self._lines) + 2, texts))  # it must read back
        self._save([*self.verdicts, verdict], [*self._lines, self._line(cells)])

    def remove(self, is_unwanted: Callable[[Verdict], bool]) -> None:
        kept = [index for index, verdict in enumerate(self.verdicts) if not is_unwanted(verdict)]
        self._save([self.verdicts[index] for index in kept], [self._lines[index] for index in kept])

    def _line(self, cells: Mapping[str, object]) -> str:
        return format_rows([[cells.get(column, "") for column in self._headings]])

    def _save(self, verdicts: list[Verdict], lines: list[str]) -> None:
        text = format_rows([list(self._headings.values())]) + "".join(lines)
        write_text(self.path, text)
        self.verdicts = verdicts
        self._lines = lines
        self._version = self._version_on_disk()

    def _version_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns
