"""Scoring a file of detected events against references."""

import logging
from pathlib import Path

import numpy as np

from audiotk.data.annotations import read_annotations
from audiotk.data.clips import Event
from audiotk.data.matching import pair_files
from audiotk.data.tables import clean_label, read_table
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath
from audiotk.metrics.events import EventResults
from audiotk.metrics.psds import Timeline, psds, timeline_of

log = logging.getLogger("audiotk")


def score_events(
    predictions: StrPath, references: StrPath, *, durations: StrPath | None = None, scores: StrPath | None = None
) -> dict[str, float]:
    """Event and segment F1 with 95% intervals. Either side may be a table, label files or a folder of those.

    With `durations` (a table of `filename` and `duration`), PSDS is added, over the events' own scores. With
    `scores` (a folder as `detect --format scores` writes), it is over every frame threshold, as in DCASE.
    """
    found, wanted = _timelines(Path(predictions)), _timelines(Path(references))
    matched, strays = pair_files(found, wanted)
    if not any(wanted.values()):
        raise AudiotkError(f"{references} holds no event, so there is nothing to find.")
    if strays and not matched:
        raise AudiotkError(f"No predicted file is among the references. The predictions are for:{listing(strays)}")
    if strays and (Path(references).is_dir() or Path(references).suffix.lower() == ".txt"):
        log.warning("These files have no label file, so they are left out as unreviewed:%s", listing(strays))
        strays = []
    heard, listed_labels = ({event.label for own in side.values() for event in own} for side in (found, wanted))
    if strangers := sorted(heard - listed_labels):
        log.warning("No reference has these labels, so their events are all false alarms:%s", listing(strangers))
    if strays:
        log.warning("These files have no reference, so all their events count as false alarms:%s", listing(strays))
    predicted = {name: found[matched[name]] if name in matched else [] for name in wanted} | {
        s: found[s] for s in strays
    }
    truth = [wanted.get(name, []) for name in predicted]
    metrics = EventResults(list(predicted.values()), truth).with_intervals()
    if scores is not None:
        tables = {str(path.relative_to(scores))[:-4]: path for path in sorted(Path(scores).rglob("*.tsv"))}
        timelines = [_read_scores(tables[name]) for name in _for_each(list(predicted), list(tables), scores)]
        return metrics | psds(timelines, truth, sum(next(iter(own.values())).times[-1] for own in timelines))
    if durations is None:
        log.info("PSDS is missing: it needs the files' durations, or their frame scores.")
        return metrics
    listed = {row["filename"]: row.number("duration") for row in read_table(Path(durations)).rows}
    lengths = [listed[name] for name in _for_each(list(predicted), list(listed), durations)]
    labels = {event.label for events in truth for event in events}
    timelines = [
        {label: timeline_of([event for event in events if event.label == label], length) for label in labels}
        for events, length in zip(predicted.values(), lengths, strict=True)
    ]
    return metrics | psds(timelines, truth, sum(lengths))


def _timelines(path: Path) -> dict[str, list[Event]]:
    notes = read_annotations(path)
    if untimed := [name for name, note in notes.items() if note.events is None]:
        raise AudiotkError(f"{path} needs `onset`, `offset` and `event_label`, but has no times for:{listing(untimed)}")
    return {name: note.events or [] for name, note in notes.items()}


def _for_each(files: list[str], available: list[str], source: StrPath) -> list[str]:
    matched, _ = pair_files(available, files)
    if absent := [name for name in files if name not in matched]:
        raise AudiotkError(f"{source} has nothing for these files:{listing(absent)}")
    return [matched[name] for name in files]


def _read_scores(path: Path) -> dict[str, Timeline]:
    table = read_table(path, key="onset", exact_names=True)
    if not table.rows or len(table.headings) < 3:
        raise table.lacks("rows of `onset`, `offset` and a score for each class")
    times = np.array([*(row.number("onset") for row in table.rows), table.rows[-1].number("offset")])
    return {
        clean_label(heading): Timeline(times, np.array([row.number(column) for row in table.rows]))
        for column, heading in list(table.headings.items())[2:]
    }
