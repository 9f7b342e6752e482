"""Verdicts as training clips: excerpts in which only the checked spans are known."""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from audiotk.audio.decode import Samples, duration
from audiotk.audio.span import read_span
from audiotk.data.clips import Clip, Event, class_names, distinct_labels, merged_spans
from audiotk.data.excerpts import CLIP_SECONDS, Excerpt
from audiotk.data.locating import file_of
from audiotk.data.verdicts.table import Verdict, by_recording, read_verdicts
from audiotk.data.verdicts.timeline import Timeline, timeline_of
from audiotk.errors import AudioError, AudiotkError, listing, printable
from audiotk.files import file_digest
from audiotk.workers import on_threads

log = logging.getLogger("audiotk")
_FEW_REJECTIONS = 10
_LEAST_CONTEXT = 1.0  # seconds on each side of a clip's checked spans
_LONGEST_STRETCH = CLIP_SECONDS - 2 * _LEAST_CONTEXT


class SparseExcerpt(Excerpt):
    """One of a few excerpts of a recording, which is not worth decoding whole into the cache."""

    def load(self, sample_rate: int) -> Samples:
        return read_span(self.path, self.start, self.end, sample_rate).samples


@dataclass
class _Reviewed:
    """A recording and its verdicts."""

    path: Path
    verdicts: list[Verdict]
    clip: Clip | None = None
    """The whole recording, if the other data has it too."""


def with_verdicts(
    clips: Sequence[Clip], reviews: Mapping[Path, Path | None], *, skip_missing: bool = False
) -> list[Clip]:
    """Labelled recordings, corrected by verdicts, and then the excerpts around the verdicts.

    Args:
        clips: Whole recordings. One with times is corrected in place, and gets no excerpts.
        reviews: Tables of verdicts, each with the folder of its recordings if they have moved.
        skip_missing: Leave out, and list, the recordings that are not there.
    """
    recordings = _reviewed_recordings(reviews, skip_missing)
    corrected = []
    tested = []
    for clip in clips:
        digest = file_digest(file_of(clip))
        if digest in recordings and clip.split == "test":
            tested.append(clip.name)
            del recordings[digest]
        elif digest in recordings:
            recordings[digest].clip = clip
            clip = _corrected(clip, recordings[digest].verdicts)
        corrected.append(clip)
    if tested:
        log.warning("The verdicts on test recordings are left out:%s", listing(tested, 3))

    verdicts = [verdict for recording in recordings.values() for verdict in recording.verdicts]
    classes = {verdict.event.label for verdict in verdicts if verdict.is_present}
    classes.update(class_names(corrected))
    if not classes:
        tables = " or ".join(map(str, reviews))
        raise AudiotkError(f"No detection in {tables} is accepted, so there is nothing to learn.")
    _log_counts(verdicts, classes, has_other_data=bool(clips))

    untimed = [each for each in recordings.values() if not each.clip or each.clip.events is None]
    lengths = on_threads(_seconds, [recording.path for recording in untimed])
    for recording, seconds in zip(untimed, lengths, strict=True):
        corrected += _excerpts(recording, seconds, classes)
    return corrected


def _reviewed_recordings(
    reviews: Mapping[Path, Path | None], skip_missing: bool
) -> dict[str, _Reviewed]:
    """By digest, so that a copy of a recording counts as that recording."""
    recordings: dict[str, _Reviewed] = {}
    for file, audio in reviews.items():
        grouped = by_recording(read_verdicts(file), file, audio, skip_missing=skip_missing)
        for path, verdicts in grouped.items():
            recordings.setdefault(file_digest(path), _Reviewed(path, [])).verdicts += verdicts
    return recordings


def _corrected(clip: Clip, verdicts: Sequence[Verdict]) -> Clip:
    """A label without times outlasts a rejection: the sound may be elsewhere in the recording."""
    events = timeline_of(verdicts, clip.events or ()).events
    heard = distinct_labels(events)
    if clip.events is not None:
        return replace(clip, labels=tuple(heard), events=tuple(events))
    if clip.labels is None:
        return clip
    added = [label for label in heard if label not in clip.labels]
    return replace(clip, labels=(*clip.labels, *added))


