"""The detections that are to be reviewed."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from audiotk.data.clips import Event
from audiotk.data.event_table import UNNAMED_CLASS
from audiotk.data.labels.annotation import Annotations
from audiotk.data.labels.file import LabelOptions
from audiotk.data.labels.reading import read_labels, require_named_columns
from audiotk.data.locating import locate_files
from audiotk.data.tables import clean_label
from audiotk.errors import AudiotkError

log = logging.getLogger("audiotk")
_NO_LABEL = "(no label)"
LONGEST_SECONDS = 60
_SHORTEST_SECONDS = 0.02


class Detection(NamedTuple):
    """One row of the table under review."""

    name: str
    """The recording, as the table has it."""
    path: Path
    """Where the recording is."""
    event: Event
    """With times to the millisecond."""

    @property
    def shown(self) -> Event:
        """What a verdict speaks of, unless its edges are moved: the start of a very long event."""
        onset = self.event.onset
        length = min(max(self.event.offset - onset, _SHORTEST_SECONDS), LONGEST_SECONDS)
        return Event(onset, round(onset + length, 3), self.event.label)


def read_detections(
    events: Path,
    *,
    audio: Path | None,
    label: str | None,
    earlier_classes: Sequence[str],
    columns: Mapping[str, str | None] | None,
    encoding: str | None,
) -> list[Detection]:
    """Each once, in the table's order. Those of missing recordings are listed and left out.

    Args:
        events: A table, a label file, or a folder of those.
        audio: Where the recordings are; by default the working folder, or else beside `events`.
        label: The class of the events that have none.
        earlier_classes: Those detected in the review folder so far. A lone one serves as `label`.
        columns: The heading that plays each role, where it is not a usual one.
        encoding: Of the table, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    options = LabelOptions(encoding, columns or {}, predictions=True, audio=audio)
    labels = read_labels(events, replace(options, default_label=_NO_LABEL))
    require_named_columns(options, labels)
    labels.require_no_faults()
    annotations = {name: each for name, each in labels.annotations.items() if each.events}
    if not annotations:
        raise AudiotkError(f"{events} holds no timed events, so there is nothing to review.")

    if any(_NO_LABEL in (annotation.labels or ()) for annotation in annotations.values()):
        label = _class_name(events, label, earlier_classes)
    elif label is not None:
        raise AudiotkError(f"`label` names events that have no class, but all of {events}'s do.")

    folder = audio or _audio_folder(events, annotations)
    paths = locate_files(annotations, folder, skip_missing=True)
    if not paths:
        raise AudiotkError(
            f"None of the recordings of {events} is in {folder}. Say where the `audio` is."
        )
    detections = {}
    for name, path in paths.items():
        for event in annotations[name].events or ():
            if label and event.label == _NO_LABEL:
                event = event._replace(label=label)
            event = to_milliseconds(event)
            detections[path, event[:3]] = Detection(name, path, event)
    return list(detections.values())


def to_milliseconds(event: Event) -> Event:
    return Event(round(event.onset, 3), round(event.offset, 3), event.label, event.score)


def _class_name(events: Path, label: str | None, earlier_classes: Sequence[str]) -> str:
    if label is not None:
        if not clean_label(label):
            raise AudiotkError("`label` is empty.")
        return clean_label(label)
    if len(earlier_classes) > 1:
        raise AudiotkError(
            f"{events} names no class, and the review folder has several. "
            f"Give one as `label`, such as {' or '.join(earlier_classes[:3])}."
        )
    label = earlier_classes[0] if earlier_classes else UNNAMED_CLASS
    log.info("%s names no class, so it is called %r. `--label` gives another name.", events, label)
    return label


def _audio_folder(events: Path, annotations: Annotations) -> Path:
    """A scan's paths start from where it was run, and a manifest's from its own folder."""
    if any(Path(name).is_file() for name in annotations):
        return Path()
    return events if events.is_dir() else events.parent
