"""Many recordings' events as columns of numbers, from any label file."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from audiotk.data.cells import unescape_cell
from audiotk.data.labels.annotation import Annotation, Annotations, recording_path
from audiotk.data.labels.file import LabelOptions
from audiotk.data.labels.reading import read_labels, require_named_columns
from audiotk.data.tables import clean_label, parse_time
from audiotk.data.verdicts.accepted import accepted_events
from audiotk.data.verdicts.table import verdicts_file
from audiotk.errors import AudiotkError, listing

log = logging.getLogger("audiotk")
MATCH_COLUMNS = ["filename", "onset", "offset", "score"]
"""Those that `find` writes."""
UNNAMED_CLASS = "target"
"""The class of its matches, until someone names it."""
_OWN_COLUMNS = {
    "filename": object,
    "onset": float,
    "offset": float,
    "event_label": object,
    "score": float,
    "clock": object,
}
"""Those that `detect` writes, of which the last two may be missing."""


@dataclass(frozen=True)
class EventTable:
    """Each array is [events].

    Attributes:
        recordings: Every recording that is listed, with events or without.
        labels: The classes, sorted.
        recording: Each event's, as an index of `recordings`.
        label: Each event's, as an index of `labels`.
        onset: In seconds.
        offset: In seconds.
        score: 1 where the table has none.
        clock: The `datetime` of each onset, or None where the table has none.
    """

    recordings: Annotations
    labels: list[str]
    recording: np.ndarray
    label: np.ndarray
    onset: np.ndarray
    offset: np.ndarray
    score: np.ndarray
    clock: np.ndarray

    def take(self, events: np.ndarray) -> EventTable:
        """The events that these indices or this mask select."""
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **{name: array[events] for name, array in arrays.items()})

    def with_labels(self, labels: Iterable[str]) -> EventTable:
        """Only the events of these classes."""
        kept = sorted(set(labels))
        new_index = np.full(len(self.labels), -1)
        for index, label in enumerate(kept):
            new_index[self.labels.index(label)] = index
        renumbered = replace(self, labels=kept, label=new_index[self.label])
        return renumbered.take(renumbered.label >= 0)


def read_event_table(
    path: Path,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
    *,
    clocks: bool = False,
) -> EventTable:
    """The timed events of a table, a label file or a folder of those. Rejected rows are left out.

    Args:
        path: What to read. A review's folder, or its table, gives what was accepted.
        columns: The heading that plays each role, where it is not a usual one.
        encoding: Of the files, if it is not UTF-8, UTF-16 or Windows-1252.
        clocks: Whether the events' clock times are wanted.
    """
    if verdicts := verdicts_file(path):
        log.info("These are the accepted events of %s. Unchecked sound may hold more.", verdicts)
        return from_annotations(accepted_events(verdicts))
    if path.is_file() and not columns and not encoding:
        table = _read_own_table(path, clocks)
        if table is not None:
            return table
    options = LabelOptions(encoding, columns or {}, predictions=True, verdicts=True, clocks=clocks)
    if path.is_file() and _header(path).headings == MATCH_COLUMNS:
        options = replace(options, default_label=UNNAMED_CLASS)
    label_set = read_labels(path, options)
    require_named_columns(options, label_set)
    label_set.require_no_faults()
    label_set.account_for_unread([])
    annotations = label_set.annotations
    untimed = [name for name, annotation in annotations.items() if annotation.events is None]
    if untimed:
        raise AudiotkError(
            f"{path} does not give the onsets and offsets of all that is heard in these "
            f"recordings, as `audiotk detect` does:{listing(untimed)}"
        )
    if path.is_dir() and not annotations:
        raise AudiotkError(f"{path} holds no label files.")
    return from_annotations(annotations)


def from_annotations(annotations: Annotations) -> EventTable:
    """Their events, in order."""
    events = []
    recording = []
    clocks = []
    for number, annotation in enumerate(annotations.values()):
        for index, event in enumerate(annotation.events or ()):
            events.append(event)
            recording.append(number)
            clocks.append(annotation.clocks.get(index))
    labels = sorted({event.label for event in events})
    return EventTable(
        annotations,
        labels,
        recording=np.array(recording, int),
        label=_indices([event.label for event in events], labels),
        onset=np.array([event.onset for event in events], float),
        offset=np.array([event.offset for event in events], float),
        score=np.array([event.score for event in events], float),
        clock=np.array(clocks, object),
    )


def _indices(values: Iterable[str], distinct: Iterable[str]) -> np.ndarray:
    index_of = {value: index for index, value in enumerate(distinct)}
    return np.array([index_of[value] for value in values], int)


def _read_own_table(path: Path, clocks: bool) -> EventTable | None:
    """A table just as `detect` writes it, many times as fast as by the reader of all labels.

    Anything unusual gives None, and is left for that reader to interpret or to name.
    """
    rows = _own_rows(path, clocks)
    if rows is None:
        return None
    columns = rows.dtype.names or ()
    score = rows["score"] if "score" in columns else np.ones(len(rows))
    are_spans = (rows["onset"] >= 0) & (rows["onset"] <= rows["offset"])
    if not (are_spans & np.isfinite(rows["offset"]) & np.isfinite(score)).all():
        return None
    written_names = list(dict.fromkeys(rows["filename"]))
    written_labels = sorted(set(rows["event_label"]), key=unescape_cell)
    names = [recording_path(unescape_cell(name)) for name in written_names]
    labels = [unescape_cell(label) for label in written_labels]
    name_files = all("." in name or name == "-" for name in names)
    if not (name_files and _are_plain(names) and _are_plain(labels)):
        return None
    return EventTable(
        {name: Annotation(name, str(path)) for name in names},
        labels,
        recording=_indices(rows["filename"], written_names),
        label=_indices(rows["event_label"], written_labels),
        onset=rows["onset"],
        offset=rows["offset"],
        score=score,
        clock=rows["clock"] if "clock" in columns else np.full(len(rows), None),
    )


class _Header(NamedTuple):
    headings: list[str]
    separator: str


def _header(path: Path) -> _Header:
    """The first line, read as that of a table that audiotk wrote."""
    with path.open("rb") as file:
        line = file.readline(200).decode("utf-8-sig", errors="replace").rstrip("\r\n")
    separator = "\t" if "\t" in line else ","
    return _Header(line.split(separator), separator)


def _own_rows(path: Path, clocks: bool) -> np.ndarray | None:
    """A record for each row, if the headings and the cells are of the expected kinds."""
    headings, separator = _header(path)
    in_usual_order = headings == [name for name in _OWN_COLUMNS if name in headings]
    if not in_usual_order or headings[:4] != list(_OWN_COLUMNS)[:4]:
        return None

    def parse_clock(text: str) -> datetime | None:
        return parse_time(text) if clocks and text else None

    parsers: dict[str, Callable[[str], Any]] = {
        "filename": sys.intern,  # a million rows then share a few strings
        "event_label": sys.intern,
        "clock": parse_clock,
    }
    converters: dict[int | str, Callable[[str], Any]] = {
        index: parsers[name] for index, name in enumerate(headings) if name in parsers
    }
    with warnings.catch_warnings(action="ignore"):  # of a table with no rows
        try:
            return np.loadtxt(
                path,
                dtype=[(name, _OWN_COLUMNS[name]) for name in headings],
                converters=converters,
                delimiter=separator,
                quotechar='"',
                comments=None,
                skiprows=1,
                encoding="utf-8",
                ndmin=1,
            )
        except ValueError:
            return None


def _are_plain(texts: Sequence[str]) -> bool:
    """Whether they are all different, and none is a list, a ditto mark or a missing value."""
    for text in texts:
        is_odd = '"' in text or text.startswith(("#", "[", "c(")) or text in ("", ".", "NA")
        if is_odd or text != clean_label(text):
            return False
    return len(set(texts)) == len(texts)
