"""Selection tables of Raven, and of the tools that imitate it, such as BirdNET-Analyzer."""

import glob
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from audiotk import (
    Annotation,
    Annotations,
    AudioError,
    AudiotkError,
    Event,
    FileResult,
    Format,
    LabelFile,
    Scan,
)
from audiotk.audio.decode import duration
from audiotk.data.cells import WORKBOOK_SUFFIXES, format_rows
from audiotk.data.labels.annotation import recording_path
from audiotk.data.labels.columns import is_missing
from audiotk.data.labels.table import TableReader
from audiotk.data.tables import Row, Table, parse_number

_HEADER = [
    "Selection",
    "View",
    "Channel",
    "Begin Time (s)",
    "End Time (s)",
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Begin Path",
    "File Offset (s)",
    "Annotation",
    "Score",
]
_FILE_COLUMNS = ("begin_path", "begin_file")


class Raven(Format):
    """A Raven selection table: one for all the recordings, or in a folder one for each."""

    tasks = ("detect",)
    recording_suffix = ".Table.1.selections.txt"
    label_suffixes = (".txt", ".tsv", ".csv", *WORKBOOK_SUFFIXES)
    lists_quiet_recordings = False
    writes_clock = True

    def write(self, results: Iterable[FileResult], stream: IO, scan: Scan) -> None:
        header = _HEADER if scan.starts is None else [*_HEADER, "Clock"]
        stream.write(format_rows([header], "\t"))
        selections = itertools.count(1)
        nyquist = scan.info.sample_rate // 2
        start = 0.0  # Raven lays the files end to end, and counts time from the start of the first
        for result in results:
            path = str(Path(result.file).absolute())
            rows = []
            for event in result.value:
                cells = {
                    "Selection": next(selections),
                    "View": "Spectrogram 1",
                    "Channel": 1,
                    "Begin Time (s)": round(start + event.onset, 6),
                    "End Time (s)": round(start + event.offset, 6),
                    "Low Freq (Hz)": 0,
                    "High Freq (Hz)": nyquist,
                    "Begin Path": path,
                    "File Offset (s)": event.onset,
                    "Annotation": event.label,
                    "Score": round(event.score, 4),
                    "Clock": scan.clock(result.file, event.onset),
                }
                rows.append([cells[heading] for heading in header])
            stream.write(format_rows(rows, "\t"))
            start += result.duration

    def read(self, file: LabelFile) -> Annotations | None:
        if file.table is None or not file.table.has("begin_time_s", "end_time_s"):
            return None
        return _RavenReader(file, file.table).read()


