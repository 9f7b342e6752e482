"""Scoring a file of detected events against references."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from audiotk.data.clips import Event
from audiotk.data.labels.file import LabelFile
from audiotk.data.labels.reading import LabelSet, read_labels
from audiotk.data.labels.synonyms import columns_for
from audiotk.data.labels.table import seconds_in
from audiotk.data.manifest import Checked
from audiotk.data.matching import pair_files
from audiotk.data.tables import clean_label, read_table
from audiotk.errors import AudiotkError, faulty, listing, unknown
from audiotk.files import StrPath
from audiotk.metrics.events import Detections, EventResults
from audiotk.metrics.label_sets import read_sides
from audiotk.metrics.metric import require_metrics
from audiotk.metrics.spans import COLLAR
from audiotk.metrics.thresholding import Timeline

log = logging.getLogger("audiotk")


def score_events(
    predictions: StrPath,
    references: StrPath,
    *,
    durations: StrPath | None = None,
    scores: StrPath | None = None,
    collar: float = COLLAR,
    checked: Checked | None = None,
    metrics: Sequence[str] = (),
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> dict[str, float]:
    """Event and segment F1 with 95% intervals, and PSDS where it can be had.

    With several classes, each also has its own scores, under keys such as `event_f1/dog`.

    Args:
        predictions: A table, a label file, or a folder of those.
        references: Likewise.
        durations: A table of `filename` and `duration`. PSDS is then over the events' own scores.
        scores: A folder as `detect --format scores` writes. PSDS is then over every frame
            threshold, as in DCASE.
        collar: Seconds that a matching event's onset may be off. Its offset may be off by that,
            or by a fifth of the reference's length.
        checked: For predicted files with no reference: `all` counts their events as false alarms,
            and `listed` leaves them out. By default a table is taken to cover all, and recordings'
            own label files not.
        metrics: The names of those to give; by default all that are installed.
        columns: The heading that plays each role in the tables, where it is not a usual one.
        encoding: Of the label files, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    if checked not in (None, "all", "listed"):
        raise unknown("value of `checked`", checked, ["all", "listed"])
    if not 0 < collar < math.inf:
        raise AudiotkError(f"A collar is a number of seconds above 0, not {collar}.")
    require_metrics(metrics, "events")
    prediction_set, reference_set = read_sides(predictions, references, columns, encoding)
    found, true = _paired_events(prediction_set, reference_set, checked)
    files = list(found)
    predicted = list(found.values())
    if scores is not None:
        timelines = _frame_timelines(Path(scores), files)
    elif durations is not None:
        timelines = _event_timelines(predicted, true, _durations(Path(durations), files))
    else:
        log.info("PSDS is missing: it needs the files' durations, or their frame scores.")
        return _scores(EventResults(predicted, true, collar=collar), metrics)

    def sweep() -> list[Detections]:
        return [_detections(by_label) for by_label in timelines]

    seconds = [_duration(by_label) for by_label in timelines]
    results = EventResults(predicted, true, seconds=seconds, sweep=sweep, collar=collar)
    return _scores(results, metrics)


def references_for(files: Collection[str], references: StrPath) -> dict[str, list[Event]]:
    """The true events of those of `files` that a table, a label file or a folder of those lists."""
    labels = read_labels(Path(references))
    labels.require_no_faults()
    labels.account_for_unread(files)
    true = _events_by_file(labels)
    matched, strays = pair_files(files, true, movable=labels.movable())
    if not matched:
        raise AudiotkError(f"{references} labels none of these recordings:{listing(strays)}")
    if strays:
        log.info("%s has no references for these recordings:%s", references, listing(strays))
    return {file: true[name] for name, file in matched.items()}


def _scores(results: EventResults, metrics: Sequence[str]) -> dict[str, float]:
    scores = results.with_intervals(names=metrics or None)
    if not metrics and len(results.labels) > 1:
        for name, values in results.class_scores().items():
            for label, value in zip(results.labels, values.tolist(), strict=True):
                if math.isfinite(value):
                    scores[f"{name}/{label}"] = value
    return scores


def _duration(by_label: dict[str, Timeline]) -> float:
    """A file's length in seconds, at which every class's timeline ends."""
    any_timeline = next(iter(by_label.values()))
    return any_timeline.times[-1]


def _detections(by_label: dict[str, Timeline]) -> Detections:
    return {label: timeline.detections() for label, timeline in by_label.items()}


