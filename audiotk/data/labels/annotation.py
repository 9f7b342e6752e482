"""What is said about one recording."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from audiotk.data.cells import DITTO
from audiotk.data.clips import Event, Split, distinct_labels
from audiotk.data.tables import Row, clean_label

SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "dev", "development"], "train"),
    **dict.fromkeys(["validation", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


@dataclass(slots=True)
class Annotation:
    """What one or more files say about a recording."""

    written_name: str
    """The recording's path as written, with its spaces: a file name may begin with one."""
    origin: str = ""
    """The file and line that first name the recording."""
    labels: list[str] | None = None
    """None where nothing is said of them."""
    events: list[Event] | None = None
    """None unless every label has its times."""
    scores: dict[str, float] | None = None
    """A tagger's score for each label, where a file of predictions has them."""
    captions: list[str] = field(default_factory=list)
    split: Split | None = None
    fold: str | None = None
    group: str | None = None
    movable: bool = False
    """Whether a tool wrote the path, so that the recording may since have moved."""
    clocks: dict[int, datetime] = field(default_factory=dict)
    """By index in `events`: the clock time of the onset, where that was asked for and is given."""

    @classmethod
    def timed(cls, name: str, events: Iterable[Event], origin: str = "") -> Annotation:
        """A recording in which these events are heard, and nothing else."""
        events = list(events)
        return cls(name, origin, labels=distinct_labels(events), events=events)

    def add_label(self, label: str) -> None:
        if self.labels is None:
            self.labels = []
        if label not in self.labels:
            self.labels.append(label)

    def add_event(self, event: Event, clock: datetime | None = None) -> None:
        if self.events is None:
            self.events = []
        if clock is not None:
            self.clocks[len(self.events)] = clock
        self.events.append(event)
        self.add_label(event.label)


Annotations = dict[str, Annotation]
"""By the recording's name. One that is taken from a label file's name may lack a suffix."""


def recording_path(written: str) -> str:
    """With forward slashes, and no needless dots."""
    return posixpath.normpath(written.replace("\\", "/"))


def checked_event(row: Row, onset: float, offset: float, label: str, score: float = 1.0) -> Event:
    """An event, or an error that names the row."""
    if not 0 <= onset <= offset:
        raise row.error(f"an event cannot run from {onset} s to {offset} s")
    if not clean_label(label):
        raise row.error("the event has times but no label")
    return Event(onset, offset, checked_label(row, label), score)


def checked_label(row: Row, label: str) -> str:
    label = clean_label(label)
    if label == DITTO:
        raise row.error("the label is a ditto mark; write it out")
    if label in ("#N/A", "#NAME?", "#REF!", "#VALUE!"):
        raise row.error(f"the label is a spreadsheet's error, {label}")
    return label