def _seconds(path: Path) -> float:
    try:
        return duration(path)
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from error


def _excerpts(recording: _Reviewed, seconds: float, classes: set[str]) -> list[Clip]:
    timeline = timeline_of(recording.verdicts)
    checked = [span for span in timeline.checked if span.label in classes]
    for span in checked:
        if span.onset >= seconds:
            raise AudiotkError(
                f"{recording.path} lasts {seconds:.1f} s, but has a verdict at {span.onset:g} s. "
                "It is not the recording that was reviewed."
            )
    timeline = Timeline(timeline.events, checked)
    if checked and seconds <= CLIP_SECONDS:
        stretches = [(0.0, seconds)]
    else:
        stretches = _stretches(_within(checked, 0, seconds))
    return [_excerpt(recording, timeline, stretch, seconds) for stretch in stretches]


def _stretches(checked: Iterable[Event]) -> list[tuple[float, float]]:
    """Nearby spans together, and long ones in pieces, so that each stretch fits in a clip."""
    stretches: list[tuple[float, float]] = []
    for onset, offset in merged_spans(checked):
        if stretches:
            start, _ = stretches[-1]
            if offset - start <= _LONGEST_STRETCH:
                stretches[-1] = (start, offset)
                continue
        count = math.ceil((offset - onset) / _LONGEST_STRETCH)
        edges = np.linspace(onset, offset, count + 1).tolist()
        stretches += itertools.pairwise(edges)
    return stretches


def _excerpt(
    recording: _Reviewed, timeline: Timeline, stretch: tuple[float, float], seconds: float
) -> Clip:
    """The stretch in the middle of its context. A verdict in that context is another clip's."""
    first, last = stretch
    length = min(CLIP_SECONDS, seconds)
    start = (first + last - length) / 2
    start = min(max(start, 0.0), seconds - length)
    events = _shifted(_within(timeline.events, first, last), -start)
    clip = Clip(
        f"{recording.clip.name if recording.clip else recording.path} at {first:.1f} s",
        SparseExcerpt(recording.path, start, start + length),
        labels=tuple(distinct_labels(events)),
        events=events,
        checked=_shifted(_within(timeline.checked, first, last), -start),
        group=str(recording.path),
        seconds=length,
    )
    if recording.clip is None:
        return clip
    return replace(clip, split=recording.clip.split, fold=recording.clip.fold)


def _within(events: Iterable[Event], start: float, end: float) -> list[Event]:
    cut = [Event(max(event.onset, start), min(event.offset, end), event.label) for event in events]
    return [event for event in cut if event.onset < event.offset]


def _shifted(events: Iterable[Event], seconds: float) -> tuple[Event, ...]:
    return tuple(
        Event(event.onset + seconds, event.offset + seconds, event.label) for event in events
    )


def _log_counts(verdicts: Sequence[Verdict], classes: set[str], *, has_other_data: bool) -> None:
    accepted = Counter(verdict.event.label for verdict in verdicts if verdict.is_present)
    rejected = Counter(verdict.detected.label for verdict in verdicts if not verdict.is_correct)
    labels = sorted(accepted | rejected)
    rows = [[printable(label), accepted[label], rejected[label]] for label in labels]
    header = ["Verdicts on", "Accepted", "Rejected"]
    alignment = ["left", "right", "right"] if rows else None
    log.info("%s\n", tabulate(rows, header, disable_numparse=True, colalign=alignment))

    never_heard = [label for label in labels if label not in classes]
    if never_heard:
        log.warning("These were never accepted, and are left out:%s", listing(never_heard))
    seldom_absent = [label for label in sorted(accepted) if rejected[label] < _FEW_REJECTIONS]
    if seldom_absent and not has_other_data:
        log.warning(
            "These have fewer than %d rejections, so the model will hear them too often. Review "
            "some with lower scores, by `find --top 1000` and `review --order random`:%s",
            _FEW_REJECTIONS,
            listing(seldom_absent),
        )