def _event_timelines(
    predicted: list[list[Event]], true: list[list[Event]], durations: list[float]
) -> list[dict[str, Timeline]]:
    """For each file and each class that has references, the scores of its detected events."""
    labels = {event.label for events in true for event in events}
    timelines: list[dict[str, Timeline]] = []
    for events, seconds in zip(predicted, durations, strict=True):
        by_label = {}
        for label in labels:
            of_class = [event for event in events if event.label == label]
            by_label[label] = Timeline.of_events(of_class, seconds)
        timelines.append(by_label)
    return timelines


def _paired_events(
    predictions: LabelSet, references: LabelSet, checked: Checked | None
) -> tuple[dict[str, list[Event]], list[list[Event]]]:
    """The predicted events of each file that is scored, and the true ones in the same order."""
    found = _events_by_file(predictions)
    true = _events_by_file(references)
    if not any(true.values()):
        raise AudiotkError(f"{references.path} holds no event, so there is nothing to find.")
    matched, strays = pair_files(found, true, movable=predictions.movable() | references.movable())
    if strays and not matched and any(found[name] for name in strays):
        raise AudiotkError(
            f"No predicted file is among the references. The predictions are for:{listing(strays)}"
        )
    if not matched:  # any strays are then files with no events
        strays = []
    if checked is None:
        checked = "all" if references.tables else "listed"
    if strays and checked == "listed":
        log.warning(
            "%s says nothing of these files, so they are left out as unreviewed:%s",
            references.path,
            listing(strays),
        )
        strays = []
    if strays:
        log.warning(
            "These files have no reference, so all their events count as false alarms:%s",
            listing(strays),
        )

    paired = {name: found[matched[name]] if name in matched else [] for name in true}
    paired.update({name: found[name] for name in strays})
    found_labels = {event.label for events in paired.values() for event in events}
    true_labels = {event.label for events in true.values() for event in events}
    if strangers := sorted(found_labels - true_labels):
        log.warning(
            "No reference has these labels, so their events are all false alarms:%s",
            listing(strangers),
        )
    return paired, [true.get(name, []) for name in paired]


def _events_by_file(labels: LabelSet) -> dict[str, list[Event]]:
    if labels.path.is_dir() and not labels.annotations:
        raise AudiotkError(f"{labels.path} holds no label files.")
    untimed = [name for name, annotation in labels.annotations.items() if annotation.events is None]
    if untimed:
        raise AudiotkError(
            f"{labels.path} needs `onset`, `offset` and `event_label`, "
            f"but has no times for:{listing(untimed)}"
        )
    return {name: annotation.events or [] for name, annotation in labels.annotations.items()}


def _for_each(files: list[str], available: list[str], source: Path) -> list[str]:
    """The name among `available` of each file."""
    matched, _ = pair_files(available, files, movable=files)
    if absent := [name for name in files if name not in matched]:
        raise AudiotkError(f"{source} has nothing for these files:{listing(absent)}")
    return [matched[name] for name in files]


def _durations(path: Path, files: list[str]) -> list[float]:
    table = LabelFile(path).table
    names = columns_for("filename", table.headings) if table else []
    lengths = columns_for("duration", table.headings) if table else []
    if not (table and names and lengths):
        raise AudiotkError(f"{path} needs the columns `filename` and `duration`.")
    if table.faults:
        raise faulty(table.faults)
    listed = {row[names[0]]: seconds_in(row, lengths[0]) for row in table.rows}
    return [listed[name] for name in _for_each(files, list(listed), path)]


def _frame_timelines(folder: Path, files: list[str]) -> list[dict[str, Timeline]]:
    tables = {
        path.relative_to(folder).as_posix().removesuffix(".tsv"): path
        for path in sorted(folder.rglob("*.tsv"))
    }
    return [_read_scores(tables[name]) for name in _for_each(files, list(tables), folder)]


def _read_scores(path: Path) -> dict[str, Timeline]:
    table = read_table(path, key="onset", exact_names=True)
    if not table.rows or len(table.headings) < 3:
        raise table.lacks("rows of `onset`, `offset` and a score for each class")
    onsets = [row.number("onset") for row in table.rows]
    times = np.array([*onsets, table.rows[-1].number("offset")])
    timelines = {}
    _onset, _offset, *classes = table.headings
    for column in classes:
        scores = np.array([row.number(column) for row in table.rows])
        timelines[clean_label(column)] = Timeline(times, scores)
    return timelines
