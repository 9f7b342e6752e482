"""A review under way: what is judged, what comes next, and the precision so far."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, get_args

import numpy as np

from audiotk.data.clips import Event, distinct_labels
from audiotk.data.tables import clean_label
from audiotk.data.verdicts.table import Decision, Verdict, name_from
from audiotk.data.verdicts.timeline import overlap, timeline_of
from audiotk.errors import AudiotkError, unknown
from audiotk.reviewing.detections import Detection, to_milliseconds
from audiotk.reviewing.doubt import Doubt
from audiotk.reviewing.precision import PrecisionRow, precision_rows
from audiotk.reviewing.store import VerdictStore

Order = Literal["score", "doubt", "random"]
_HEARD_SHARE = 0.8  # a detection that earlier verdicts cover so much of is left until last


class Status(IntEnum):
    WAITING = 0
    ACCEPTED = 1
    REJECTED = 2
    """Or given another class."""
    SKIPPED = 3


class ConflictError(AudiotkError):
    """The page acted on what another has since changed."""


def require_order(order: str) -> None:
    if order not in get_args(Order):
        raise unknown("order", order, get_args(Order))


class ReviewSession:
    """Detections are known by their numbers. One thread at a time may use it.

    Args:
        detections: What there is to review.
        store: The review folder's verdicts, which may be on other tables' detections too.
    """

    def __init__(self, detections: Sequence[Detection], store: VerdictStore) -> None:
        self.detections = detections
        self.store = store
        self.classes = sorted(distinct_labels(each.event for each in detections))
        class_numbers = {label: number for number, label in enumerate(self.classes)}
        self._class_of = np.array([class_numbers[each.event.label] for each in detections])
        self._scores = np.array([each.event.score for each in detections])
        self.has_scores = bool((self._scores != 1).any())
        # The same at each start, so that a random sample goes on from where it stopped.
        self._shuffled = np.random.default_rng(0).permutation(len(detections))
        self._doubt = Doubt(self._scores, self._class_of, self._shuffled)

        paths = {each.path for each in detections}
        self._files = {path: name_from(store.path.parent, path) for path in paths}
        self._numbers = {
            _key(self._files[each.path], each.event): number
            for number, each in enumerate(detections)
        }
        self._take_verdicts()

    def refresh(self) -> None:
        """Take in any change that was made to the table of verdicts by hand."""
        if self.store.refresh():
            self._take_verdicts()

    def _take_verdicts(self) -> None:
        count = len(self.detections)
        self._status = np.full(count, Status.WAITING)
        self._is_drawn = np.zeros(count, bool)
        self._is_heard = np.zeros(count, bool)
        of_other_tables = defaultdict(list)
        for verdict in self.store.verdicts:
            if self.number_of(verdict) is not None:
                self._mark(verdict)
            elif verdict.decision != "skip":
                of_other_tables[verdict.file].append(verdict)
        if not of_other_tables:
            return
        checked = {file: timeline_of(given).checked for file, given in of_other_tables.items()}
        for number, detection in enumerate(self.detections):
            spans = checked.get(self._files[detection.path])
            if spans:
                event = detection.event
                seconds = sum(overlap(event, span) for span in spans)
                self._is_heard[number] = seconds > _HEARD_SHARE * (event.offset - event.onset)

    def _mark(self, verdict: Verdict) -> None:
        number = self.number_of(verdict)
        self._is_drawn[number] = verdict.order == "random"
        if verdict.decision == "skip":
            self._status[number] = Status.SKIPPED
        elif verdict.is_correct:
            self._status[number] = Status.ACCEPTED
        else:
            self._status[number] = Status.REJECTED

    def number_of(self, verdict: Verdict) -> int | None:
        """None for a verdict on another table's detection."""
        return self._numbers.get(_key(verdict.file, verdict.detected))

    def require_class(self, label: str | None) -> None:
        if label is not None and label not in self.classes:
            raise unknown("class", label, self.classes)

    def labels(self) -> list[str]:
        """Every class that is detected or was given in a verdict."""
        given = distinct_labels(verdict.event for verdict in self.store.verdicts)
        return sorted({*self.classes, *given})

    def upcoming(self, order: Order, label: str | None = None, count: int = 1) -> list[int]:
        """The next detections to show, of one class or of all."""
        require_order(order)
        is_waiting = self._of_class(label) & (self._status == Status.WAITING)
        if order == "random":
            return self._shuffled[is_waiting[self._shuffled]][:count].tolist()
        if order == "score":
            turns = -self._scores
        else:
            turns = self._doubt.distances(self._is_judged(), self._status == Status.ACCEPTED)
        turns = turns + self._is_heard * (np.ptp(turns) + 1)  # the lowest comes first
        turns[~is_waiting] = math.inf
        numbers = []
        for _ in range(min(count, is_waiting.sum())):
            numbers.append(int(turns.argmin()))
            turns[numbers[-1]] = math.inf
        return numbers

    def judge(
        self,
        number: int,
        decision: Decision,
        *,
        order: Order = "score",
        span: tuple[float, float] | None = None,
        label: str | None = None,
    ) -> None:
        """Record a verdict. It is on disk when this returns.

        Args:
            number: The detection's.
            decision: `accept`, `reject`, `relabel` or `skip`.
            order: The order in which it came up. Only `random` counts towards the precision.
            span: The onset and offset in seconds, if they were moved.
            label: For `relabel`, the class that is heard.
        """
        if self._status[number] != Status.WAITING:
            raise ConflictError("That detection already has a verdict, from another tab.")
        detection = self.detections[number]
        event = detection.shown
        if span is not None:
            event = to_milliseconds(Event(*span, event.label))
        if not 0 <= event.onset < event.offset < math.inf:
            raise AudiotkError(f"An event cannot run from {event.onset} s to {event.offset} s.")
        if decision == "relabel":
            event = event._replace(label=self._known_spelling(label or ""))
            if event.label == detection.event.label:
                decision = "accept"
        verdict = Verdict(self._files[detection.path], decision, event, detection.event, order)
        self.store.add(verdict)
        self._mark(verdict)

    def _known_spelling(self, label: str) -> str:
        """Training refuses classes that differ only in letter case."""
        label = clean_label(label)
        if not label:
            raise AudiotkError("Type the class that is heard.")
        known = self.labels()
        if label in known:
            return label
        return next((other for other in known if other.casefold() == label.casefold()), label)

    def undo(self, number: int) -> None:
        if self._status[number] == Status.WAITING:
            raise ConflictError("That verdict was already undone, from another tab.")
        self.store.remove(lambda verdict: self.number_of(verdict) == number)
        self._status[number] = Status.WAITING
        self._is_drawn[number] = False

    def undo_skips(self, label: str | None = None) -> None:
        is_skipped = self._of_class(label) & (self._status == Status.SKIPPED)
        skipped = set(np.flatnonzero(is_skipped).tolist())
        self.store.remove(lambda verdict: self.number_of(verdict) in skipped)
        self._take_verdicts()

    def latest(self, count: int) -> list[Verdict]:
        """The last verdicts on these detections, newest first."""
        newest_first = reversed(self.store.verdicts)
        own = (verdict for verdict in newest_first if self.number_of(verdict) is not None)
        return list(itertools.islice(own, count))

    def counts(self, label: str | None = None) -> dict[str, int]:
        """Detections that are `waiting`, `accepted`, `rejected` and `skipped`."""
        counts = np.bincount(self._status[self._of_class(label)], minlength=len(Status))
        return {status.name.lower(): int(counts[status]) for status in Status}

    def precision(self, label: str | None = None) -> list[PrecisionRow]:
        """From the random sample alone, of one class or of all."""
        is_chosen = self._of_class(label)
        sample = self._random_sample(self._shuffled[is_chosen[self._shuffled]])
        is_correct = self._status[sample] == Status.ACCEPTED
        return precision_rows(self._scores[is_chosen], self._scores[sample], is_correct)

    def _random_sample(self, shuffled: np.ndarray) -> np.ndarray:
        """The start of the shuffle, up to the last that was drawn, without the skipped.

        One that had a verdict before its turn came counts too. Otherwise, after the best had been
        reviewed by score, the sample would lack them.
        """
        waiting = np.flatnonzero(self._status[shuffled] == Status.WAITING)
        if len(waiting):
            drawn = np.flatnonzero(self._is_drawn[shuffled[: waiting[0]]])
            shuffled = shuffled[: drawn.max(initial=-1) + 1]
        return shuffled[self._is_judged()[shuffled]]

    def _is_judged(self) -> np.ndarray:
        return (self._status == Status.ACCEPTED) | (self._status == Status.REJECTED)

    def _of_class(self, label: str | None) -> np.ndarray:
        if label is None:
            return np.ones(len(self.detections), bool)
        self.require_class(label)
        return self._class_of == self.classes.index(label)


def _key(file: str, event: Event) -> tuple[str, float, float, str]:
    return file, event.onset, event.offset, event.label