class _RavenReader(TableReader):
    understood = frozenset(
        {*_FILE_COLUMNS, "end_path", "end_file", "file_offset_s", "delta_time_s", "selection"}
    )

    def __init__(self, file: LabelFile, table: Table) -> None:
        super().__init__(file, table)
        self._views: dict[tuple[str, str, Event], set[tuple[str, str]]] = defaultdict(set)
        """By recording, selection number and event: the views and channels it was listed for."""
        self._repeats = 0
        self._starts: dict[str, float] = {}
        """Where each recording starts on the table's own timeline."""
        for row in table.rows:
            begin = parse_number(row["begin_time_s"])
            onset = parse_number(row["file_offset_s"])
            if begin is not None and onset is not None:
                self._starts[self.recording_of(row)] = begin - onset

    def read(self) -> Annotations:
        self._require_times_within_files()
        annotations = super().read()
        if not annotations:
            annotations[self.file.recording] = Annotation.timed(
                self.file.recording, [], str(self.file.path)
            )
        for annotation in annotations.values():
            annotation.movable = True
        if self._repeats:
            self.file.note(f"{self._repeats} rows repeat an earlier row exactly, and count once")
        if self.columns.filename is None and self._reuses_selection_numbers():
            self.file.note(
                "selection numbers start again, as in joined tables, "
                "but no column names the recordings. "
                f"All rows are taken to be of {self.file.recording}"
            )
        return annotations

    def recording_of(self, row: Row) -> str:
        if self.columns.filename in _FILE_COLUMNS:
            return row["begin_path"] or row["begin_file"] or self._sole_recording()
        return super().recording_of(row)

    def _sole_recording(self) -> str:
        """For a row with no file name, as one that was typed into the table has."""
        names = {row["begin_path"] or row["begin_file"] for row in self.table.rows} - {""}
        if len(names) > 1:
            raise AudiotkError(
                f"{self.file.path} spans several files, but some of its rows have no `Begin File`."
            )
        return names.pop() if names else self.file.recording

    def times_of(self, row: Row) -> tuple[float, float] | None:
        times = super().times_of(row)
        if (
            times is None
            or is_missing(row["file_offset_s"])
            or self.columns.onset != "begin_time_s"
        ):
            return times
        begin, end = times
        onset = row.number("file_offset_s")
        return onset, round(onset + end - begin, 6)

    def add_event(self, row: Row, annotation: Annotation, event: Event) -> None:
        if self._was_listed(row, annotation, event):
            return
        last = self._later_recording(row)
        if last is None:
            super().add_event(row, annotation, event)
            return
        for name, onset, offset in self._parts(row, event, last):
            if onset < offset:
                self.annotation(name, row).add_event(
                    event._replace(onset=round(onset, 6), offset=round(offset, 6))
                )

    def _was_listed(self, row: Row, annotation: Annotation, event: Event) -> bool:
        """Raven lists a selection once for each view."""
        if not row["selection"]:
            return False
        views = self._views[annotation.written_name, row["selection"], event]
        view = (row["view"], row["channel"])
        was_listed = bool(views)
        if view in views:
            self._repeats += 1
        views.add(view)
        return was_listed

    def _later_recording(self, row: Row) -> str | None:
        """The recording in which a selection ends, if that is not the one in which it begins."""
        first = recording_path(self.recording_of(row))
        last = row["end_path"] or row["end_file"]
        if not last or _base_name(last) == _base_name(first):
            return None
        return str(PurePosixPath(first).with_name(_base_name(last)))

    def _parts(self, row: Row, event: Event, last: str) -> list[tuple[str, float, float]]:
        """A selection that runs from file to file, as its recording, onset and offset in each."""
        first = self.recording_of(row)
        origin = row.number("begin_time_s") - event.onset
        # From here on, times count from the start of the first file.
        starts = {}
        for name, start in self._starts.items():
            if event.onset < start - origin <= event.offset + 1e-3:
                starts[name] = start - origin
        if _base_name(last) not in map(_base_name, starts):
            starts[last] = self._length_of(row, first, last)
        names = [first, *sorted(starts, key=starts.__getitem__)]
        edges = [0.0, *sorted(starts.values()), math.inf]
        parts = []
        for name, (start, end) in zip(names, itertools.pairwise(edges), strict=True):
            parts.append((name, max(event.onset, start) - start, min(event.offset, end) - start))
        return parts

    def _length_of(self, row: Row, first: str, last: str) -> float:
        folder = self.file.options.audio or self.file.path.parent
        for path in (folder / recording_path(first), *folder.rglob(glob.escape(_base_name(first)))):
            try:
                return duration(path)
            except AudioError, OSError:
                continue
        raise row.error(
            f"the selection runs from {first} into {last}, and neither the table nor a recording "
            f"in {folder} shows where the one ends. Split it in two"
        )

    def _reuses_selection_numbers(self) -> bool:
        selections = {
            (row["selection"], row["begin_time_s"], self.recording_of(row))
            for row in self.table.rows
        }
        numbers = [number for number, *_ in selections if number]
        return len(set(numbers)) < len(numbers)

    def _require_times_within_files(self) -> None:
        """With no `File Offset (s)`, times may run on from file to file.

        Such a table is refused, unless its rows show that they do not.
        """
        if self.columns.filename not in _FILE_COLUMNS:
            # It is another tool's column, added to each file's own table.
            return
        begins = defaultdict(list)
        for row in self.table.rows:
            begin = parse_number(row["begin_time_s"])
            if begin is not None and is_missing(row["file_offset_s"]):
                begins[self.recording_of(row)].append(begin)
        spans = sorted((min(times), max(times)) for times in begins.values())
        overlap = any(start <= end for (_, end), (start, _) in itertools.pairwise(spans))
        if len(spans) > 1 and not overlap and not self._reuses_selection_numbers():
            raise AudiotkError(
                f"{self.file.path} spans several files, so it needs Raven's `File Offset (s)` "
                "column. If its times already count from the start of each file, "
                "rename its file column `filename`."
            )


def _base_name(path: str) -> str:
    return PurePosixPath(recording_path(path)).name
