"""From a table of events to a summary."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import time, timedelta, tzinfo
from pathlib import Path
from typing import get_args

import numpy as np

from audiotk.audio.clock import HOW_TO_GIVE, start_times
from audiotk.audio.decode import duration
from audiotk.data.event_table import EventTable, read_event_table
from audiotk.errors import AudioError, AudiotkError, listing, unknown
from audiotk.files import StrPath
from audiotk.outputs import check_outputs, write_output
from audiotk.scanning.detections import chosen_events, locate_recordings
from audiotk.scanning.summary.clocks import EPOCH, Readings, parse_zone, shared_zone
from audiotk.scanning.summary.counting import Parts, count_rows
from audiotk.scanning.summary.rows import FORMATS, By, Period, Summary, SummaryRow
from audiotk.workers import on_threads

log = logging.getLogger("audiotk")
_PERIOD_SECONDS = {"hour": 3600, "day": 86400, "hour-of-day": 3600}
_LATEST_OFFSET = 366 * 86400  # seconds
_FORMAT_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".txt": "table", "": "table"}
_NO_START = f"without a start time. Counting --by file needs none. {HOW_TO_GIVE}"
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def summarise(
    events: StrPath,
    *,
    by: By = "hour",
    audio: StrPath | Iterable[StrPath] | None = None,
    classes: str | Sequence[str] | None = None,
    min_score: float | None = None,
    clock_pattern: str | None = None,
    timezone: str | None = None,
    out: StrPath | None = None,
    format: str | None = None,
    plot: StrPath | None = None,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> Summary:
    """Count each class's events, and their seconds, in each period.

    An event is counted where it starts, and its seconds are shared among the periods that it spans.
    Its time comes from the table's `clock` column, or else from `audiotk.start_time`.

    Args:
        events: A table, a label file, a folder of those, or a review folder.
        by: `file`, `hour`, `day` or `hour-of-day`.
        audio: The files and folders that were scanned. Each period then has the time that was
            recorded in it, and one in which nothing was heard has counts of 0.
        classes: The labels to count.
        min_score: Leave out the events that score less.
        clock_pattern: The `pattern` of `audiotk.start_time`. It overrules a `clock` column.
        timezone: Such as `Europe/Paris` or `+02:00`. Times with a UTC offset are converted to it.
        out: A file to write the rows to.
        format: Of that file: `table`, `csv`, `tsv` or `jsonl`. By default its suffix decides.
        plot: A .png, .svg or .pdf file to draw the counts in.
        columns: The heading that plays each role in the table, where it is not a usual one.
        encoding: Of the label files, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    if by not in get_args(By):
        raise unknown("period", by, get_args(By))
    zone = None if timezone is None else parse_zone(timezone)
    format = _checked_format(format, out)
    if plot is not None and Path(plot).suffix.lower() not in _PLOT_SUFFIXES:
        raise AudiotkError(f"A plot is a {' or '.join(_PLOT_SUFFIXES)} file, which {plot} is not.")
    check_outputs([Path(path) for path in (out, plot) if path is not None], [events])

    wants_clocks = by != "file" and clock_pattern is None
    table = read_event_table(Path(events), columns, encoding, clocks=wants_clocks)
    survey = _Survey(table, Path(events), audio)
    chosen = chosen_events(table, classes, min_score)
    if by == "file":
        rows = survey.by_file(chosen)
    else:
        rows = survey.by_time(chosen, by, clock_pattern, zone)
    summary = Summary(by, rows, survey.has_recordings, survey.left_out)

    if out is not None:
        write_output(Path(out), summary.text(format), keep_earlier=bool(summary.left_out))
    if plot is not None:
        from audiotk.scanning.summary.plot import picture  # matplotlib is slow to import

        write_output(Path(plot), picture(summary, Path(plot).suffix[1:].lower()))
    return summary


def _checked_format(format: str | None, out: StrPath | None) -> str:
    suffix = "" if out is None else Path(out).suffix.lower()
    if suffix not in _FORMAT_BY_SUFFIX:
        raise AudiotkError(f"A summary is a .csv, .tsv, .jsonl or .txt file, which {out} is not.")
    if format is not None and format not in FORMATS:
        raise unknown("format for a summary", format, FORMATS)
    return format or _FORMAT_BY_SUFFIX[suffix]


class _Survey:
    """The recordings: first the table's, in its order, and then the others that were given."""

    def __init__(
        self, table: EventTable, path: Path, audio: StrPath | Iterable[StrPath] | None
    ) -> None:
        self.table = table
        self.path = path
        self.names = list(table.recordings)
        self.paths: dict[str, Path] | None = None
        self.has_recordings = False
        self.seconds = np.zeros(len(self.names))
        self.left_out: dict[str, str] = {}
        if audio is not None:
            self._measure(audio)

    def _measure(self, audio: StrPath | Iterable[StrPath]) -> None:
        self.has_recordings = True
        paths, unlisted = locate_recordings(self.table.recordings, self.path, audio)
        self.paths = paths
        for path in unlisted:
            self.names.append(str(path))
            paths[str(path)] = path

        def seconds_of(name: str) -> float:
            if name not in paths:
                self.left_out[name] = "not among the recordings that were given"
                return 0.0
            try:
                return duration(paths[name])
            except (AudioError, OSError) as error:
                self.left_out[name] = f"unreadable ({getattr(error, 'strerror', error)})"
                return 0.0

        self.seconds = np.array(on_threads(seconds_of, self.names))

    def by_file(self, events: EventTable) -> list[SummaryRow]:
        is_counted = self._counted()
        events = events.take(is_counted[events.recording])
        order = sorted(range(len(self.names)), key=self.names.__getitem__)
        rank = np.argsort(np.array(order, int))  # each recording's place in that order
        return count_rows(
            Parts.whole(rank[events.recording], events.offset - events.onset),
            events.label,
            events.labels,
            listened=Parts.whole(rank[is_counted], self.seconds[is_counted]),
            knows_seconds=self.has_recordings,
            name_period=lambda place: self.names[order[place]],
        )

    def by_time(
        self, events: EventTable, by: By, pattern: str | None, zone: tzinfo | None
    ) -> list[SummaryRow]:
        if events.offset.max(initial=0) > _LATEST_OFFSET:
            raise AudiotkError(
                f"An event in {self.path} ends at {events.offset.max():.0f} s. "
                "Times are in seconds from the start of their own recording."
            )
        starts = self._starts(pattern)
        is_counted = self._counted()
        events = events.take(is_counted[events.recording])
        # Several sessions of live sound may share a name, so each event's own clock comes first.
        event_starts = _recording_starts(events).or_else(starts.take(events.recording))
        starts = starts.take(is_counted)
        if zone is not None:
            starts = starts.in_zone(zone)
            event_starts = event_starts.in_zone(zone)
        offsets = np.concatenate([starts.utc_offset, event_starts.utc_offset])
        common_zone = shared_zone(offsets, is_converted=zone is not None)

        def parts(starts: np.ndarray, ends: np.ndarray) -> Parts:
            cut = Parts.cut(starts, ends, _PERIOD_SECONDS[by])
            return cut.repeating(24) if by == "hour-of-day" else cut

        def name_period(number: int) -> Period:
            if by == "hour-of-day":
                return time(number, tzinfo=common_zone)
            start = EPOCH + timedelta(seconds=number * _PERIOD_SECONDS[by])
            return start.replace(tzinfo=common_zone)

        listened = None
        if self.has_recordings:
            listened = parts(starts.face, starts.face + self.seconds[is_counted])
        return count_rows(
            parts(event_starts.face + events.onset, event_starts.face + events.offset),
            events.label,
            events.labels,
            listened,
            knows_seconds=self.has_recordings,
            name_period=name_period,
        )

    def _starts(self, pattern: str | None) -> Readings:
        """Each recording's, from the table or else from the file. Those with none are left out."""
        timed = self.table.take(self.table.clock.astype(bool))
        recordings, first_events = np.unique(timed.recording, return_index=True)
        listed = Readings.of([None] * len(self.names))
        listed.face[recordings], listed.utc_offset[recordings] = _recording_starts(
            timed.take(first_events)
        )

        sought = [
            name for name, known in zip(self.names, listed.is_known, strict=True) if not known
        ]
        paths = self.paths
        if paths is None:
            unknown_recordings = {name: self.table.recordings[name] for name in sought}
            paths = locate_recordings(unknown_recordings, self.path, None).paths
        files = {name: str(paths.get(name, name)) for name in sought if name not in self.left_out}
        found = start_times(files.values(), pattern)
        for name, file in files.items():
            if file not in found:
                self.left_out[name] = _NO_START
        return listed.or_else(Readings.of(found.get(files.get(name, "")) for name in self.names))

    def _counted(self) -> np.ndarray:
        """Boolean [recordings]. The others are named; and if that is all the table's, it fails."""
        by_reason = defaultdict(list)
        for name in self.names:
            if name in self.left_out:
                by_reason[self.left_out[name]].append(name)
        messages = [
            f"{len(names)} recordings are left out, as they are {reason}:{listing(names)}"
            for reason, names in by_reason.items()
        ]
        if messages and self.left_out.keys() >= set(self.table.recordings or self.names):
            raise AudiotkError("\n".join(messages))
        for message in messages:
            log.error("%s", message)
        return np.array([name not in self.left_out for name in self.names], bool)


def _recording_starts(events: EventTable) -> Readings:
    """When each event's recording began, by the event's own clock time."""
    clocks = Readings.of(events.clock)
    # Both were written to the millisecond.
    return clocks._replace(face=np.round(clocks.face - events.onset, 3))
